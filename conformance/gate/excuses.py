"""Holds a baseline against what was seen: which entries no longer belong, and what an update writes."""

from __future__ import annotations

from collections.abc import Collection

from ..model.report import BaselineFault
from ..model.results import Examination
from ..rules.catalogue import CATALOGUE
from .baseline import Baseline, Entry, Key
from .redaction import redact
from .selection import suggest
from .settings import Settings, key_of, place_of


def find_faults(
    baseline: Baseline, examination: Examination, judged: Collection[str], known_keys: Collection[str]
) -> dict[Entry, BaselineFault]:
    """Entries that name nothing known, and entries for the `judged` rules that were exercised and now pass."""
    passing = _passing(examination, judged)
    faults = {}
    for entry in baseline.entries:
        command, rule, where = entry.key
        noun = "scenario" if command == "run" else "kind of fault"
        if rule not in CATALOGUE:
            why = f"no rule has this id{suggest(rule, CATALOGUE)}"
        elif command not in CATALOGUE[rule].commands:
            why = f"this entry is for `{command}`, which does not judge the rule."
        elif command == examination.command and where is not None and where not in known_keys:
            why = f"no {noun} has this name{suggest(where, known_keys)}"
        elif entry.key in passing:
            why = "it passes now; remove the entry."
        else:
            continue
        faults[entry] = BaselineFault(
            kind="stale" if entry.key in passing else "unknown",
            rule=rule,
            scenario=entry.scenario,
            fault=entry.fault,
            message=f"{rule}{f' in {where}' if where else ''}: {why}",
        )
    return faults


def bring_up_to_date(
    baseline: Baseline, examination: Examination, settings: Settings, judged: set[str], known_keys: Collection[str]
) -> Baseline:
    """Add today's failures and drop faulty entries. Reasons, and entries that were not put to the test, stay."""
    faulty = find_faults(baseline, examination, judged, known_keys)
    entries = {entry.key: entry for entry in baseline.entries if entry not in faulty}
    excused = Baseline(baseline.path, tuple(entries.values())).reasons()
    for case in examination.cases:
        for finding in case.findings:
            key = key_of(examination.command, finding.rule, case)
            if (
                key not in entries
                and key not in excused
                and finding.rule in judged
                and settings.fails_on(finding.level)
            ):
                entries[key] = Entry.at(key, f"Known failure: {redact(finding.message)}")
    return Baseline(baseline.path, tuple(entries.values()))


def _passing(examination: Examination, judged: Collection[str]) -> set[Key]:
    """Cases can share a name in the baseline. It passes only if all ran in full and none broke the rule."""
    command, cases = examination.command, examination.cases
    unfinished = {place_of(command, case) for case in cases if case.problem or case.sampled}
    finished = [case for case in cases if place_of(command, case) not in unfinished]
    exercised = {key_of(command, rule, case) for case in finished for rule in case.exercised if rule in judged}
    broken = {key_of(command, finding.rule, case) for case in finished for finding in case.findings}
    return exercised - broken - {key_of(command, rule, case) for case in finished for rule in case.unlisted}
