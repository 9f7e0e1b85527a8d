"""Usage that is repeated for convenience, and marked so that nobody adds it to a total."""

from collections.abc import Sequence

from .encoding import JsonObject
from .lineage import TurnResult
from .usage import sum_usage

_STANDARD_NAMES = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}


def derived_usage(turns: Sequence[TurnResult]) -> JsonObject:
    # A turn of unknown usage adds no tokens, but it does make the cost unknown.
    return {
        "usage": sum_usage([_with_standard_names(turn.canonical_usage or {}) for turn in turns]),
        "usage_source": "derived",
        "usage_turns": [turn.audit.fields() for turn in turns if turn.audit],
    }


def _with_standard_names(usage: JsonObject) -> JsonObject:
    """A total that a client reported can use its provider's names."""
    standard = dict(usage)
    for name, standard_name in _STANDARD_NAMES.items():
        if name in standard:
            count = standard.pop(name)
            if standard.get(standard_name) is None:
                standard[standard_name] = count
    return standard
