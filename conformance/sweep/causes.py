"""From hundreds of outcomes to a case for each kind of fault, and a finding for each cause."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping

from msgspec import structs

from ..gate.baseline import Key
from ..model.results import Case, Finding, SweepCell
from .kinds import ABOUT, CLEAN
from .trials import Outcome

_PARTICULARS = re.compile(r"\S*\d\S*")  # ids, hashes and counts

Cause = tuple[str, str]


class Tally:
    """A cause is told by its first, mildest fault. Each kind that it breaks carries a copy, and reports fold them."""

    def __init__(self, replay: Callable[[Outcome], str], excuses: Mapping[Key, str]) -> None:
        self.cells: dict[tuple[int, str], SweepCell] = {}
        self.tried: Counter[str] = Counter()
        self.fired: Counter[str] = Counter()
        self.unexplained = 0
        self._replay = replay
        self._excuses = excuses
        self._cases: dict[str, Case] = {}
        self._first: dict[tuple[Cause, str | None], Finding] = {}
        self._copies: dict[tuple[Cause, str], Finding] = {}
        self._without_fault: set[Cause] = set()

    def add(self, outcome: Outcome) -> None:
        case = self.case(outcome.kind)
        case.exercised |= outcome.exercised
        case.seconds += outcome.seconds
        self.tried[outcome.kind] += 1
        self.fired[outcome.kind] += outcome.fired
        self.unexplained += outcome.unexplained
        if outcome.kind == CLEAN:
            self._without_fault.update(map(_wording, outcome.findings))
        # What is wrong with no fault at all is no fault's doing.
        findings = [each for each in outcome.findings if outcome.kind == CLEAN or not self._is_known(each)]
        for cause, finding in {self._cause(each, outcome): each for each in reversed(findings)}.items():
            self._count(cause, finding, outcome)
        if outcome.point is not None:
            self._mark(outcome, outcome.point, {finding.rule for finding in findings})

    def case(self, kind: str) -> Case:
        return self._cases.setdefault(kind, Case(name=kind, baseline_key=kind, about=ABOUT[kind]))

    @property
    def cases(self) -> list[Case]:
        for case in self._cases.values():
            case.findings.sort(key=lambda finding: finding.rule)
        return [self._cases[kind] for kind in ABOUT if kind in self._cases]

    def _is_known(self, finding: Finding) -> bool:
        return _wording(finding) in self._without_fault

    def _cause(self, finding: Finding, outcome: Outcome) -> Cause:
        if finding.rule == "host.exit-status":
            # The same last words are one bug. Without any, an escape from the stream and one from the store are two.
            last_words = "\n".join((finding.found or "").split("\n")[1:][-3:])
            return finding.rule, _PARTICULARS.sub("#", last_words) or outcome.place or ""
        if finding.rule == "record.schema" or outcome.kind == CLEAN:
            return _wording(finding)
        return finding.rule, ""

    def _count(self, cause: Cause, finding: Finding, outcome: Outcome) -> None:
        case = self.case(outcome.kind)
        if copy := self._copies.get((cause, outcome.kind)):
            copy.occurrences += 1
            return
        key = cause, self._excuses.get(("sweep", finding.rule, outcome.kind))
        if key not in self._first:
            replay = self._replay(outcome)
            self._first[key] = structs.replace(finding, scenario=outcome.kind, fault=outcome.fault, replay=replay)
            folder = "" if outcome.point is None else f"call-{outcome.point + 1}/"
            case.evidence |= {folder + path: content for path, content in outcome.evidence.items()}
        self._copies[cause, outcome.kind] = copy = structs.replace(self._first[key])
        case.findings.append(copy)

    def _mark(self, outcome: Outcome, point: int, rules: set[str]) -> None:
        earlier = self.cells.get((point, outcome.kind))
        broken = tuple(sorted(rules.union(earlier.rules if earlier else ())))
        self.cells[point, outcome.kind] = SweepCell(
            point, outcome.kind, "fail" if broken else "pass" if outcome.fired else "not_fired", broken
        )


def _wording(finding: Finding) -> Cause:
    return finding.rule, _PARTICULARS.sub("#", finding.message)
