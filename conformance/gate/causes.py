"""Gathers findings into causes, by what went wrong first.

Findings are taken mildest first: those that needed the fewest conditions, and of those the ones that follow from
nothing. Each belongs to the first of these that there is:

1. the cause that showed in the same way under conditions that its own include, or resemble;
2. the cause of a finding of its own run that it follows from, or that its rule is only a case of;
3. the cause of which the same thing was a consequence, under milder conditions;
4. the cause that a short write shows by itself, if its own run left one unfinished in the same place;
5. a cause of its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from ..model.report import Cause, GradedFinding
from ..model.results import COMMON, SEVERITY, Command, Condition, Sort, situation
from ..rules.catalogue import CATALOGUE
from ..rules.consequences import link, matches
from ..rules.rule import HEADLINE_AREAS

_BESIDE_A_SHORT_WRITE: frozenset[Condition] = COMMON | {"gap-cut", "other-call", "leftovers"}


class _Sign(NamedTuple):
    """All that decides a finding's cause."""

    sort: Sort
    conditions: frozenset[Condition]
    follows: tuple[Sort, ...]

    @property
    def mildness(self) -> tuple[int, int, bool]:
        return len(self.conditions), len(self.follows), bool(CATALOGUE[self.sort[0]].case_of)

    @property
    def name(self) -> str:
        return "/".join(filter(None, (*self.sort, "+".join(sorted(self.conditions)))))


def gather(findings: Sequence[GradedFinding], command: Command) -> tuple[list[Cause], list[GradedFinding]]:
    """The causes, and the findings that they index, each worst first."""
    if command == "check":
        _link_at_rest(findings)
    signs = [_Sign(each.sort, frozenset(each.conditions), each.follows) for each in findings]
    origins = _origins(dict.fromkeys(signs))
    groups: defaultdict[tuple[_Sign, bool], list[GradedFinding]] = defaultdict(list)
    pairs = zip(signs, findings, strict=True)
    for sign, finding in sorted(pairs, key=lambda pair: _rank(pair[0], pair[1], origins[pair[0]])):
        groups[origins[sign], finding.excused is None].append(finding)
    named = [(origin.name, _folded(members, command)) for (origin, _), members in groups.items()]
    named.sort(key=lambda pair: _weight(pair[1]))

    listed = sorted((each for _, members in named for each in members), key=_standing)
    index = {id(finding): at for at, finding in enumerate(listed)}
    return [_cause(name, members[0], [index[id(each)] for each in members]) for name, members in named], listed


def _link_at_rest(findings: Iterable[GradedFinding]) -> None:
    """A long stream may hold many errors that have nothing to do with each other, so those must share a line."""
    together: defaultdict[object, list[GradedFinding]] = defaultdict(list)
    for finding in findings:
        together[finding.path, finding.line if finding.level == "error" else None].append(finding)
    for group in together.values():
        if len(group) > 1:
            link(group, CATALOGUE)


def _origins(signs: Collection[_Sign]) -> dict[_Sign, _Sign]:
    # A cut in a stream's last record leaves only consequences to see, so there they do not count as showing alone.
    after_a_cut = {(sign.sort, sign.conditions) for sign in signs if sign.follows and "cut" in sign.conditions}

    def order(sign: _Sign) -> tuple[object, ...]:
        return len(sign.conditions), not sign.follows and (sign.sort, sign.conditions) in after_a_cut, sign.mildness

    ordered = sorted(signs, key=order)
    origins: dict[_Sign, _Sign] = {}
    for sign in ordered:
        origins[sign] = next(_explanations(sign, origins, ordered), sign)
    return origins


def _explanations(sign: _Sign, origins: dict[_Sign, _Sign], signs: Sequence[_Sign]) -> Iterator[_Sign]:
    causes = [each for each, origin in origins.items() if each is origin]
    milder = [each for each in origins if each.conditions <= sign.conditions]
    for cause in causes:
        resembles = not sign.follows and cause.conditions & sign.conditions - COMMON
        if cause.sort == sign.sort and (cause.conditions <= sign.conditions or resembles):
            yield cause
    yield from (origins[each] for each in reversed(milder) if each.sort in sign.follows)
    # To leave a short write unfinished is a mistake of its own, whatever else is wrong.
    if (general := CATALOGUE[sign.sort[0]].case_of) and "unfinished" not in sign.conditions:
        beside = {each.sort for each in signs if sign.sort in each.follows and matches(each.sort[0], general)}
        beside.update((rule, sign.sort[1]) for rule in general.split() if sign.sort[1])  # the very same symptom
        yield from (cause for cause in causes if cause.sort in beside and cause.conditions <= sign.conditions)
    yield from (origins[each] for each in milder if each.sort == sign.sort)
    for cause in causes:
        is_bare_short_write = "unfinished" in cause.conditions and "again" not in cause.conditions
        if is_bare_short_write and cause.conditions <= sign.conditions <= cause.conditions | _BESIDE_A_SHORT_WRITE:
            yield cause


def _rank(sign: _Sign, finding: GradedFinding, origin: _Sign) -> tuple[object, ...]:
    return _standing(finding), sign.sort != origin.sort, sign.mildness


def _standing(finding: GradedFinding) -> tuple[bool, bool, int]:
    return not finding.blocking, finding.excused is not None, SEVERITY[finding.level]


def _weight(members: list[GradedFinding]) -> tuple[object, ...]:
    """A bug that needs less to show comes first, since it may be behind the others. Then one that broke more."""
    first = members[0]
    breaches = sum(finding.occurrences for finding in members)
    return _standing(first), len(first.conditions), CATALOGUE[first.rule].area not in HEADLINE_AREAS, -breaches


def _folded(members: list[GradedFinding], command: Command) -> list[GradedFinding]:
    """One finding for each way in which a scenario, or a whole sweep, broke. At rest, each has a place of its own."""
    if command == "check":
        return members
    firsts: dict[object, GradedFinding] = {}
    for finding in members:
        key = finding.sort, finding.case if command == "run" else finding.fault is None
        if first := firsts.get(key):
            first.occurrences += finding.occurrences
            if finding.case not in (first.case, *first.also_in):
                first.also_in += (finding.case,)
        else:
            firsts[key] = structs.replace(finding)
    return list(firsts.values())


def _cause(name: str, first: GradedFinding, indexes: list[int]) -> Cause:
    before = situation(first.conditions)
    return Cause(
        id=name,
        rule=first.rule,
        title=f"{before}. {first.message}" if before else first.message,
        level=first.level,
        blocking=first.blocking,
        excused=first.excused,
        findings=indexes,
    )
