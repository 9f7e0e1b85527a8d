"""The file of known failures."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from corteza_ref.private_files import replace_file

from ..model.results import Command, Finding, main_part
from ..rules.catalogue import current_id
from ..small_files import read_small_file
from .selection import SettingsError

VERSION = 2

Words = Annotated[str, Meta(pattern=r"\S")]

# A command, a rule, and the scenario or kind of fault in which the rule fails (None for `check`).
Key = tuple[Command, str, str | None]

# The scenarios and kinds of fault that existed when baselines had version 1. This never changes.
_SCENARIOS = {
    "auxiliary": "archival-async archival-killed archival-sync child-of-a-call in-process outage",
    "delivery": "bad-endings outage sends-and-edits torn-ending",
    "evaluator": "allowance captures failures",
    "expiry": "beside-a-writer never-asked no-log preview-then-remove removal-fails symbolic-links torn-intent",
    "gap": "death-before-recovery disk-full exit-before-recovery gap-fails gap-lacks-newline gap-torn "
    "io-error lost-after-gap lost-omissions one-record repeated-outages two-writers unbuildable "
    "whole-turn",
    "job": "disk-full monitor tool-calls warm-worker worker-killed",
    "journal": "disk-full history-changes reopened",
    "notice": "again-after-restart capture-failure failure-then-quota none-for-turn-limit quota-once "
    "quota-then-failure two-writers write-failure-once",
    "pin": "counts-toward-quota",
    "quota": "both-limits damaged-reuse each-writer-its-own failure-costs-no-quota killed-in-capture "
    "result-boundary result-default result-first result-limit-spares-requests smaller-still-fits "
    "store-exactly-full store-of-nothing store-one-byte-short store-rename-fails store-short-write "
    "store-torn store-unusable stored-bytes-count-for-turn turn-exactly-full turn-one-byte-short "
    "turn-smaller-still-fits",
    "reader": "damage errors lines secrets",
    "request": "changing-history credentials lone-surrogate three-wires unusual-bodies",
    "reservation": "among-leftovers clean-start first-write-fails killed-after-first-write killed-before-first-write "
    "killed-before-stream killed-in-first-write killed-in-turn many-processes many-writers name-taken "
    "name-taken-twice refused removal-fails",
    "settings": "audit-off limits result-limit roots",
    "sweep": "crash error-both-lasting error-both-thrice error-both-twice error-lasting error-once "
    "error-thrice error-twice io-error-both-lasting io-error-twice name-taken short-write "
    "tear-both-lasting tear-both-once tear-both-thrice tear-both-twice tear-character tear-lasting "
    "tear-newline-once tear-newline-twice tear-once tear-thrice tear-twice two-outages",
    "tail": "cut-after-one-byte cut-before-newline cut-in-character cut-in-half first-record left-torn "
    "newline-fails-too one-error short-write short-write-in-character torn-twice turn-end two-errors",
    "telemetry": "counters counts drift models short",
    "tool": "capped-output every-decision outage store-fails torn",
    "transcript": "derived",
    "turn": "every-ending metadata-fails odd-text",
    "usage": "cache-counts cancelled-attempt checkpoints-after-error checkpoints-returned complete "
    "complete-then-error error-with-both error-with-nothing explicit-zeros fallback interleaved-turns "
    "interrupted-attempt lost-ending lost-in-other-turn lost-only-request lost-request "
    "lost-request-unreported lost-start missing-counts no-usage partial-then-error partial-unreported "
    "provider-names retry returned-with-nothing torn-request unavailable unobserved unpriced-model",
}

_NAMED_IN_VERSION_1: dict[Command, set[str]] = {
    "run": {f"{area}.{name}" for area, names in _SCENARIOS.items() for name in names.split()},
    "sweep": {"clean", *_SCENARIOS["sweep"].split()},
    "check": set(),
}


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Excuses a rule in one scenario of `run`, under one kind of fault of `sweep`, or, with neither, in `check`."""

    rule: Words
    scenario: Words | None = None
    fault: Words | None = None
    symptom: str | None = None  # the one way of breaking the rule that it excuses. With none, it excuses every way
    calls: tuple[Words, ...] = ()  # the sorts of call at which a sweep's faults brought that about
    reason: Words

    def __post_init__(self) -> None:
        if self.scenario and self.fault:
            raise ValueError("An entry has a `scenario` or a `fault`, never both")

    @property
    def key(self) -> Key:
        return "run" if self.scenario else "sweep" if self.fault else "check", self.rule, self.scenario or self.fault

    @classmethod
    def at(cls, key: Key, reason: str, symptom: str | None = None) -> Entry:
        command, rule, where = key
        if command == "sweep":
            return cls(rule=rule, fault=where, symptom=symptom, reason=reason)
        return cls(rule=rule, scenario=where, symptom=symptom, reason=reason)


