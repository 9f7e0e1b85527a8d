"""The sheet that every judgement writes on: which rules came into play, and which were broken."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

from ..model.results import Case, Command, Finding
from ..wording import clip
from .catalogue import CATALOGUE

MAX_FINDINGS_PER_RULE = 1000
MAX_VALUE_CHARS = 2000
_UNSAID: Any = object()


class Judgement:
    """Collects findings for one command, ignoring rules that the command does not judge."""

    def __init__(self, command: Command, *, cap: int = MAX_FINDINGS_PER_RULE) -> None:
        self.command = command
        self.cap = cap
        self.exercised: set[str] = set()
        self.findings: list[Finding] = []
        self.breaches: Counter[str] = Counter()

    def exercise(self, *rules: str) -> None:
        """Note that these rules' situation arose. Only then may they pass."""
        self.exercised.update(rule for rule in rules if self.command in CATALOGUE[rule].commands)

    def fail(
        self,
        rule: str,
        message: str,
        *,
        path: str | None = None,
        line: int | None = None,
        expected: object = _UNSAID,
        found: object = _UNSAID,
    ) -> None:
        entry = CATALOGUE[rule]
        if self.command not in entry.commands:
            return
        self.exercised.add(rule)
        self.breaches[rule] += 1
        if self.breaches[rule] <= self.cap:
            self.findings.append(
                Finding(
                    rule=rule,
                    level=entry.level,
                    message=message,
                    hint=entry.hint,
                    path=path,
                    line=line,
                    expected=_shown(expected),
                    found=_shown(found),
                )
            )

    def require(self, rule: str, holds: bool, message: str, **details: Any) -> bool:
        """Exercise a rule, and fail it unless it holds. `details` are those of `fail`."""
        self.exercise(rule)
        if not holds:
            self.fail(rule, message, **details)
        return holds

    def absorb(self, other: Judgement) -> None:
        """Add another sheet's results, keeping to the cap."""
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


def _shown(value: object) -> str | None:
    if value is _UNSAID:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)
    return clip(text, MAX_VALUE_CHARS)
