"""Which findings of one run follow from which. Each rule says what it `leads_to`, and these sets are shared."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache

from ..model.results import SEVERITY, Finding
from .rule import Rule

AFTER_A_WRONG_LIMIT = "quota.within-limits quota.reason-justified notice.quota notice.without-cause"
AFTER_A_WRONG_TOTAL = (
    "usage.basis-table usage.totals-kept usage.returned usage.derived auxiliary.exit job.outcome job.verdict "
    "transcript.usage provider.usage provider.turn-totals"
)
# Records are absent, and no gap excuses that.
AFTER_MISSING_RECORDS = (
    f"{AFTER_A_WRONG_TOTAL} stream.written-on-return gap.covers-missing link.dangling effect.* *.paired *.unresolved "
    "turn.start-first turn.reference turn.metadata-failure request.listed request.attempts tool.call-first "
    "tool.sequence tool.as-it-happened quota.omission-recorded usage.coverage* usage.request-sum usage.cost-sum "
    "auxiliary.in-process provider.call-recorded provider.start-first provider.coverage"
)
# The writer takes a lost record for written, so it neither counts it, nor says so, nor leaves it out of its totals.
AFTER_AN_UNNOTICED_LOSS = "notice.write-failure usage.lost-request usage.counts-lost-record"
AFTER_DAMAGE = (
    f"{AFTER_MISSING_RECORDS} {AFTER_AN_UNNOTICED_LOSS} gap.exact-count gap.comes-first gap.after-torn-line "
    "gap.recorded tail.torn tail.fragment notice.without-cause"
)
# The writer's work broke off half done.
AFTER_AN_ESCAPE = (
    f"{AFTER_DAMAGE} gap.recovery tail.glued host.effects-once host.output provider.calls-once *.leftover "
    "reservation.removed quota.staging-removed notice.quota reader.* telemetry.* expiry.* journal.*"
)


@cache
def matches(rule: str, patterns: str) -> bool:
    return any(fnmatchcase(rule, pattern) for pattern in patterns.split())


def link(findings: Iterable[Finding], rules: Mapping[str, Rule], *, unnoticed: bool = False) -> None:
    """Tell each finding of one run, or of one file at rest, which others it follows from, however remotely.

    `unnoticed` says that the writer gave no sign of having seen its fault.
    """
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        alike.setdefault(finding.sort, []).append(finding)
    firsts = [each[0] for each in alike.values()]
    leaders: dict[tuple[str, str], set[tuple[str, str]]] = {sort: set() for sort in alike}
    for position, first in enumerate(firsts):
        rule = rules[first.rule]
        led = f"{rule.leads_to} {rule.case_of} {AFTER_AN_UNNOTICED_LOSS * (unnoticed and rule.area == 'gap')}"
        for later, other in enumerate(firsts):
            if other.rule == first.rule:  # one fault, one record or one mistake can break a rule in several ways
                same_line = first.line is not None and (other.path, other.line) == (first.path, first.line)
                follows = later > position and (same_line or "fault" in first.conditions or matches(rule.id, led))
            elif other.message == first.message and first.line is not None:  # one complaint, under two rules
                follows = later > position
            else:
                follows = matches(other.rule, led) and SEVERITY[first.level] <= SEVERITY[other.level]
            if follows:
                leaders[other.sort].add(first.sort)
    for between in leaders:
        for earlier in leaders.values():
            if between in earlier:
                earlier |= leaders[between]
    for sort, same in alike.items():
        follows_from = tuple(sorted(leaders[sort] - {sort}))
        for finding in same:
            finding.follows = follows_from
