"""Collects which rules came into play, and which were broken."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from ..model.results import Case, Finding, Level
from ..wording import clip
from .rule import Provocation, Rule

MAX_FINDINGS_PER_RULE = 1000
MAX_VALUE_CHARS = 2000
_UNSAID: Any = object()
_FIELD = re.compile(r"(wrong )?`([a-z_]+)[`.[]")


class Judgement:
    """`provoked` is what the runner did to the writer. It is None for files whose history nobody knows."""

    def __init__(self, provoked: Collection[Provocation] | None = None, *, cap: int = MAX_FINDINGS_PER_RULE) -> None:
        self.provoked = provoked
        self.cap = cap
        self.exercised: set[str] = set()
        self.findings: list[Finding] = []
        self.breaches: Counter[str] = Counter()

    def exercise(self, *rules: Rule) -> None:
        """Note that these rules' situation arose. Only then may they pass."""
        for rule in rules:
            if rule.id not in self.exercised and not self._explains(rule):
                self.exercised.add(rule.id)

    def fail(
        self,
        rule: Rule,
        message: str,
        *,
        path: str | None = None,
        line: int | None = None,
        expected: object = _UNSAID,
        found: object = _UNSAID,
        symptom: str | None = None,
        level: Level | None = None,
    ) -> None:
        """A `symptom` tells one rule's bugs apart, and baselines keep it. By default it is the field that is named."""
        if self._explains(rule):
            return
        self.exercised.add(rule.id)
        self.breaches[rule.id] += 1
        if self.breaches[rule.id] <= self.cap:
            self.findings.append(
                Finding(
                    rule=rule.id,
                    level=level or rule.level_in("check" if self.provoked is None else "run"),
                    message=message,
                    hint=rule.hint,
                    path=path,
                    line=line,
                    expected=_shown(expected),
                    found=_shown(found),
                    symptom=_named_field(message) if symptom is None else symptom,
                )
            )

    def require(self, rule: Rule, holds: bool, message: str, **details: Any) -> bool:
        """Exercise a rule, and fail it unless it holds. `details` are those of `fail`."""
        self.exercise(rule)
        if not holds:
            self.fail(rule, message, **details)
        return holds

    def require_equal(self, rule: Rule, expected: object, found: object, message: str, **details: Any) -> bool:
        return self.require(rule, found == expected, message, expected=expected, found=found, **details)

    def absorb(self, other: Judgement) -> None:
        """Add another's results, keeping to the cap."""
        self.exercised |= other.exercised
        room = {rule: self.cap - self.breaches[rule] for rule in other.breaches}
        for finding in other.findings:
            if room[finding.rule] > 0:
                room[finding.rule] -= 1
                self.findings.append(finding)
        self.breaches += other.breaches

    def as_case(self, name: str, **details: Any) -> Case:
        unlisted = {rule: count - self.cap for rule, count in self.breaches.items() if count > self.cap}
        return Case(name=name, exercised=self.exercised, findings=self.findings, unlisted=unlisted, **details)

    def _explains(self, rule: Rule) -> bool:
        return self.provoked is not None and any(cause in self.provoked for cause in rule.explained_by)


def _named_field(message: str) -> str:
    """Two wrong fields are two bugs. A field that a message only mentions may vary for one."""
    match = _FIELD.search(message)
    return "" if match is None else match[2] if match[1] else f"({match[2]})"


def _shown(value: object) -> str | None:
    if value is _UNSAID:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)
    return clip(text, MAX_VALUE_CHARS)