class Baseline(Struct, frozen=True, dict=True):
    path: str
    entries: tuple[Entry, ...] = ()

    def excuse(self, command: Command, where: str | None, finding: Finding) -> str | None:
        """The reason for which a finding in this scenario or kind of fault is accepted, if it is."""
        for entry in self._for(command, finding.rule, where):
            if entry.symptom is None or (entry.symptom == finding.symptom and self._knows_call(command, finding)):
                return entry.reason
        is_listed = bool(self._for(command, finding.rule, where))
        for rule, symptom in finding.follows:
            for entry in self._for(command, rule, where):
                if entry.symptom is None or (is_listed and main_part(entry.symptom) == symptom):
                    return entry.reason
        return None

    def _for(self, command: Command, rule: str, where: str | None) -> list[Entry]:
        entries = self._by_rule.get((command, rule), [])
        is_new = where is not None and where not in _NAMED_IN_VERSION_1[command]
        places = {where, _varied_from(where)} if entries and command == "sweep" else {where}
        return [each for each in entries if each.key[2] in places or (is_new and self._is_of_version_1(each))]

    def _is_of_version_1(self, entry: Entry) -> bool:
        """Such an entry also covers the scenarios and kinds of fault that came later, which it could not name."""
        command, _, where = entry.key
        return entry.symptom is None and where in _NAMED_IN_VERSION_1[command]

    def _knows_call(self, command: Command, finding: Finding) -> bool:
        """Under any kind of fault, since another sample may put this kind at another of those calls."""
        alike = (each for each in self._by_rule[command, finding.rule] if each.symptom == finding.symptom)
        calls = {call for entry in alike for call in entry.calls}
        return finding.call is None or not calls or finding.call in calls

    @cached_property
    def _by_rule(self) -> dict[tuple[Command, str], list[Entry]]:
        grouped: dict[tuple[Command, str], list[Entry]] = {}
        for entry in self.entries:
            grouped.setdefault(entry.key[:2], []).append(entry)
        return grouped


def _varied_from(kind: str | None) -> str | None:
    """An entry for a kind of fault also excuses that kind's variations, such as its other errnos."""
    from ..engine.kinds import BY_NAME

    return (BY_NAME[kind].like if kind in BY_NAME else None) or kind


class _File(Struct, kw_only=True, forbid_unknown_fields=True):
    version: Annotated[int, Meta(ge=1)]
    expected_failures: tuple[Entry, ...]


def read_baseline(path: str) -> Baseline:
    try:
        text = read_small_file(path).decode("utf-8-sig")
        document = json.loads(text, object_pairs_hook=_without_repeats)
        version = document.get("version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise ValueError(f"it has version {version}, and this release reads up to {VERSION}; upgrade")
        entries = msgspec.convert(document, _File).expected_failures
    except FileNotFoundError:
        raise SettingsError(f"the baseline {path} does not exist; --write-baseline makes one") from None
    except UnicodeDecodeError:
        raise SettingsError(f"the baseline {path} is not UTF-8 text; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise SettingsError(f"the baseline {path} is not valid JSON: {error}") from None
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SettingsError(f"cannot use the baseline {path}: {error}") from None
    migrated = (structs.replace(entry, rule=current_id(entry.rule)) for entry in entries)
    return Baseline(path, tuple({(entry.key, entry.symptom): entry for entry in migrated}.values()))


def baseline_to_update(path: str) -> Baseline:
    """What is at `path` already. Anything that is not a baseline is refused, so that it is never overwritten."""
    target = Path(path)
    if not target.parent.is_dir():
        raise SettingsError(f"cannot write the baseline {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise SettingsError(f"cannot write the baseline {path}: it is not a regular file")
    return read_baseline(path) if target.exists() and target.stat().st_size else Baseline(path)


def write_baseline(baseline: Baseline) -> None:
    """Sorted and indented, for small diffs. A file that was there keeps its mode; a new one is there to be shared."""
    ordered = sorted(
        baseline.entries, key=lambda entry: (entry.rule, entry.scenario or "", entry.fault or "", entry.symptom or "")
    )
    document = msgspec.to_builtins(_File(version=VERSION, expected_failures=tuple(ordered)))
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    target = Path(baseline.path).resolve()
    target.touch()
    mode = target.stat().st_mode
    replace_file(target, text.encode(errors="backslashreplace"))
    target.chmod(mode)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A bad merge can repeat a key, and taking the last would quietly drop entries."""
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise ValueError(f"the key {name!r} appears twice in one object")
        members[name] = value
    return members
