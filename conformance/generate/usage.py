"""The script's own arithmetic. It shares nothing with the writer or the checker, so that it can contradict them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

NANO = 10**9


class Usage(NamedTuple):
    """The provider's own counts, and their cost in billionths of a dollar. None is unknown."""

    input_tokens: int
    output_tokens: int
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cost: int | None = None

    def fields(self) -> dict[str, Any]:
        return {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "total_tokens": self.input_tokens + self.output_tokens,
            "cache_read_input_tokens": self.cache_read_input_tokens,
            "cache_creation_input_tokens": self.cache_creation_input_tokens,
            "cost": None if self.cost is None else self.cost / NANO,
        }


def add_up(parts: Sequence[Usage]) -> Usage | None:
    if len(parts) < 2:
        return parts[0] if parts else None
    inputs, outputs, reads, writes, costs = zip(*parts, strict=True)
    return Usage(sum(inputs), sum(outputs), _known(reads), _known(writes), None if None in costs else sum(costs))


def _known(counts: Sequence[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
