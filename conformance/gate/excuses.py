"""Holds a baseline against what was seen: which entries no longer belong, and what an update writes."""

from __future__ import annotations

from collections.abc import Collection

from msgspec import structs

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
    tried, symptoms = _tried(examination, judged), _symptoms(examination)
    faults = {}
    for entry in baseline.entries:
        command, rule, where = entry.key
        noun = "scenario" if command == "run" else "kind of fault"
        seen = symptoms.get(entry.key, set())
        is_stale = entry.key in tried and (not seen if entry.symptom is None else entry.symptom not in seen)
        if rule not in CATALOGUE:
            why = f"no rule has this id{suggest(rule, CATALOGUE)}"
        elif command not in CATALOGUE[rule].commands:
            why = f"this entry is for `{command}`, which does not judge the rule."
        elif command == examination.command and where is not None and where not in known_keys:
            why = f"no {noun} has this name{suggest(where, known_keys)}"
        elif is_stale:
            why = f"it {'no longer fails in this way' if seen else 'passes now'}; remove the entry."
        else:
            continue
        faults[entry] = BaselineFault(
            kind="stale" if is_stale else "unknown",
            rule=rule,
            scenario=entry.scenario,
            fault=entry.fault,
            message=f"{rule}{f' in {where}' if where else ''}: {why}",
        )
    return faults


def bring_up_to_date(
    baseline: Baseline, examination: Examination, settings: Settings, judged: set[str], known_keys: Collection[str]
) -> Baseline:
    """Add today's failures and drop faulty entries. Reasons, and entries that were not put to the test, stay.

    An entry with no symptom gives way to entries for what it excuses today, which take over its reason.
    """
    faulty = find_faults(baseline, examination, judged, known_keys)
    entries = {(entry.key, entry.symptom): entry for entry in baseline.entries if entry not in faulty}
    command, listed = examination.command, {entry.key for entry in baseline.entries}
    for case in examination.cases:
        for finding in (each for each in case.findings if each.rule in judged):
            key = key_of(command, finding.rule, case)
            entries.pop((key, None), None)
            if key in listed or settings.fails_on(finding.level):
                reason = baseline.excuse(command, key[2], finding) or f"Known failure: {redact(finding.message)}"
                entry = entries.get((key, finding.symptom)) or Entry.at(key, reason, finding.symptom)
                calls = {*entry.calls, finding.call} if finding.call else entry.calls
                entries[key, finding.symptom] = structs.replace(entry, calls=tuple(sorted(calls)))
    return Baseline(baseline.path, tuple(entries.values()))


def _tried(examination: Examination, judged: Collection[str]) -> set[Key]:
    """Cases can share a name in the baseline. All must have run in full, and listed every breach of the rule."""
    command, cases = examination.command, examination.cases
    unfinished = {place_of(command, case) for case in cases if case.problem or case.sampled}
    finished = [case for case in cases if place_of(command, case) not in unfinished]
    exercised = {key_of(command, rule, case) for case in finished for rule in case.exercised if rule in judged}
    return exercised - {key_of(command, rule, case) for case in finished for rule in case.unlisted}


def _symptoms(examination: Examination) -> dict[Key, set[str]]:
    symptoms: dict[Key, set[str]] = {}
    for case in examination.cases:
        for finding in case.findings:
            symptoms.setdefault(key_of(examination.command, finding.rule, case), set()).add(finding.symptom)
    return symptoms
