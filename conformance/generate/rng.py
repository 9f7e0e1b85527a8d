"""Random numbers, a clock and text, all determined by the seed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any, TypeVar

T = TypeVar("T")

_EPOCH_SECONDS = 1_767_225_600  # 2026-01-01

LOCALES = ("en_US", "de_DE", "ru_RU", "el_GR", "ja_JP", "zh_CN", "ar_AA", "th_TH")
POOL_SIZE = 120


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


@cache
def _pool(locale: str) -> tuple[list[str], list[str]]:
    """Sentences and words, drawn once: calling Faker for each field would cost more than all the rest."""
    from faker import Factory

    fake: Any = Factory.create(locale, providers=["faker.providers.lorem"])
    fake.seed_instance(0)
    return [fake.sentence(9) for _ in range(POOL_SIZE)], fake.words(POOL_SIZE)


def faker_version() -> str:
    import faker

    return faker.VERSION


class Voice:
    """Text in one language."""

    def __init__(self, rng: Rng) -> None:
        self._rng = rng
        self._sentences, self._words = _pool(LOCALES[0] if rng.chance(0.3) else rng.pick(LOCALES))

    def word(self) -> str:
        return self._rng.pick(self._words)

    def sentences(self, count: int, separator: str = " ") -> str:
        random, sentences = self._rng.random, self._sentences
        return separator.join([sentences[int(random() * POOL_SIZE)] for _ in range(count)])

    def document(self, heading: str, size: int) -> str:
        """Text of `size` bytes, less the part of a character that would be cut."""
        page = f"{heading}\n{self.sentences(min(40, size // 40 + 1), chr(10))}\n".encode()
        return (page * (size // len(page) + 1))[:size].decode(errors="ignore")
