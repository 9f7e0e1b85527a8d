"""The proportions of a generated directory."""

from __future__ import annotations

from dataclasses import dataclass


class GenerateError(Exception):
    """The directory cannot be generated. The message names the cause."""


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The default looks like a real deployment. A fault may add streams of its own to any shape."""

    turns_per_stream: int | None = None
    """How many turns a host process takes before the next one starts. None is a few to a few dozen."""

    children: bool = True
    """Whether there are job workers, subprocesses and evaluators, which write streams of their own."""

    output_bytes: int | None = None
    """Give every turn a tool call with a unique output of this size."""

    minimal: bool = False
    """Make every turn the same single request, so that a store holds only a handful of payloads."""

    def __post_init__(self) -> None:
        for name in ("turns_per_stream", "output_bytes"):
            value = getattr(self, name)
            if value is not None and (type(value) is not int or value < 1):
                raise GenerateError(f"{name} must be a whole number of at least 1, not {value!r}")
