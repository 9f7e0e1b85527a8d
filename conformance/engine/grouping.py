"""From many outcomes to a case for each kind of fault, and one finding for each cause."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection

from msgspec import structs

from ..model.results import Case, Finding, SweepCell
from .kinds import ABOUT, CLEAN
from .trials import Outcome

_PARTICULARS = re.compile(r"\S*\d\S*")  # ids, hashes and counts

Cause = tuple[str, str]


class FindingGroups:
    """A cause is shown by its first, mildest fault. Every case that it breaks lists that same finding.

    `replay` gives the command that repeats an outcome. `excuse` takes a rule and a kind, and gives the baseline's
    reason, if any: an excused breach is never grouped with one that is not.
    """

    def __init__(
        self, replay: Callable[[Outcome], str], excuse: Callable[[str, str], str | None] = lambda rule, kind: None
    ) -> None:
        self._replay = replay
        self._excuse = excuse
        self.clear()

    def clear(self) -> None:
        self.cases: dict[str, Case] = {}
        self.cells: dict[tuple[int, str], SweepCell] = {}
        self.tried: Counter[str] = Counter()
        self.fired: Counter[str] = Counter()
        self._firsts: dict[tuple[Cause, str | None], Finding] = {}

    def case(self, kind: str) -> Case:
        return self.cases.setdefault(kind, Case(name=kind, baseline_key=kind, about=ABOUT.get(kind, "")))

    def add(self, outcome: Outcome, without_fault: Collection[Finding] = ()) -> None:
        """What a clean run shows too is not laid on a fault. If the clean run has a case, only that case lists it."""
        case = self.case(outcome.kind)
        case.exercised |= outcome.exercised
        case.seconds += outcome.seconds
        self.tried[outcome.kind] += 1
        self.fired[outcome.kind] += outcome.fired
        known = set(map(_wording, without_fault))
        findings = [each for each in outcome.findings if not (CLEAN in self.cases and _wording(each) in known)]
        firsts = len(self._firsts)
        for finding in findings:
            self._count(finding, outcome, None if _wording(finding) in known else outcome.fault)
        if len(self._firsts) > firsts:
            _keep_evidence(case, outcome)
        if outcome.point is not None:
            self._mark(outcome, outcome.point, {finding.rule for finding in findings})

    def _count(self, finding: Finding, outcome: Outcome, fault: str | None) -> None:
        kind = outcome.kind
        key = _cause(finding, outcome), self._excuse(finding.rule, kind)
        first = self._firsts.get(key)
        if first is None:
            first = structs.replace(finding, scenario=kind, fault=fault, replay=self._replay(outcome))
            self._firsts[key] = first
            self.case(kind).findings.append(first)
            return
        first.occurrences += 1
        if kind not in (first.scenario, *first.also_in):
            first.also_in += (kind,)
            self.case(kind).findings.append(first)

    def _mark(self, outcome: Outcome, point: int, rules: set[str]) -> None:
        earlier = self.cells.get((point, outcome.kind))
        broken = tuple(sorted(rules.union(earlier.rules if earlier else ())))
        self.cells[point, outcome.kind] = SweepCell(
            point, outcome.kind, "fail" if broken else "pass" if outcome.fired else "not_fired", broken
        )


def _cause(finding: Finding, outcome: Outcome) -> Cause:
    if finding.rule == "host.exit-status":
        # The same end of stderr is one bug. With none, a failure at the stream and one at the store are two.
        stderr = "\n".join((finding.found or "").split("\n")[1:][-3:])
        return finding.rule, _PARTICULARS.sub("#", stderr) or outcome.place or ""
    if finding.rule == "record.schema" or outcome.kind == CLEAN:
        return _wording(finding)
    return finding.rule, ""


def _wording(finding: Finding) -> Cause:
    return finding.rule, _PARTICULARS.sub("#", finding.message)


def _keep_evidence(case: Case, outcome: Outcome) -> None:
    folder = ""
    if outcome.point is not None:
        name, taken = f"call-{outcome.point + 1}", {path.partition("/")[0] for path in case.evidence}
        names = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 2)))  # a call has several crash states
        folder = next(f"{each}/" for each in names if each not in taken)
    case.evidence |= {folder + path: content for path, content in outcome.evidence.items()}
