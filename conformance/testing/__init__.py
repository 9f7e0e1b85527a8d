"""Helpers for a host's own pytest suite."""

from .faults import assert_survives, run_under_fault
from .turns import Turn, assert_turns, assert_usage, read_turns
from .verdicts import assert_conforms

__all__ = [
    "Turn",
    "assert_conforms",
    "assert_survives",
    "assert_turns",
    "assert_usage",
    "read_turns",
    "run_under_fault",
]
