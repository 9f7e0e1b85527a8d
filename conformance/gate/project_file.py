"""The `[tool.corteza-conformance]` table of `pyproject.toml`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from ..model.report import Format
from ..model.results import Command
from ..small_files import read_small_file
from .errors import SettingsError
from .selection import suggest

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
