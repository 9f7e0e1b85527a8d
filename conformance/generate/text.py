"""Faker's text, drawn once into pools: calling Faker for each field would cost more than all the rest."""

from __future__ import annotations

from functools import cache
from typing import Any

from .rng import Rng

LOCALES = ("en_US", "de_DE", "ru_RU", "el_GR", "ja_JP", "zh_CN", "ar_AA", "th_TH")
POOL_SIZE = 120


@cache
def _pool(locale: str) -> tuple[list[str], list[str]]:
    """Sentences, and words."""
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
