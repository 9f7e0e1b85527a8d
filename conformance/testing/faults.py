"""Running a command under the kinds of fault that `sweep` names."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess, TimeoutExpired

import pytest

from ..drivers.program import Program, ProgramDriver, UnsweepableError, result_of, run_program
from ..engine.kinds import ABOUT, BY_NAME, Kind
from ..engine.points import points_of
from ..evidence.observation import Notices
from ..faults.model import Fault, FileCall
from ..faults.tiers import probe
from ..gate.grading import grade
from ..gate.redaction import redacted
from ..gate.selection import suggest
from ..provider.script import Script, named_tool
from ..reports.text import problem_lines
from ..sweep import Options, sweep
from .verdicts import insist_on, settings_for

Words = Sequence[str | os.PathLike[str]]

_USUAL = Notices()


def run_under_fault(
    command: Words, fault: str, directory: str | Path, *, point: str | None = None, timeout: float = 60
) -> CompletedProcess[str]:
    """Run a command once in scratch space, to learn its calls, and then in `directory` with one fault.

    The fault strikes at `point`, such as `stream:write:request_end:2` or `stream:write:3`; by default, at the first
    write to a stream that it suits. The directory replaces `{dir}`, and is in CORTEZA_AUDIT_DIR. It is an
    assertion error if the fault does not fire.
    """
    __tracebackhide__ = True
    if fault not in BY_NAME:
        raise ValueError(f"no fault is named {fault!r}{suggest(fault, BY_NAME)} The names: {', '.join(BY_NAME)}.")
    program = Program(command=_words(command))
    _require_seccomp()
    faults = _aim(BY_NAME[fault], point, _clean_calls(program, timeout))

    root = Path(directory).resolve()
    recording = run_program(program, root, timeout, faults)
    result, words = result_of(recording), program.command_for(root)
    if result.status is None:
        raise TimeoutExpired(words, timeout, result.stdout, result.stderr.encode())
    if recording.unfired:
        raise AssertionError(f"The fault {fault} did not fire: the command never made the call that was to fail.")
    return CompletedProcess(words, result.status, result.stdout.decode(errors="replace"), result.stderr)


def assert_survives(
    command: Words,
    *faults: str,
    point: str | None = None,
    ignore_stdout: bool = False,
    write_notice: str = _USUAL.write_failure,
    quota_notice: str = _USUAL.quota,
    notice_file: str | None = None,
    tools: Sequence[str] = (),
    stdin: bytes = b"",
) -> None:
    """Assert what `corteza-conformance sweep` would, for these kinds of fault or else for all. `*` is a wildcard."""
    __tracebackhide__ = True
    program = Program(
        command=_words(command),
        notices=Notices(write_notice, quota_notice),
        notice_file=notice_file,
        stdin=stdin,
        script=Script(tools=tuple(map(named_tool, tools))),
    )
    settings = settings_for("sweep", ".", jobs=1, **{"scenario": faults} if faults else {})
    _require_seccomp()
    examination = sweep(program, Options(point=point, ignore_stdout=ignore_stdout), settings)
    insist_on(grade(examination, settings, known_keys=ABOUT, audit_baseline=False))
    if untried := [
        f"{case.name} ({case.skipped})" for case in examination.cases if case.skipped and case.name in faults
    ]:
        raise AssertionError(f"Asked for, but not tried: {', '.join(untried)}.")


def _words(command: Words) -> tuple[str, ...]:
    if isinstance(command, str):
        raise TypeError("give the command as a list of words, since no shell runs it")
    return tuple(os.fspath(word) for word in command)


def _require_seccomp() -> None:
    __tracebackhide__ = True
    status = probe()[0]
    if status.available:
        return
    why = f"Named faults need the seccomp tier, which is not available: {status.reason}."
    if settings_for("sweep", ".").allow_partial:
        pytest.skip(why)
    raise AssertionError(f"{why} To skip such tests, set `allow-partial = true` in [tool.corteza-conformance].")


def _clean_calls(program: Program, timeout: float) -> list[FileCall]:
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory(prefix="corteza-clean-") as scratch:
        try:
            return ProgramDriver(program, Path(scratch), timeout).run_clean(lambda index, call: False).faultable
        except UnsweepableError as error:
            raise AssertionError("\n".join(problem_lines(redacted(error.problem)))) from None


def _aim(kind: Kind, wanted: str | None, trace: list[FileCall]) -> tuple[Fault, ...]:
    suited = [point for point in points_of(trace) if kind.faults_at(point)]
    named = (point for point in suited if wanted is None or wanted in point.names)
    chosen = min(named, key=lambda point: not point.name.startswith("stream:write:"), default=None)
    if chosen is None:
        choices = f"It suits {', '.join(point.names[-1] for point in suited[:30])}." if suited else kind.about
        raise ValueError(f"the fault {kind.name} cannot strike {wanted or 'any call'} of this command. {choices}")
    return kind.faults_at(chosen)
