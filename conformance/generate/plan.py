"""Which episode comes next: an ordinary one, or a fault's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches

from .faults import FAULTS, Fault
from .generator import GenerateError
from .rng import Rng

Rates = dict[str, float | None]


def parse_faults(faults: Iterable[str] | Mapping[str, float | None]) -> Rates:
    """Take `NAME` and `NAME=RATE`, or a mapping of names to rates. The order and repeats make no difference."""
    if isinstance(faults, str):
        faults = [faults]
    rates: Rates = {}
    for name, rate in faults.items() if isinstance(faults, Mapping) else map(_split, faults):
        if name not in FAULTS:
            guess = "".join(f" Did you mean {match}?" for match in get_close_matches(name, FAULTS, 1))
            raise GenerateError(f"there is no fault named {name!r}.{guess} --list-faults names them.")
        if rate is not None and not 0 < rate <= 1:
            raise GenerateError(f"the rate of {name} is a share of the turns, above 0 and at most 1, not {rate}")
        if rates.setdefault(name, rate) != rate:
            raise GenerateError(f"{name} is given twice, with different rates")
    return dict(sorted(rates.items()))


def _split(text: str) -> tuple[str, float | None]:
    name, equals, rate = text.partition("=")
    try:
        return name, float(rate) if equals else None
    except ValueError:
        raise GenerateError(f"the rate of {name} must be a number such as 0.05, not {rate!r}") from None


def occurrences(rate: float | None, turns: int) -> int:
    return max(1, round((rate or 0) * turns))


class Plan:
    """Spreads the faults over the run without listing its turns. Each takes its turns from the ordinary ones."""

    def __init__(self, rng: Rng, turns: int, counts: Mapping[Fault, int]) -> None:
        self._rng = rng
        self._counts = dict(counts)
        needed = sum(fault.turns * count for fault, count in counts.items())
        self.turns = max(turns, needed)
        self.ordinary_turns = self.turns - needed  # whoever plays ordinary turns takes them off

    def __iter__(self) -> Iterator[Fault | None]:
        pending = sum(self._counts.values())
        while pending or self.ordinary_turns:
            ticket = self._rng.between(0, pending + self.ordinary_turns - 1)
            if ticket >= pending:
                yield None
                continue
            for fault, count in self._counts.items():
                ticket -= count
                if ticket < 0:
                    self._counts[fault] -= 1
                    pending -= 1
                    yield fault
                    break
