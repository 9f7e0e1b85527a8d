"""What `archive` and `cleanup` say about each thing that they considered."""

from typing import Literal, NamedTuple


class Action(NamedTuple):
    path: str  # Relative to the audit directory.
    outcome: Literal["eligible", "archived", "removed", "kept", "failed"]
    detail: str
    bytes: int = 0
