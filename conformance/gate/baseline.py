"""The file of known failures."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from corteza_ref.private_files import replace_file

from ..model.results import Command
from ..rules.catalogue import current_id
from ..small_files import read_small_file
from .errors import SettingsError

VERSION = 1

Words = Annotated[str, Meta(pattern=r"\S")]

# A command, a rule, and the scenario or kind of fault in which the rule fails (None for `check`).
Key = tuple[Command, str, str | None]


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Excuses a rule in one scenario of `run`, under one kind of fault of `sweep`, or, with neither, in `check`."""

    rule: Words
    scenario: Words | None = None
    fault: Words | None = None
    reason: Words

    def __post_init__(self) -> None:
        if self.scenario and self.fault:
            raise ValueError("An entry has a `scenario` or a `fault`, never both")

    @property
    def key(self) -> Key:
        return "run" if self.scenario else "sweep" if self.fault else "check", self.rule, self.scenario or self.fault

    @classmethod
    def at(cls, key: Key, reason: str) -> Entry:
        command, rule, where = key
        if command == "sweep":
            return cls(rule=rule, fault=where, reason=reason)
        return cls(rule=rule, scenario=where, reason=reason)


class Baseline(Struct, frozen=True):
    path: str
    entries: tuple[Entry, ...] = ()

    def reasons(self) -> dict[Key, str]:
        """An entry for a kind of fault also excuses that kind's variations, such as its other errnos."""
        own = {entry.key: entry.reason for entry in self.entries}
        swept = [entry for entry in self.entries if entry.fault]
        if not swept:
            return own
        from ..engine.kinds import KINDS

        varied = ((entry, kind) for entry in swept for kind in KINDS if kind.like == entry.fault)
        return {("sweep", entry.rule, kind.name): entry.reason for entry, kind in varied} | own


class _File(Struct, kw_only=True, forbid_unknown_fields=True):
    version: Annotated[int, Meta(ge=1)]
    expected_failures: tuple[Entry, ...]


def read_baseline(path: str) -> Baseline:
    try:
        text = read_small_file(path).decode("utf-8-sig")
        document = json.loads(text, object_pairs_hook=_without_repeats)
        version = document.get("version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise ValueError(f"it has version {version}, and this release reads version {VERSION}; upgrade")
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
    return Baseline(path, tuple({entry.key: entry for entry in migrated}.values()))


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
    ordered = sorted(baseline.entries, key=lambda entry: (entry.rule, entry.scenario or "", entry.fault or ""))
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
