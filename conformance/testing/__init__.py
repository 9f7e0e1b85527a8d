"""Helpers for a host's own pytest suite."""

from typing import TYPE_CHECKING

from .faults import assert_survives, run_under_fault
from .turns import Turn, assert_turns, assert_usage, read_turns
from .verdicts import assert_conforms

if TYPE_CHECKING:
    from .whole_suite import suite

__all__ = [
    "Turn",
    "assert_conforms",
    "assert_survives",
    "assert_turns",
    "assert_usage",
    "read_turns",
    "run_under_fault",
    "suite",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Only `suite` needs the library of scenarios, which is slow to build."""
        if name != "suite":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .whole_suite import suite

        return suite
