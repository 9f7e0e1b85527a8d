"""Where records go, and how much is captured."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from ..interrupts import ignoring

DIRECTORY_VARIABLE = "CORTEZA_AUDIT_DIR"


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Capture limits in bytes. None or infinity is unlimited; a negative or non-numeric value means the default."""

    result_bytes: int | None = 16 * 2**20
    turn_bytes: int | None = 256 * 2**20
    quota_bytes: int | None = 2 * 2**30

    def __post_init__(self) -> None:
        for limit in fields(self):
            object.__setattr__(self, limit.name, _usable_limit(getattr(self, limit.name), limit.default))


def _usable_limit(value: object, default: object) -> object:
    if value is None or value == math.inf:
        return None
    if isinstance(value, int | float) and not isinstance(value, bool) and value >= 0:
        return int(value)
    return default


@dataclass(frozen=True)
class AuditConfig:
    """The audit keys of a host's configuration."""

    directory: str | Path | None
    enabled: bool
    journal_enabled: bool
    limits: Limits

    @classmethod
    def parse(cls, config: Mapping[str, Any]) -> Self:
        audit = _section(config.get("audit"), "audit")
        limits = _section(audit.get("limits"), "audit.limits")
        directory = audit.get("dir")
        if not isinstance(directory, str | Path | None):
            raise ValueError(f"audit.dir must be a path, not {directory!r}")
        names = [limit.name for limit in fields(Limits)]
        if unknown := [name for name in limits if name not in names]:
            raise ValueError(f"audit.limits has no setting {unknown[0]!r}: it takes {', '.join(names)}")
        return cls(
            directory=directory,
            enabled=_switch(audit.get("enabled"), "audit.enabled"),
            journal_enabled=_switch(config.get("journal_enabled"), "journal_enabled"),
            limits=Limits(**{name: value for name, value in limits.items() if value is not None}),
        )


def _section(value: object, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping | None):
        raise ValueError(f"{name} must be a mapping, not {value!r}")
    return value or {}


def _switch(value: object, name: str) -> bool:
    # Whoever wrote "false" in quotes wants recording off, so a guess either way could be a leak or a loss.
    if not isinstance(value, bool | None):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return value is not False


def resolve_root(directory: str | Path | None, journal_directory: Path | None) -> Path:
    chosen = directory or os.environ.get(DIRECTORY_VARIABLE) or (journal_directory or data_directory()) / "audit"
    path = os.path.expanduser(chosen)
    with ignoring(OSError):  # the lenient form absorbs every OSError, a host's deadline too
        return Path(os.path.realpath(path, strict=True))
    return Path(os.path.realpath(path))


def data_directory() -> Path:
    from platformdirs import user_data_path

    return user_data_path("corteza", appauthor=False)
