"""What a program prints when nothing fails, less the parts that vary by themselves, such as times and ids.

Lines are compared in any order, since threads take turns as they like. A line that differs between clean runs becomes a
pattern, in which the words that differed match any word.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct

Words = tuple[str, ...]  # a line's words, and what stands between them

_ANY = "\n"  # no word holds one
_SEPARATOR = re.compile(r"""([\s"',;=(){}\[\]<>|]+)""")
_TIME = re.compile(r"\d:\d\d|\d{4}-\d\d-\d\d")  # runs that are seconds apart agree on these by chance
_DIGIT = re.compile(r"\d")


class Printed(Struct, frozen=True):
    patterns: tuple[Words, ...]
    counts: dict[Words, int | None]  # how often each line or pattern is printed; None if that varies
    examples: dict[Words, str]

    def difference(self, stdout: bytes) -> tuple[str | None, str | None] | None:
        """A line that is lacking and one that is too many, either of which may be None. None if there is neither."""
        lines = _lines(stdout)
        kinds = [_kind(words, self.patterns) for _, words in lines]
        found = Counter(kinds)
        lacking = (self.examples[kind] for kind, due in self.counts.items() if due is not None and found[kind] < due)
        extra = (text for (text, _), kind in zip(lines, kinds, strict=True) if self._is_extra(kind, found[kind]))
        difference = next(lacking, None), next(extra, None)
        return None if difference == (None, None) else difference

    def _is_extra(self, kind: Words, times: int) -> bool:
        due = self.counts.get(kind, 0)
        return due is not None and times > due


def learn_printed(outputs: Sequence[bytes]) -> Printed | None:
    """None if each run prints lines of its own that follow no pattern."""
    runs = [_lines(output) for output in outputs]
    counted = [Counter(words for _, words in run) for run in runs]
    varying = [[words for _, words in run if len({each[words] for each in counted}) > 1] for run in runs]
    patterns = _patterns(varying, lambda _, words: tuple(_ANY if _DIGIT.search(word) else word for word in words))
    rest = [[words for words in run if _ANY not in _kind(words, patterns)] for run in varying]
    if len({tuple(map(len, run)) for run in rest}) == 1:  # an id need not have a digit
        patterns += _patterns(rest, lambda position, _: position)
    kinds = [Counter(_kind(words, patterns) for _, words in run) for run in runs]
    examples = {_kind(words, patterns): text for run in runs for text, words in run}
    if sum(any(sum(kind in other for other in kinds) == 1 for kind in run) for run in kinds) > 1:
        return None
    counts = {kind: kinds[0][kind] if len({run[kind] for run in kinds}) == 1 else None for kind in examples}
    return Printed(patterns, counts, examples)


def _lines(output: bytes) -> list[tuple[str, Words]]:
    texts = output.decode(errors="backslashreplace").removesuffix("\n").split("\n") if output else []
    return [(text, tuple(_ANY if _TIME.search(word) else word for word in _SEPARATOR.split(text))) for text in texts]


def _patterns(runs: list[list[Words]], key: Callable[[int, Words], object]) -> tuple[Words, ...]:
    """One for each group of lines with the same key, if they differ at all."""
    groups: defaultdict[object, set[Words]] = defaultdict(set)
    for run in runs:
        for position, words in enumerate(run):
            groups[key(position, words)].add(words)
    columns = (zip(*group, strict=True) for group in groups.values() if len(group) > 1)
    return tuple({tuple(column[0] if len(set(column)) == 1 else _ANY for column in each): None for each in columns})


def _kind(words: Words, patterns: Sequence[Words]) -> Words:
    """The first pattern that a line fits, or else the line itself."""
    fitting = (each for each in patterns if len(each) == len(words))
    return next((each for each in fitting if all(a in (_ANY, b) for a, b in zip(each, words, strict=True))), words)
