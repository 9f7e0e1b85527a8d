"""A session's transcript and trace: JSON lines for people and tools, private like the audit records."""

import fcntl
import os
from collections.abc import Mapping
from pathlib import Path

from .. import private_files
from ..audit.derived import derived_usage
from ..audit.encoding import JsonObject, plain_object, to_json
from ..audit.lineage import TurnResult
from ..audit.runtime import Runtime

TRANSCRIPT_VERSION = 2
TRACE_VERSION = 1


class Transcript:
    """Opening a path that holds a transcript continues it."""

    def __init__(self, path: str | Path, session_id: str, *, cwd: str | None = None, runtime: Runtime | None = None):
        self.path = Path(path).absolute()
        self._runtime = runtime or Runtime()
        self._header = {
            "type": "session",
            "version": TRANSCRIPT_VERSION,
            "id": session_id,
            "timestamp": self._runtime.timestamp(),
            "cwd": cwd or os.getcwd(),
        }

    def user(self, text: str) -> None:
        _append_line(self.path, _message("user", text), self._header)

    def assistant(self, text: str, *, provider: str, model: str, turn: TurnResult | None = None) -> None:
        message = {
            **_message("assistant", text),
            "stopReason": "stop",  # this and `api` are constants of the envelope, whatever the provider said
            "api": "openai-responses",
            "provider": provider,
            "model": model,
            **derived_usage([turn] if turn else []),
            "usage_format": "llm.api",
            "timestamp": self._runtime.now_ns() // 1000 / 1000,
        }
        _append_line(self.path, message, self._header)


class Trace:
    """Free-form diagnostic entries, one a line."""

    def __init__(self, path: str | Path, *, runtime: Runtime | None = None) -> None:
        self.path = Path(path).absolute()
        self._runtime = runtime or Runtime()

    def add(self, entry: Mapping[str, object]) -> None:
        line = {"version": TRACE_VERSION, "timestamp": self._runtime.timestamp(), "entry": plain_object(entry)}
        _append_line(self.path, line)


def _message(role: str, text: str) -> JsonObject:
    return {"role": role, "content": [{"type": "text", "text": text}]}


def _append_line(path: Path, line: JsonObject, header: JsonObject | None = None) -> None:
    """Add a whole line, or raise and leave the file as it was."""
    descriptor = _open(path)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        size = os.fstat(descriptor).st_size
        if size == 0:
            lead = to_json(header) + b"\n" if header else b""
        else:
            lead = b"" if os.pread(descriptor, 1, size - 1) == b"\n" else b"\n"  # a crash can leave half a line
        try:
            private_files.write_all(descriptor, lead + to_json(line) + b"\n")
        except OSError:
            os.ftruncate(descriptor, size)
            raise
    finally:
        os.close(descriptor)


def _open(path: Path) -> int:
    flags = os.O_RDWR | os.O_APPEND
    private_files.ensure_directory(path.parent)
    try:
        return private_files.create_file(path, flags)
    except FileExistsError:
        return private_files.open_file(path, flags)
