"""Runs an unmodified program, each time in a fresh audit directory, and notes all that it does."""

from __future__ import annotations

import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path, PurePosixPath

from msgspec import Struct, json, structs

from corteza_ref.format.lines import open_regular

from ..engine.driver import Recording
from ..engine.points import is_stream_write
from ..engine.snapshots import CallFilter, SnapshotRecorder
from ..evidence.observation import Notices, Observation, ProgramResult
from ..evidence.snapshot import Snapshot, restore_snapshot
from ..evidence.streams import parsed_streams
from ..faults.model import WATCHABLE, Fault, FaultError, FileCall, Operation
from ..faults.places import place_of
from ..faults.subject import Subject
from ..model.results import Problem
from ..provider import Provider, Script
from ..provider.environment import HOST, variables_for
from ..rules.host import PATIENCE_SECONDS
from ..wording import ending
from . import clock_since, zone_variables
from .host_costs import DescriptorCount, Retries, longest_wait, never_closed

PLACEHOLDER = "{dir}"
PROVIDER_PLACEHOLDER = "{provider}"
_PORT_PLACEHOLDER = "{port}"
DIRECTORY_VARIABLE = "CORTEZA_AUDIT_DIR"

_CLEAN_TIMEOUT = 300.0
_LEAST_TIMEOUT = 10.0
_SLOWDOWN_ALLOWED = 10
_USUAL_UMASK = 0o022  # a stricter one would hide a writer that leaves its modes to the umask


class Program(Struct, frozen=True, kw_only=True):
    command: tuple[str, ...]
    notices: Notices = Notices()
    notice_file: str | None = None
    stdin: bytes = b""
    script: Script | None = Script()  # for the provider; with None, the suite plays none
    flags: tuple[str, ...] = ()  # those that gave `stdin` and `script`, for a command that repeats a run

    @property
    def shares_a_notice_file(self) -> bool:
        return self.notice_file is not None and PLACEHOLDER not in self.notice_file

    def command_for(self, root: Path, addresses: Mapping[str, str] = {}) -> list[str]:
        values = {PLACEHOLDER: str(root), **addresses}
        return [re.sub(r"\{\w+\}", lambda found: values.get(found[0], found[0]), word) for word in self.command]


class UnsweepableError(Exception):
    def __init__(self, code: str, message: str, hint: str, detail: str = "") -> None:
        self.problem = Problem(code, message, hint, detail)


class Pace(Struct, frozen=True):
    """How a clean run goes, which tells a writer that holds its host up from a host that is slow."""

    seconds: float = 0.0
    recording_seconds: float = 0.0  # from its first traced call to its end
    writes: int = 0


