"""Grades an Examination: each rule's outcome, and the verdict. No I/O."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from itertools import chain

from msgspec import structs

from ..model.report import (
    EXIT_STATUS,
    VERSION,
    CaseOutcome,
    CaseResult,
    GradedFinding,
    Outcome,
    Report,
    RuleResult,
    Verdict,
)
from ..model.results import BlindSpot, Case, Examination, Problem
from ..rules.catalogue import CATALOGUE
from ..wording import some
from .causes import gather
from .excuses import find_faults
from .redaction import redacted
from .selection import Selection, required_by
from .settings import Settings, place_of

_ACCEPTING = "--allow-partial accepts a partial verdict."


def grade(
    examination: Examination,
    settings: Settings,
    *,
    known_keys: Collection[str] | None = None,
    audit_baseline: bool = True,
) -> Report:
    """The redacted report.

    `known_keys` are all the scenario ids or kinds of fault that exist, tried or not; by default, those tried.
    Turn `audit_baseline` off when the examination is one part of a whole, and so cannot show an entry to be stale.
    """
    listed = settings.rules(examination.command)
    judged = judged_rules(examination, settings)
    by_case = _graded_findings(examination, settings, judged)
    causes, findings = gather([*chain(*by_case)], examination.command)
    violated = any(finding.blocking for finding in findings)
    stopped = violated and settings.fail_fast

    exercised = {rule for case in examination.cases for rule in case.exercised} | {each.rule for each in findings}
    required = set() if stopped else _required(examination, settings, listed, exercised)
    rules = _rule_results(examination, findings, listed, judged, exercised, required)
    problems = problems_of(examination) or _gate_problems(examination, rules)

    baseline_faults = []
    if settings.baseline and audit_baseline:
        complete = not (stopped or examination.problems)
        known = keys_of(examination) if known_keys is None else known_keys
        baseline_faults = [*find_faults(settings.baseline, examination, judged if complete else (), known).values()]

    blind_spots = _blind_spots(examination, judged)
    incomplete = bool(blind_spots) or any(rule.required and rule.outcome == "not_exercised" for rule in rules)
    verdict: Verdict = "pass"
    if problems or (incomplete and not (violated or settings.allow_partial)):
        verdict = "inconclusive"
        if not settings.allow_partial:
            problems += [structs.replace(each, hint=f"{each.hint} {_ACCEPTING}") for each in blind_spots]
            blind_spots = []
    elif violated or baseline_faults:
        verdict = "fail"

    report = Report(
        version=VERSION,
        command=examination.command,
        subject=examination.subject,
        verdict=verdict,
        exit_status=EXIT_STATUS[verdict],
        summary=examination.summary,
        causes=causes,
        findings=findings,
        rules=rules,
        cases=[_case_result(case, found) for case, found in zip(examination.cases, by_case, strict=True)],
        problems=problems,
        notes=examination.notes + _notes(examination, listed - judged, stopped),
        baseline_faults=baseline_faults,
        blind_spots=tuple(blind_spots),
        partial=incomplete and verdict == "pass",
        narrowed=settings.selection != Selection(),
        baseline=settings.baseline.path if settings.baseline else None,
        tier=examination.tier,
        profiles=examination.profiles,
        seconds=round(examination.seconds, 3),
        timeline=tuple(examination.timeline) if settings.draws else (),
        sweep=examination.sweep if settings.draws else None,
    )
    return redacted(report)


def judged_rules(examination: Examination, settings: Settings) -> set[str]:
    """The listed rules that apply to this writer."""
    declared = examination.profiles
    listed = settings.rules(examination.command)
    return {rule for rule in listed if declared is None or CATALOGUE[rule].profile in declared}


def keys_of(examination: Examination) -> set[str]:
    return {place for case in examination.cases if (place := place_of(examination.command, case))}


def problems_of(examination: Examination) -> list[Problem]:
    """A broken adapter breaks every case in the same way, which is said once."""
    return list(dict.fromkeys(examination.problems + [case.problem for case in examination.cases if case.problem]))


def _blind_spots(examination: Examination, judged: set[str]) -> list[Problem]:
    """Each sort once, with the cases that it arose in."""
    found = [(spot, "") for spot in examination.blind_spots]
    found += [(spot, case.name) for case in examination.cases for spot in case.blind_spots]
    sorts: dict[tuple[str, str], tuple[BlindSpot, list[str]]] = {}
    for spot, case in found:
        if spot.rule is None or spot.rule in judged:
            _, cases = sorts.setdefault((spot.code, spot.hint if case else spot.message), (spot, []))
            if case and case not in cases:
                cases.append(case)
    return [
        Problem(spot.code, f"{some(cases, 3)}: {spot.message}" if cases else spot.message, spot.hint, spot.detail)
        for spot, cases in sorts.values()
    ]


def _graded_findings(examination: Examination, settings: Settings, judged: set[str]) -> list[list[GradedFinding]]:
    by_case: list[list[GradedFinding]] = []
    for case in examination.cases:
        by_case.append([])
        for finding in case.findings:
            if finding.rule in judged:
                excused = settings.excuse(examination.command, case, finding)
                blocking = excused is None and settings.fails_on(finding.level)
                fields = structs.asdict(finding)
                fields["excused"] = excused
                by_case[-1].append(GradedFinding(**fields, case=case.name, blocking=blocking))
    return by_case


def _required(examination: Examination, settings: Settings, listed: set[str], exercised: set[str]) -> set[str]:
    required = required_by(settings.require, examination.command)
    if examination.command != "run":
        return required
    profiles = {"core", *(examination.profiles or ())}
    errors = (rule for rule in map(CATALOGUE.__getitem__, listed) if rule.level == "error" and not rule.optional)
    usual = {rule.id for rule in errors if rule.profile in profiles}
    return required | (usual & exercised if settings.selection.scenarios else usual)


def _rule_results(
    examination: Examination,
    findings: list[GradedFinding],
    listed: set[str],
    judged: set[str],
    exercised: set[str],
    required: set[str],
) -> list[RuleResult]:
    worst: dict[str, GradedFinding] = {}
    breaches: Counter[str] = Counter()
    for finding in findings:
        worst.setdefault(finding.rule, finding)
        breaches[finding.rule] += finding.occurrences
    for case in examination.cases:
        breaches.update({rule: count for rule, count in case.unlisted.items() if rule in judged})

    def outcome(rule: str) -> Outcome:
        if rule not in judged:
            return "not_applicable"
        if rule in worst:
            return "fail" if worst[rule].excused is None else "expected_failure"
        return "pass" if rule in exercised else "not_exercised"

    return [
        RuleResult(
            id=rule,
            outcome=outcome(rule),
            level=worst[rule].level if rule in worst else CATALOGUE[rule].level_in(examination.command),
            required=rule in required,
            blocking=rule in worst and worst[rule].blocking,
            breaches=breaches[rule],
        )
        for rule in sorted(listed)
    ]


def _gate_problems(examination: Examination, rules: list[RuleResult]) -> list[Problem]:
    undeclared = {CATALOGUE[rule.id].profile for rule in rules if rule.required and rule.outcome == "not_applicable"}
    if undeclared:
        message = f"The adapter does not declare a required profile: {', '.join(sorted(undeclared))}."
        return [Problem("profile-not-declared", message, "Add it to the profiles in the adapter's hello.")]
    # Empty streams at rest conform while exercising nothing. A live writer that showed nothing has proved nothing.
    if examination.command != "check" and all(rule.outcome in ("not_exercised", "not_applicable") for rule in rules):
        hint = "Widen the selection, or run `corteza-conformance doctor` to see which faults this machine can inject."
        return [Problem("nothing-judged", "None of the selected rules was exercised.", hint)]
    return []


def _case_result(case: Case, findings: list[GradedFinding]) -> CaseResult:
    outcome: CaseOutcome = "pass"
    reason = case.problem.message if case.problem else case.skipped or ""
    if case.problem:
        outcome = "inconclusive"
    elif any(finding.blocking for finding in findings):
        outcome = "fail"
    elif case.skipped:
        outcome = "skipped"
    elif any(finding.excused for finding in findings):
        outcome = "expected_failure"
    return CaseResult(name=case.name, outcome=outcome, about=case.about, reason=reason, seconds=round(case.seconds, 3))


def _notes(examination: Examination, inapplicable: set[str], stopped: bool) -> list[str]:
    notes = ["--fail-fast stopped the work at the first violation."] if stopped else []
    ignored = {finding.rule for case in examination.cases for finding in case.findings} & inapplicable
    if ignored:
        notes.append(f"Broken, but of profiles that the adapter does not declare: {', '.join(sorted(ignored))}.")
    return notes
