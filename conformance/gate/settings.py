"""What the user asked of the gate, from flags and from `pyproject.toml`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Struct

from corteza_ref.secret_options import read_secrets_file

from ..model.report import Format
from ..model.results import Case, Command, Finding, Level
from ..rules.catalogue import CATALOGUE
from ..small_files import read_small_file
from .baseline import Baseline, Key, baseline_to_update, read_baseline
from .redaction import hide_also
from .selection import Selection, SettingsError, required_by, suggest

SELECTORS = {"rule": "rules", "area": "areas", "profile": "profiles", "scenario": "scenarios"}

TOOL = "corteza-conformance"

_Path = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]
KEYS: dict[str, Any] = {
    "format": Format,
    "report-dir": _Path,
    "jobs": Annotated[int, msgspec.Meta(ge=1)],
    "fail-on": Literal["error", "warning"],
    "fail-fast": bool,
    "baseline": _Path,
    "require": tuple[str, ...],
    "rule": tuple[str, ...],
    "area": tuple[str, ...],
    "profile": tuple[str, ...],
    "scenario": tuple[str, ...],
    "allow-partial": bool,
    "secrets-file": _Path,
}


class Settings(Struct, frozen=True, kw_only=True):
    """Plain data, so that it can be sent to worker processes."""

    format: Format = "text"
    report_dir: str | None = None
    jobs: int | None = None  # None leaves the choice to the command
    fail_on: Literal["error", "warning"] = "error"
    fail_fast: bool = False
    baseline: Baseline | None = None
    write_baseline: bool = False  # bring `baseline` up to date before grading
    require: tuple[str, ...] = ()
    selection: Selection = Selection()
    allow_partial: bool = False

    @property
    def draws(self) -> bool:
        """Whether an HTML report is due. Nothing else shows timelines."""
        return self.format == "html" or self.report_dir is not None

    def rules(self, command: Command | None) -> set[str]:
        """The ids that a report lists: those selected, and those required."""
        return {rule.id for rule in self.selection.pick_rules(command)} | required_by(self.require, command)

    def fails_on(self, level: Level) -> bool:
        return level in ("error", self.fail_on)

    def excuse(self, command: Command, case: Case, finding: Finding) -> str | None:
        return self.baseline.excuse(command, place_of(command, case), finding) if self.baseline else None

    def blocks(self, command: Command, case: Case) -> set[str]:
        """The rules by which a case fails the gate."""
        serious = (each for each in case.findings if self.fails_on(each.level))
        return {each.rule for each in serious if self.excuse(command, case, each) is None} & self.rules(command)

    def stoppers(self, command: Command) -> frozenset[str]:
        """The rules of which any breach ends the work early. Empty without `--fail-fast`."""
        if not self.fail_fast:
            return frozenset()
        serious = {rule for rule in self.rules(command) if self.fails_on(CATALOGUE[rule].level_in(command))}
        return frozenset(serious - self.known_to_fail(command))

    def known_to_fail(self, command: Command) -> set[str]:
        return {entry.rule for entry in self.baseline.entries if entry.key[0] == command} if self.baseline else set()

    def stops_after(self, command: Command, case: Case) -> bool:
        """Whether `--fail-fast` makes this case the last."""
        return bool(self.fail_fast and case.findings and self.blocks(command, case))


def place_of(command: Command, case: Case) -> str | None:
    """What a baseline calls this case. Checked paths have no name there."""
    return None if command == "check" else case.name


def key_of(command: Command, rule: str, case: Case) -> Key:
    return command, rule, place_of(command, case)


def load_settings(command: Command | None, flags: Mapping[str, Any], start: Path) -> Settings:
    """Lay the flags that were given over the nearest `pyproject.toml`, and refuse at once what cannot work."""
    stored = read_project_settings(start, command)
    if secrets_file := stored.pop("secrets_file", None):
        try:
            hide_also(read_secrets_file(Path(secrets_file)))
        except ValueError as error:
            raise SettingsError(f"`secrets-file` names {secrets_file}: {error}") from None
    if any(name in flags for name in SELECTORS):
        # A selection typed by hand, such as a replay command, asks about that selection alone.
        stored = {name: value for name, value in stored.items() if name not in (*SELECTORS, "require")}
    values = {**stored, **flags}
    selection = Selection(**{field: tuple(values.pop(name, ())) for name, field in SELECTORS.items()})
    if command == "check" and selection.scenarios:
        raise SettingsError("`check` has no scenarios; select with --rule, --area or --profile")

    if "write_baseline" in values:
        if flags.get("fail_fast"):
            raise SettingsError("--write-baseline needs every failure, so it cannot go with --fail-fast")
        if flags.get("baseline", values["write_baseline"]) != values["write_baseline"]:
            raise SettingsError("--write-baseline reads and updates its own file; leave --baseline out")
        values |= {"baseline": baseline_to_update(values["write_baseline"]), "write_baseline": True, "fail_fast": False}
    elif "baseline" in values:
        values["baseline"] = read_baseline(values["baseline"])

    settings = Settings(selection=selection, **values)
    settings.rules(command)
    return settings


def read_project_settings(start: Path, command: Command | None) -> dict[str, Any]:
    """The nearest project's settings, by flag name, with the command's own table laid over the common one."""
    start = start.absolute()
    candidates = (folder / "pyproject.toml" for folder in (start, *start.parents))
    path = next((path for path in candidates if os.path.isfile(path)), None)
    if path is None:
        return {}
    common = _read_table(path)
    own = {name: _checked(common.pop(name, {}), f"tool.{TOOL}.{name}", path) for name in get_args(Command)}
    return _checked(common, f"tool.{TOOL}", path) | own.get(command, {})


def _read_table(path: Path) -> dict[str, Any]:
    try:
        text = read_small_file(path).decode("utf-8-sig")
        if "corteza" not in text.lower():
            return {}  # most projects have no table, and the parser is slow to import
        import tomllib

        tools = msgspec.convert(tomllib.loads(text).get("tool", {}), dict[str, Any])
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SettingsError(f"cannot read {path}: {error}") from None
    for name in tools:
        if name != TOOL and name.lower().replace("_", "-") == TOOL:
            raise SettingsError(f"{path}: the table [tool.{name}] must be spelled [tool.{TOOL}]")
    return _as_table(tools.get(TOOL, {}), f"tool.{TOOL}", path)


def _as_table(value: object, title: str, path: Path) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SettingsError(f"{path}: {title} must be a table, written [{title}]")
    return value


def _checked(table: object, title: str, path: Path) -> dict[str, Any]:
    values = {}
    for key, value in _as_table(table, title, path).items():
        if key not in KEYS:
            raise SettingsError(f"{path}: [{title}] has no setting {key!r}{suggest(key, KEYS)}")
        try:
            checked = msgspec.convert(value, KEYS[key])
        except msgspec.ValidationError as error:
            raise SettingsError(f"{path}: `{key}` in [{title}]: {error}") from None
        values[key.replace("-", "_")] = os.path.relpath(path.parent / checked) if KEYS[key] is _Path else checked
    return values