class ProgramDriver:
    """Its directories are made in `scratch`. With no `timeout`, that of a faulted run follows from the clean runs."""

    def __init__(self, program: Program, scratch: Path, timeout: float | None = None) -> None:
        self.program = program
        self._scratch = scratch
        self._timeout = timeout
        self._pace: Pace | None = None

    def run_clean(self, snapshot_before: CallFilter | None = None) -> Recording:
        """A run that succeeds and writes a stream in sight of the trace, or else UnsweepableError.

        Plans are made from the run that has snapshots, so its reads and closes are watched too.
        """
        timeout = self._timeout or _CLEAN_TIMEOUT
        recording = self._run(timeout, (), snapshot_before, {}, WATCHABLE if snapshot_before else ())
        _require_success(result_of(recording), timeout, recording.notes)
        _require_streams(recording)
        clock, trace = recording.observations[0].clock, recording.trace
        assert clock
        writes = sum(call.operation == "write" for call in trace)
        self._pace = self._pace or Pace(result_of(recording).seconds, clock.ended - trace[0].time, writes)
        return recording

    def run_faulted(self, faults: Sequence[Fault], snapshot_before: CallFilter | None = None) -> Recording:
        return self._run_twice_if_slow(faults, snapshot_before, {})

    def restart(self, leftovers: Snapshot) -> Recording:
        """The host's own files are left out: how it recovers those is no matter for its audit writer."""
        records = [path for path in leftovers if place_of(path) != "other"]
        kept = {*records, *(str(folder) for path in records for folder in PurePosixPath(path).parents)}
        return self._run_twice_if_slow((), None, {path: entry for path, entry in leftovers.items() if path in kept})

    def _run_twice_if_slow(self, faults: Sequence[Fault], wanted: CallFilter | None, leftovers: Snapshot) -> Recording:
        """A busy machine is no hang and no stall, and nor is a writer that spends a while on each record."""
        pace = self._pace or Pace()
        timeout = self._timeout or _LEAST_TIMEOUT + _SLOWDOWN_ALLOWED * pace.seconds
        lasts = any(fault.attempts is None and fault.action in ("error", "tear") for fault in faults)
        watch: tuple[Operation, ...] = ("close",) if lasts else ()  # many failures show a descriptor that each leaks
        recording = self._run(timeout, faults, wanted, leftovers, watch)
        result, seen = result_of(recording), recording.observations[0]
        may_wait = bool(faults) and all(fault.answer for fault in faults)  # a long back-off is no finding
        if result.status is None and not (result.kept_retrying or may_wait):
            still_trying = lasts and (seen.longest_wait or 0) < timeout / 2
            extra = PATIENCE_SECONDS * pace.writes * still_trying
            return self._run(2 * timeout + extra, faults, wanted, leftovers, watch)
        if result.status is not None and (seen.longest_wait or 0) > PATIENCE_SECONDS:
            return self._run(timeout, faults, wanted, leftovers, watch)
        return recording

    def _run(
        self,
        timeout: float,
        faults: Sequence[Fault],
        wanted: CallFilter | None,
        leftovers: Snapshot,
        watch: Collection[Operation],
    ) -> Recording:
        scratch = self._scratch if self._scratch.is_dir() else None  # another machine does not have it
        with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
            root = Path(folder, "audit").resolve()
            root.mkdir(0o700)
            restore_snapshot(leftovers, root)
            recording = run_program(self.program, root, timeout, faults, wanted, watch=watch, pace=self._pace)
        result = result_of(recording)
        stdout = result.stdout.replace(os.fsencode(root.parent), b"{scratch}")  # so that runs can be compared
        recording.observations[0].program = structs.replace(result, stdout=stdout)
        return recording


def run_program(
    program: Program,
    root: Path,
    timeout: float,
    faults: Sequence[Fault] = (),
    snapshot_before: CallFilter | None = None,
    *,
    watch: Collection[Operation] = (),
    pace: Pace | None = None,
) -> Recording:
    """Given the `pace` of a clean run, it measures stalls, and stops a writer that retries without end."""
    answers, others = [each for each in faults if each.answer], [each for each in faults if not each.answer]
    with nullcontext() if program.script is None else Provider(program.script, answers, root) as provider:
        env, addresses = os.environ | zone_variables() | {DIRECTORY_VARIABLE: str(root)}, {}
        if provider:
            env |= variables_for(provider.url, env)
            addresses[PROVIDER_PLACEHOLDER] = provider.url
        if any(_PORT_PLACEHOLDER in word for word in program.command):
            addresses[_PORT_PLACEHOLDER] = str(_free_port())
        recording = _observe(program, root, env, addresses, timeout, others, snapshot_before, watch, pace)
    if provider:
        recording.observations[0].served = calls = provider.calls
        recording.notes = provider.notes
        for fault in answers:
            (recording.fired if fault.occurrence <= len(calls) else recording.unfired).append(fault)
        if calls:
            recording.logs["provider.jsonl"] = json.Encoder().encode_lines(calls)
    return recording


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _without_addresses(stdout: bytes, addresses: Mapping[str, str]) -> bytes:
    """Each run has its own, and runs are compared."""
    for placeholder, value in addresses.items():
        stdout = re.sub(rb"\b%s\b" % re.escape(value.encode()), placeholder.encode(), stdout)
    return stdout


