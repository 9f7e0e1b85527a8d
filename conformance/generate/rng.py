"""Random numbers and a clock, both determined by the seed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")

_EPOCH_SECONDS = 1_767_225_600  # 2026-01-01


class Rng:
    """Rests on `random()` alone, the one method whose sequence Python promises to keep."""

    def __init__(self, seed: int) -> None:
        self.random = Random(str(seed)).random  # as integers, 1 and -1 would be the same seed

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def between(self, low: int, high: int) -> int:
        return low + int(self.random() * (high - low + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]

    def hex(self, digits: int) -> str:
        return f"{int(self.random() * 16**digits):0{digits}x}"


class Clock:
    """Moves only when the script says so."""

    def __init__(self, rng: Rng) -> None:
        self._rng = rng
        self._ns = (_EPOCH_SECONDS + rng.between(0, 180 * 86_400)) * 10**9
        self._ids = 0

    def now_ns(self) -> int:
        return self._ns

    def wait(self, low_ms: int, high_ms: int) -> None:
        self._ns += self._rng.between(low_ms * 1000, high_ms * 1000) * 1000

    def new_id(self) -> str:
        self._ids += 1
        second = time.strftime("%Y%m%dT%H%M%S", time.gmtime(self._ns // 10**9))
        return f"{second}-{self._rng.hex(4)}-{self._ids}"
