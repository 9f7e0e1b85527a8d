"""Usage that is repeated for convenience, and marked so that nobody adds it to a total."""

from collections.abc import Sequence

from .encoding import JsonObject
from .lineage import TurnResult
from .usage import sum_usage, with_standard_names


def derived_usage(turns: Sequence[TurnResult]) -> JsonObject:
    # A turn of unknown usage adds no tokens, but it does make the cost unknown.
    return {
        "usage": sum_usage([with_standard_names(turn.canonical_usage or {}) for turn in turns]),
        "usage_source": "derived",
        "usage_turns": [turn.audit.fields() for turn in turns if turn.audit],
    }
