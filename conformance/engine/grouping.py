"""From many outcomes to a case for each kind of fault, in which like findings are counted and not repeated."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from typing import Literal

from msgspec import structs

from ..model.results import Case, Finding, SweepCell
from .kinds import ABOUT, CLEAN
from .trials import Outcome

_PARTICULARS = re.compile(r"\S*\d\S*")  # ids, hashes and counts
_MAX_CELL_EVIDENCE_BYTES = 32 << 20


class FindingGroups:
    """`replay` gives the command that repeats an outcome. If a map is to be `drawn`, each cell keeps its own run."""

    def __init__(self, replay: Callable[[Outcome], str], *, drawn: bool = False) -> None:
        self._replay, self._drawn = replay, drawn
        self.clear()

    def clear(self) -> None:
        self.cases: dict[str, Case] = {}
        self.cells: dict[tuple[int, str], SweepCell] = {}
        self._cell_evidence_bytes = 0
        self.tried: Counter[str] = Counter()
        self.fired: Counter[str] = Counter()
        self._firsts: defaultdict[tuple[object, ...], list[Finding]] = defaultdict(list)

    def case(self, kind: str) -> Case:
        return self.cases.setdefault(kind, Case(name=kind, about=ABOUT.get(kind, "")))

    def add(self, outcome: Outcome, without_fault: Collection[Finding] = ()) -> None:
        """What a clean run shows too is not laid on a fault. If the clean run has a case, only that case lists it."""
        case = self.case(outcome.kind)
        case.exercised |= outcome.exercised
        case.seconds += outcome.seconds
        self.tried[outcome.kind] += 1
        self.fired[outcome.kind] += outcome.fired
        known = {_wording(each): each for each in without_fault}
        findings = [each for each in outcome.findings if not (CLEAN in self.cases and _wording(each) in known)]
        listed, folder = len(case.findings), None
        for finding in findings:
            if clean := known.get(_wording(finding)):
                self._count(structs.replace(finding, conditions=clean.conditions, follows=clean.follows), outcome)
            else:
                self._count(structs.replace(finding, fault=outcome.fault, call=outcome.call), outcome)
        if outcome.evidence and (new := case.findings[listed:]):
            folder = _keep_evidence(case, outcome)
            for finding in new:
                finding.evidence = folder
        if outcome.point is not None:
            self._mark(outcome, outcome.point, findings, folder)

    def _count(self, finding: Finding, outcome: Outcome) -> None:
        alike = self._firsts[outcome.kind, finding.rule, finding.symptom, finding.call, finding.follows]
        if first := next((each for each in alike if {*each.conditions} <= {*finding.conditions}), None):
            first.occurrences += 1
        else:
            finding.scenario, finding.replay = outcome.kind, self._replay(outcome)
            alike.append(finding)
            self.case(outcome.kind).findings.append(finding)

    def _mark(self, outcome: Outcome, point: int, findings: list[Finding], folder: str | None) -> None:
        """A cell has several runs where a call has several crash states."""
        earlier = self.cells.get((point, outcome.kind))
        broken = tuple(sorted({each.rule for each in findings}.union(earlier.rules if earlier else ())))
        own = {each.rule: each for each in earlier.findings} if earlier else {}
        for finding in sorted(findings, key=lambda each: len(each.follows)) if self._drawn else ():
            if finding.rule in own:
                own[finding.rule].occurrences += 1
                continue
            if outcome.evidence and not folder and self._cell_evidence_bytes < _MAX_CELL_EVIDENCE_BYTES:
                self._cell_evidence_bytes += sum(map(len, outcome.evidence.values()))
                folder = _keep_evidence(self.case(outcome.kind), outcome)
            own[finding.rule] = structs.replace(
                finding, scenario=outcome.kind, fault=outcome.fault, replay=self._replay(outcome), evidence=folder
            )
        result: Literal["fail", "pass", "not_fired"] = "fail" if broken else "pass" if outcome.fired else "not_fired"
        self.cells[point, outcome.kind] = SweepCell(point, outcome.kind, result, broken, tuple(own.values()))


def _wording(finding: Finding) -> tuple[str, str]:
    return finding.rule, _PARTICULARS.sub("#", finding.message)


def _keep_evidence(case: Case, outcome: Outcome) -> str | None:
    """Returns its folder among the case's files, if it has one to itself."""
    folder = ""
    if outcome.point is not None:
        name, taken = f"call-{outcome.point + 1}", {path.partition("/")[0] for path in case.evidence}
        names = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 2)))  # a call has several crash states
        folder = next(f"{each}/" for each in names if each not in taken)
    case.evidence |= {folder + path: content for path, content in outcome.evidence.items()}
    return folder.rstrip("/") or None
