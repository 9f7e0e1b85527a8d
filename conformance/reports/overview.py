"""What every format for people says, in the same words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Literal

from msgspec import Struct

from ..model.report import Cause, GradedFinding, Report, RuleResult, Verdict
from ..model.results import Finding
from ..rules.catalogue import CATALOGUE
from ..rules.rule import HEADLINE_AREAS
from ..wording import count, some

VERDICT_WORDS: dict[Verdict, str] = {"pass": "CONFORMS", "fail": "FAILS", "inconclusive": "COULD NOT JUDGE"}
PARTIAL_HINT = "`corteza-conformance doctor` shows what this machine can inject; --allow-partial accepts the verdict."

Standing = Literal["fail", "warn", "known", "pass", "noted", "unjudged"]
# Worst first: an area stands as the first of these that one of its rules has.
SIGNS: dict[Standing, str] = {"fail": "✗", "warn": "!", "known": "~", "pass": "✓", "noted": "i", "unjudged": "○"}
_WORDS = {"fail": "failed", "warn": "warned", "noted": "noted", "known": "known to fail", "pass": "passed"}


class Area(Struct, frozen=True):
    name: str
    standing: Standing
    passed: int
    applicable: int
    detail: str
    rules: list[RuleResult]


def standing(rule: RuleResult) -> Standing:
    if rule.outcome == "fail":
        return "fail" if rule.blocking else "noted" if rule.level == "note" else "warn"
    return "pass" if rule.outcome == "pass" else "known" if rule.outcome == "expected_failure" else "unjudged"


def headline(report: Report) -> str:
    """The reason for the verdict, in a phrase."""
    blocking = [rule for rule in report.rules if rule.blocking]
    parts = [count(len(report.problems), "problem")] if report.problems else []
    if blocking:
        causes = count(sum(cause.blocking for cause in report.causes), "cause")
        findings = count(sum(rule.breaches for rule in blocking), "finding")
        parts.append(f"{causes}: {count(len(blocking), 'rule')} broken, {findings}")
    if report.baseline_faults:
        parts.append(f"{count(len(report.baseline_faults), 'baseline entry', 'baseline entries')} out of date")
    if report.verdict == "pass":
        noun = "selected rule" if report.narrowed else "rule"
        parts.append(f"{count(len(report.with_outcome('pass')), noun)} passed")
        if known := sum(cause.excused is not None for cause in report.causes):
            parts.append(f"{known} known to fail")
    if (report.missed or report.blind_spots) and not report.problems:
        parts.append(shortfall(report))
    return "; ".join(parts)


def shortfall(report: Report) -> str:
    """What keeps the verdict from being whole."""
    lacks = [f"{count(len(report.missed), 'required rule')} not exercised"] if report.missed else []
    lacks += dict.fromkeys(spot.code.replace("-", " ") for spot in report.blind_spots)
    return "partial verdict: " * report.partial + ", ".join(lacks)


def narrowing(report: Report) -> str:
    """What a selection left of the suite."""
    whole = sum(report.command in rule.commands for rule in CATALOGUE.values())
    rules = f"{len(report.rules):,} of {whole:,} rules" if len(report.rules) < whole else "every rule"
    cases = (
        "" if report.command == "check" else f", in {some([case.name for case in report.cases], 5) or 'no scenario'}"
    )
    return f"Only part of the suite was selected: {rules}{cases}. This report says nothing of the rest."


def tally(rules: Iterable[RuleResult]) -> str:
    """How many rules came to each end."""
    words = (*_WORDS.values(), "not exercised", "not applicable")
    counts = Counter(map(outcome_word, rules))
    return ", ".join(f"{counts[word]} {word}" for word in words if counts[word])


def outcome_word(rule: RuleResult) -> str:
    return _WORDS.get(standing(rule), rule.outcome.replace("_", " "))


def areas(report: Report) -> list[Area]:
    """The six headline areas, then the others that the report lists."""
    grouped: dict[str, list[RuleResult]] = {name: [] for name in HEADLINE_AREAS}
    for rule in report.rules:
        grouped.setdefault(CATALOGUE[rule.id].area, []).append(rule)
    return [_area(name, rules) for name, rules in grouped.items()]


def _area(name: str, rules: list[RuleResult]) -> Area:
    standings = Counter(map(standing, rules))
    applicable = sum(rule.outcome != "not_applicable" for rule in rules)
    worst: Standing = next((each for each in SIGNS if standings[each]), "unjudged")
    if worst == "pass" and any(rule.required and standing(rule) == "unjudged" for rule in rules):
        worst = "unjudged"
    return Area(name, worst, standings["pass"], applicable, tally(rules) or "not judged here", rules)


def facts(report: Report) -> list[str]:
    """What was examined, and how."""
    summary = report.summary
    listed = []
    if report.command != "check":
        tried = sum(case.outcome != "skipped" for case in report.cases)
        listed.append(count(tried, "scenario" if report.command == "run" else "case"))
    if report.command == "check" or summary.streams:
        listed += [count(summary.streams, "stream"), count(summary.records, "record"), count(summary.turns, "turn")]
    if report.command == "check":
        damage = {
            "malformed line": summary.malformed_lines,
            "unresolved turn": summary.unresolved_turns,
            "lost record": summary.lost_records,
        }
        listed += [count(number, noun) for noun, number in damage.items() if number]
        tokens = {"in": summary.input_tokens, "out": summary.output_tokens}
        listed += [f"{count(number, 'token')} {way}" for way, number in tokens.items() if number is not None]
    if report.tier:
        listed.append(f"fault tier {report.tier}")
    if report.seconds >= 0.01:
        listed.append(f"{report.seconds:.2f} s" if report.seconds < 10 else f"{report.seconds:.0f} s")
    return listed


def unjudged(report: Report, limit: int) -> list[tuple[str, str]]:
    """What went unjudged and why, as labels and texts, with at most `limit` names in each and `limit` rows of skips."""
    optional = [rule.id for rule in report.with_outcome("not_exercised") if not rule.required]
    undeclared = sorted({CATALOGUE[rule.id].profile for rule in report.with_outcome("not_applicable")})
    # Where the required rules are the verdict's reason, each format gives them a place of their own.
    missed = [] if report.stopped_by_missed else report.missed
    rows = [("Required, not exercised", some(missed, limit))] if missed else []
    rows += [("Blind spot", f"{spot.message} {spot.hint}") for spot in report.blind_spots]
    skips = list(report.skipped_by_reason().items())
    if len(skips) > limit:
        rest = [name for _, names in skips[limit - 1 :] for name in names]
        skips[limit - 1 :] = [("for reasons that the JSON and HTML reports give", rest)]
    rows += [("Skipped", f"{some(names, limit)} ({why})") for why, names in skips]
    if optional:
        rows.append(("Not exercised", some(optional, limit)))
    if undeclared:
        rows.append(("Profiles not declared", ", ".join(undeclared)))
    return rows


def by_rule(findings: Iterable[GradedFinding]) -> dict[str, list[GradedFinding]]:
    grouped: dict[str, list[GradedFinding]] = {}
    for finding in findings:
        grouped.setdefault(finding.rule, []).append(finding)
    return grouped


def in_turns(findings: Iterable[GradedFinding]) -> Iterator[GradedFinding]:
    """One finding of each rule before a second of any, so that a flood hides no other rule."""
    return (finding for rank in zip_longest(*by_rule(findings).values()) for finding in rank if finding)


def standing_of(cause: Cause) -> Standing:
    if cause.excused is not None:
        return "known"
    return "fail" if cause.blocking else "noted" if cause.level == "note" else "warn"


def reach(report: Report, cause: Cause, limit: int) -> dict[str, str]:
    """Where else a cause shows, and what follows from it, as labelled texts with at most `limit` names in each."""
    first, *others = findings = report.findings_of(cause)
    if report.command == "check":
        label, elsewhere = "also at", [place(each) for each in others if each.rule == first.rule]
    else:
        label, elsewhere = "also in", [case for each in findings for case in (each.case, *each.also_in)]
    names = {
        "leads to": [rule for rule in by_rule(others) if rule != first.rule],
        label: [name for name in dict.fromkeys(elsewhere) if name and name not in (first.case, place(first))],
    }
    return {label: some(listed, limit) for label, listed in names.items() if listed}


def breaches(report: Report, cause: Cause) -> int:
    """Those past the cap on findings count for the first cause of their rule."""
    listed = sum(finding.occurrences for finding in report.findings_of(cause))
    if cause is not next(each for each in report.causes if each.rule == cause.rule):
        return listed
    total = next(rule.breaches for rule in report.rules if rule.id == cause.rule)
    return listed + total - sum(each.occurrences for each in report.findings if each.rule == cause.rule)


def place(finding: Finding) -> str | None:
    return f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path


def particulars(finding: Finding) -> dict[str, str]:
    """A finding's labelled details, in reading order."""
    details = {
        "at": place(finding),
        "expected": finding.expected,
        "found": finding.found,
        "scenario": finding.scenario,
        "fault": finding.fault,
        "excused": finding.excused,
        "hint": finding.hint,
        "replay": finding.replay,
        "evidence": finding.evidence,
    }
    return {label: text or '""' for label, text in details.items() if text is not None}
