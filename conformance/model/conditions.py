"""What a bug needs in order to show. A stream write that fails once with ENOSPC is `fault`, and nothing more."""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal

Condition = Literal[
    "fault",  # something failed
    "again",  # two calls or more did
    "outage",  # three or more did
    "cut",
    "unfinished",  # the writer did not go on with the rest of a cut write
    "gap-cut",
    "other-call",  # the call that failed was no write
    "other-errno",
    "store",
    "stderr",
    "unbuildable",
    "death",
    "taken",
    "leftovers",
    "provider",
]
# These hold in most runs with a fault, so having them in common makes no two findings alike.
COMMON: frozenset[Condition] = frozenset({"fault", "again", "outage", "unfinished"})

# The first row that holds tells what happened.
_SITUATIONS: tuple[tuple[set[Condition], str], ...] = (
    ({"taken"}, "A name that the writer chose was taken"),
    ({"death"}, "The process died"),
    ({"unbuildable"}, "A record could not be built"),
    ({"stderr"}, "A write to stderr failed"),
    ({"gap-cut"}, "The write of a gap was cut short"),
    ({"store", "unfinished"}, "A short write in the store was not finished"),
    ({"unfinished"}, "A short write was not finished"),
    ({"store", "cut"}, "A write in the store was cut short"),
    ({"cut"}, "A write was cut short"),
    ({"store"}, "A call in the store failed"),
    ({"other-errno"}, "A call failed, and not for lack of space"),
    ({"again"}, "Several calls failed"),
    ({"other-call"}, "A call other than a write failed"),
    ({"fault"}, "A write failed"),
    ({"provider"}, "The provider's reply was not the usual one"),
    ({"leftovers"}, "The directory held files that the writer had not made"),
)


def situation(conditions: Collection[Condition]) -> str | None:
    return next((words for needed, words in _SITUATIONS if needed.issubset(conditions)), None)
