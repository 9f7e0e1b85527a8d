"""Writers that misread their host's configuration."""

from __future__ import annotations

import dataclasses
from typing import Any

from corteza_ref.audit import settings, writer
from corteza_ref.audit.settings import AuditConfig

from ..patching import Unswept, mutant, replace, wrap, wraps

_UNSWEPT = Unswept("The workload has no configuration.")


@mutant("settings.root", "settings.roots", _UNSWEPT)
def journal_root_ignored() -> None:
    """Streams go to the user's data directory even when there is a journal."""
    wrap(writer, "resolve_root", lambda original, directory, journal_directory: original(directory, None))


@mutant("settings.switches", "settings.roots", _UNSWEPT)
def audit_off_with_journal() -> None:
    """Switching the journal off switches accounting off too."""

    @wraps(AuditConfig, "parse")
    def parse(original: Any, config: Any) -> Any:
        parsed = original(config)
        return dataclasses.replace(parsed, enabled=parsed.enabled and parsed.journal_enabled)


@mutant("settings.switches", "settings.audit-off", _UNSWEPT)
def reserves_while_disabled() -> None:
    """A writer that is switched off still reserves a stream."""
    replace(writer.Writer, "_prepare", lambda self: self.stream.prepare())


@mutant("settings.limits", "settings.limits", _UNSWEPT)
def bad_limit_is_zero() -> None:
    """A limit that is negative or no number becomes zero."""
    wrap(settings, "_usable_limit", lambda original, value, default: original(value, 0))