def _observe(
    program: Program,
    root: Path,
    env: Mapping[str, str],
    addresses: Mapping[str, str],
    timeout: float,
    faults: Sequence[Fault],
    snapshot_before: CallFilter | None,
    watch: Collection[Operation],
    pace: Pace | None,
) -> Recording:
    recorder = SnapshotRecorder(root, snapshot_before)
    before = recorder.take()
    log = _NoticeFile(program.notice_file, root)
    slack = 2 * pace.recording_seconds if pace else 0.0
    retries = Retries(slack, pace.writes) if pace else None
    kept_retrying = False
    descriptors = DescriptorCount()

    def on_call(call: FileCall) -> None:
        nonlocal kept_retrying
        recorder.on_call(call)
        if "close" in watch:
            descriptors.count_before(call, subject)
        if retries and (trace := subject.trace) and retries.are_endless(trace[-1]):
            kept_retrying = True
            subject.kill()

    command = program.command_for(root, addresses)
    subject = Subject(
        command, root, "seccomp", env=env, umask=_USUAL_UMASK, faults=faults, watch=watch, on_mutation=on_call
    )
    began, started = time.time(), time.monotonic()
    with subject:
        status, stdout, raw_stderr = _finish(subject, program.stdin, started + timeout)
        seconds = time.monotonic() - started
        clock = clock_since(began)
        lifted = not any(handle.places and handle.active for handle in subject.armed)

    stderr = raw_stderr.decode(errors="replace")
    status = None if kept_retrying else status
    calls = [call for call in subject.all_calls or () if call.place != "stderr"]
    wait = longest_wait(subject.trace or (), clock.ended) if pace else None
    observation = Observation(
        before=before,
        after=recorder.take_final(),
        states=recorder.states,
        trace=subject.trace,
        faulted=subject.faulted,
        killed=status != 0,  # a program that failed has one thing wrong with it, and what it left unwritten is no other
        lifted=lifted,
        stderr=log.news() if program.notice_file else stderr,
        notices=program.notices,
        clock=clock,
        occupied={each.occupied for each in subject.armed if each.occupied and each.fault.at_first_sight},
        refused_stderr=b"".join(subject.refused_stderr).decode(errors="replace"),
        descriptors=descriptors.kept(calls) if status == 0 else None,
        never_closed=never_closed(calls) if "close" in watch and status == 0 else None,
        longest_wait=None if wait is None else max(wait - slack, 0),
        program=ProgramResult(
            status=status,
            stdout=_without_addresses(stdout, addresses),
            stderr=stderr,
            seconds=seconds,
            kept_retrying=kept_retrying,
        ),
    )
    return Recording(
        observations=[observation],
        snapshots=recorder.before_calls,
        all_calls=calls,
        fired=[handle.fault for handle in subject.armed if handle.fired],
        unfired=[handle.fault for handle in subject.armed if not handle.fired],
        unexplained=subject.unexplained(),
        logs={"stdout.txt": stdout, "stderr.txt": stderr.encode()},
    )


def result_of(recording: Recording) -> ProgramResult:
    result = recording.observations[0].program
    assert result
    return result


def _require_success(result: ProgramResult, timeout: float, notes: list[str]) -> None:
    stderr = "\n".join(result.last_stderr_lines)
    if result.status is None:
        message = f"With no fault injected, the program or a process that it started ran for over {timeout:g} seconds."
        hint = "Give it a task that ends by itself, leaving nothing running, or raise --timeout."
        raise UnsweepableError("clean-run-hung", message, hint, stderr)
    if result.status:
        message = f"With no fault injected, the program {ending(result.status)}."
        hint = "It must succeed each time that it is run, from the current directory, with any input from --stdin."
        raise UnsweepableError("clean-run-failed", " ".join([message, *notes]), hint, stderr)


def _require_streams(run: Recording) -> None:
    written = {path for path, entry in run.final.items() if entry.content and place_of(path) == "stream"}
    if any(map(is_stream_write, run.trace)):
        if foreign := sorted(written - parsed_streams(run.final).keys()):
            message = f"{foreign[0]} is named like a stream but holds no audit records, so faults would reach it too."
            hint = (
                "Keep transcripts and other logs out of the audit directory. A record has a `type` and a `stream_id`."
            )
            raise UnsweepableError("not-a-stream", message, hint)
        return
    if written:
        message = "A stream was written, but not by calls that can be observed, so no fault can reach it."
        hint = "The writer must descend from the command, not from a daemon as with `docker run`, and not use mmap."
        raise UnsweepableError("not-observable", message, hint)
    message = "The program wrote no stream in the audit directory."
    hint = f"Put {PLACEHOLDER} in the command where it takes that directory, or have it read {DIRECTORY_VARIABLE}."
    raise UnsweepableError("nothing-written", message, hint, "\n".join(result_of(run).last_stderr_lines))


def _finish(subject: Subject, stdin: bytes, deadline: float) -> tuple[int | None, bytes, bytes]:
    """Wait for the command and for all that it started: a background process may have a stream of its own."""
    try:
        stdout, stderr = subject.communicate(stdin, timeout=deadline - time.monotonic())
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
