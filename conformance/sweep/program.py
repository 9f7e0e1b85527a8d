"""Running the program once, in a fresh audit directory, and noting all that it does."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from corteza_ref.format.lines import open_regular

from ..evidence.observation import Notices, Observation, ProgramResult
from ..evidence.snapshot import Snapshot, as_evidence, take_snapshot
from ..faults.model import Fault, FaultError, FileCall
from ..faults.subject import Subject
from .crashes import Camera

PLACEHOLDER = "{dir}"
DIRECTORY_VARIABLE = "CORTEZA_AUDIT_DIR"

_LAST_LINES = 6
_USUAL_UMASK = 0o022  # a stricter one would hide a writer that leaves its modes to the umask


class Program(Struct, frozen=True, kw_only=True):
    command: tuple[str, ...]
    notices: Notices = Notices()
    notice_file: str | None = None

    @property
    def shares_a_notice_file(self) -> bool:
        return self.notice_file is not None and PLACEHOLDER not in self.notice_file


class Run(Struct, kw_only=True):
    observation: Observation
    snapshots: dict[int, Snapshot]  # the observation's states, by the index of the call that each precedes
    status: int | None  # None if it had to be stopped
    stdout: bytes
    stderr: str
    fired: bool
    unexplained: list[str]
    seconds: float

    @property
    def trace(self) -> list[FileCall]:
        return self.observation.trace or []

    @property
    def last_words(self) -> list[str]:
        return self.stderr.strip().splitlines()[-_LAST_LINES:]


def run_program(
    program: Program,
    scratch: Path,
    *,
    timeout: float,
    faults: Sequence[Fault] = (),
    snapshot_before: Callable[[int, FileCall], bool] = lambda index, mutation: False,
    patience: int | None = None,
) -> Run:
    """A lasting fault lifts after `patience` failed calls, so that a writer that retries until it succeeds can end."""
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        root = Path(folder, "audit").resolve()
        root.mkdir(0o700)
        before = take_snapshot(root)
        camera = Camera(root, snapshot_before)
        log = _NoticeFile(program.notice_file, root)

        def on_mutation(mutation: FileCall) -> None:
            camera(mutation)
            if patience is not None and any(handle.failures >= patience for handle in subject.armed):
                subject.lift()

        command = [word.replace(PLACEHOLDER, str(root)) for word in program.command]
        env = os.environ | {DIRECTORY_VARIABLE: str(root)}
        subject = Subject(command, root, "seccomp", env=env, umask=_USUAL_UMASK, faults=faults, on_mutation=on_mutation)
        started = time.monotonic()
        with subject:
            status, stdout, raw_stderr = _finish(subject, started + timeout)
            seconds = time.monotonic() - started
            fired = [handle for handle in subject.armed if handle.fired]
            lifted = not any(handle.active for handle in fired)

        stderr = raw_stderr.decode(errors="replace")
        observation = Observation(
            before=before,
            after=take_snapshot(root),
            states=list(camera.states.values()),
            trace=subject.trace,
            faulted=subject.faulted,
            killed=status is None,
            lifted=lifted,
            stderr=log.news() if program.notice_file else stderr,
            notices=program.notices,
            program=ProgramResult(
                status=status,
                stdout=stdout.replace(os.fsencode(root.parent), b"{scratch}"),
                stderr=stderr,
                seconds=seconds,
            ),
        )
        return Run(
            observation=observation,
            snapshots=camera.states,
            status=status,
            stdout=stdout.replace(os.fsencode(root.parent), b"{scratch}"),
            stderr=stderr,
            fired=bool(fired),
            unexplained=list(subject.unexplained()),
            seconds=seconds,
        )


def evidence_of(run: Run, state: Snapshot | None = None) -> dict[str, bytes]:
    """The directory, by default as the run left it, with the program's output and the calls that it made."""
    files = as_evidence(run.observation.after if state is None else state)
    trace = "".join(f"{_traced(call)}\n" for call in run.trace)
    return files | {"stdout.txt": run.stdout, "stderr.txt": run.stderr.encode(), "trace.txt": os.fsencode(trace)}


def _traced(call: FileCall) -> str:
    size = f" {len(call.data)} bytes" if call.operation == "write" else ""
    cut = "" if call.written is None else f" after {call.written} bytes"
    return f"{call.pid} {call.operation} {call.path}{size}" + (f"  <- {call.injected}{cut}" if call.injected else "")


def _finish(subject: Subject, deadline: float) -> tuple[int | None, bytes, bytes]:
    """Wait for the command and for all that it started: a background process may have a stream of its own."""
    try:
        stdout, stderr = subject.communicate(timeout=deadline - time.monotonic())
    except subprocess.TimeoutExpired as expired:
        return None, expired.stdout or b"", expired.stderr or b""
    ended = subject.wait_for_descendants(deadline - time.monotonic())
    return subject.returncode if ended else None, stdout, stderr


class _NoticeFile:
    """What one run adds to the file that the program logs to. The file itself is the user's, and is only read."""

    def __init__(self, template: str | None, root: Path) -> None:
        self._path = Path(template.replace(PLACEHOLDER, str(root))) if template else None
        self._content, self._changed = self._read()

    def news(self) -> str:
        content, changed = self._read()
        rewritten = content == self._content and changed != self._changed
        return (content if rewritten else content.removeprefix(self._content)).decode("utf-8-sig", "replace")

    def _read(self) -> tuple[bytes, int]:
        if self._path is None or not self._path.exists():
            return b"", 0
        try:
            with open_regular(self._path, follow_symlinks=True) as file:
                return file.read(), os.fstat(file.fileno()).st_mtime_ns
        except OSError as error:
            raise FaultError(f"cannot read the notice file {self._path}: {error.strerror}") from None
