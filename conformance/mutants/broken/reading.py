"""Readers that miscount, show too much, or mend what they read."""

from __future__ import annotations

from dataclasses import replace as replace_fields
from pathlib import Path
from typing import Any

import corteza_ref

from ..patching import Unswept, mutant, skip, wrap, wraps

_UNSWEPT = Unswept("The workload reads nothing.")


@mutant("reader.lines", "reader.lines", _UNSWEPT)
def lines_end_at_separators() -> None:
    """U+2028 ends a line, as it does for `str.splitlines`."""
    from corteza_ref.format import lines

    @wraps(lines, "_blocks")
    def blocks(original: Any, file: Any) -> Any:
        return ((block.replace("\u2028".encode(), b"\n"), ended) for block, ended in original(file))


@mutant("reader.damage", "reader.damage", _UNSWEPT)
def any_bad_tail_is_torn() -> None:
    """A malformed last line is called torn even when it has its LF."""
    from corteza_ref.reading import streams

    @wraps(streams, "view_lines")
    def view_lines(original: Any, batches: Any, *rest: Any) -> Any:
        return original((batch._replace(terminated=False) for batch in batches), *rest)


@mutant("reader.errors", "reader.errors", _UNSWEPT)
def missing_stream_is_empty() -> None:
    """A stream that is not there reads as an empty one, as in Corteza 0.8.1."""

    @wraps(corteza_ref, "audit_read")
    def read(original: Any, path: str, **options: Any) -> Any:
        return original(path, **options) if Path(path).exists() else corteza_ref.AuditRead()


@mutant("reader.errors", "reader.errors", _UNSWEPT)
def payload_read_unverified() -> None:
    """A payload is returned without a look at its hash."""
    from corteza_ref.reading import payloads

    skip(payloads, "_require_hash")


@mutant("reader.secrets", "reader.secrets", _UNSWEPT)
def secrets_ignored() -> None:
    """Only the patterns redact, and the supplied secrets do not."""
    from corteza_ref.format.redaction import Redactor

    wrap(Redactor, "__init__", lambda original, redactor, secrets=(): original(redactor))


@mutant("reader.no-rewrite", "reader.damage", _UNSWEPT)
def reader_mends_tail() -> None:
    """After reading a torn stream, the reader ends its last line."""

    @wraps(corteza_ref, "audit_read")
    def read(original: Any, path: str, **options: Any) -> Any:
        result = original(path, **options)
        if result.torn_tail:
            Path(path).write_bytes(Path(path).read_bytes() + b"\n")
        return result


@mutant("reader.lines", "reader.lines", _UNSWEPT)
def line_taken_for_a_path() -> None:
    """A line that is the path of a file is replaced by the records in that file, as in Corteza 0.8.1."""

    @wraps(corteza_ref, "audit_read")
    def read(original: Any, path: str, **options: Any) -> Any:
        result = original(path, **options)
        named = [line for line in Path(path).read_bytes().splitlines() if line.startswith(b"/")]
        return replace_fields(result, records=result.records + original(named[0].decode()).records) if named else result
