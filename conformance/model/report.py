"""The graded result that every format shows. Its JSON encoding is `schemas/report.json`."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from .results import Command, Finding, Lane, Level, Problem, Summary, SweepMap

VERSION = 1

Format = Literal["text", "json", "junit", "sarif", "markdown", "html"]
Verdict = Literal["pass", "fail", "inconclusive"]
Outcome = Literal["pass", "fail", "expected_failure", "not_exercised", "not_applicable"]
CaseOutcome = Literal["pass", "fail", "expected_failure", "skipped", "inconclusive"]

EXIT_STATUS: dict[Verdict, int] = {"pass": 0, "fail": 1, "inconclusive": 2}


class GradedFinding(Finding, kw_only=True, omit_defaults=True):
    path: str | None  # without defaults, so that the JSON always has them
    line: int | None
    case: str
    blocking: bool  # it fails the gate: its level counts, and no baseline excuses it
    also_in: tuple[str, ...] = ()  # other cases that the same cause broke in the same way


class Cause(Struct, kw_only=True, omit_defaults=True):
    """One bug. Its first finding shows it best; the others are the same bug elsewhere, or follow from it."""

    id: str  # the same from run to run and from machine to machine, and unique among causes that are excused alike
    rule: str  # of its first finding
    title: str  # what went wrong first, in a sentence
    level: Level
    blocking: bool
    excused: str | None = None  # the baseline's reason
    findings: list[int]  # indexes into the report's. Each finding has exactly one cause


class RuleResult(Struct, kw_only=True, omit_defaults=True):
    id: str
    outcome: Outcome
    level: Level
    required: bool = False
    blocking: bool = False
    breaches: int = 0  # listed or not


class CaseResult(Struct, kw_only=True, omit_defaults=True):
    name: str
    outcome: CaseOutcome
    about: str = ""
    reason: str = ""  # why it was skipped or could not be judged
    seconds: float
    evidence: str | None = None  # a folder, relative to the report directory


class BaselineFault(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An entry that has to leave the baseline."""

    kind: Literal["stale", "unknown"]
    rule: str
    scenario: str | None = None
    fault: str | None = None
    message: str


class Report(Struct, kw_only=True, omit_defaults=True):
    """Causes and findings come worst first. Every text is redacted already, and still has to be escaped."""

    version: int
    command: Command
    subject: str
    verdict: Verdict
    exit_status: int
    summary: Summary
    causes: list[Cause]
    findings: list[GradedFinding]
    rules: list[RuleResult]
    cases: list[CaseResult]
    problems: list[Problem]
    notes: list[str]
    baseline_faults: list[BaselineFault]
    blind_spots: tuple[Problem, ...] = ()  # those that the verdict does not rest on; otherwise they are `problems`
    partial: bool = False  # it passes only by --allow-partial
    narrowed: bool = False  # a selection applied
    baseline: str | None = None
    tier: str | None = None
    profiles: tuple[str, ...] | None = None
    seconds: float
    timeline: tuple[Lane, ...] = ()
    sweep: SweepMap | None = None

    def findings_of(self, cause: Cause) -> list[GradedFinding]:
        return [self.findings[index] for index in cause.findings]

    def with_outcome(self, *outcomes: Outcome) -> list[RuleResult]:
        return [rule for rule in self.rules if rule.outcome in outcomes]

    @property
    def missed(self) -> list[str]:
        """The required rules that were never exercised."""
        return [rule.id for rule in self.with_outcome("not_exercised") if rule.required]

    @property
    def stopped_by_missed(self) -> bool:
        """Whether those rules are all that stands in the way of a verdict."""
        return self.verdict == "inconclusive" and not self.problems

    def skipped_by_reason(self) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for case in self.cases:
            if case.outcome == "skipped":
                grouped.setdefault(case.reason, []).append(case.name)
        return grouped
