"""Running totals for one family. They hold numbers and names, never conversation text."""

from typing import Generic, Protocol, TypeVar

import msgspec

from ..providers.model_ids import UNKNOWN, identifier

Amount = TypeVar("Amount", int, float)


class Tally(msgspec.Struct, Generic[Amount]):
    """The sum of what was reported (None until something is), and the number of calls that reported nothing."""

    total: Amount | None = None
    missing: int = 0

    def add(self, amount: Amount | None) -> None:
        if amount is None:
            self.missing += 1
        else:
            self.total = amount if self.total is None else self.total + amount


class Counted(Protocol):
    """What the counters take from a call, which may be a `Generation` or an audit record."""

    @property
    def finish_reason(self) -> str | None: ...
    @property
    def provider(self) -> str: ...
    @property
    def input_tokens(self) -> int | None: ...
    @property
    def output_tokens(self) -> int | None: ...
    @property
    def reasoning_tokens(self) -> int | None: ...
    @property
    def cache_read_tokens(self) -> int | None: ...
    @property
    def cache_write_tokens(self) -> int | None: ...


class Counters(msgspec.Struct):
    calls: int = 0
    errors: int = 0
    input_tokens: Tally[int] = msgspec.field(default_factory=Tally)
    output_tokens: Tally[int] = msgspec.field(default_factory=Tally)
    reasoning_tokens: Tally[int] = msgspec.field(default_factory=Tally)
    cache_read_tokens: Tally[int] = msgspec.field(default_factory=Tally)
    cache_write_tokens: Tally[int] = msgspec.field(default_factory=Tally)
    cost: Tally[float] = msgspec.field(default_factory=Tally)
    provider: str = UNKNOWN
    last_seen: str | None = None

    def add(self, generation: Counted, cost: float | None, ts: str | None) -> None:
        self.calls += 1
        self.errors += generation.finish_reason == "error"
        self.input_tokens.add(generation.input_tokens)
        self.output_tokens.add(generation.output_tokens)
        self.reasoning_tokens.add(generation.reasoning_tokens)
        self.cache_read_tokens.add(generation.cache_read_tokens)
        self.cache_write_tokens.add(generation.cache_write_tokens)
        self.cost.add(cost)
        self.provider = identifier(generation.provider) or UNKNOWN
        self.last_seen = ts or self.last_seen
