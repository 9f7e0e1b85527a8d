"""Running a command under the kinds of fault that `sweep` names."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from ..evidence.observation import Notices
from ..faults.model import Fault, FileCall
from ..faults.subject import Subject
from ..faults.tiers import probe
from ..gate.grading import grade
from ..gate.redaction import redacted
from ..gate.selection import suggest
from ..reports.text import problem_lines
from ..sweep.clean import UnsweepableError, run_clean
from ..sweep.examine import sweep
from ..sweep.kinds import ABOUT, CLEAN, CRASH, KINDS
from ..sweep.options import Options
from ..sweep.points import Point, points_of
from ..sweep.program import DIRECTORY_VARIABLE, PLACEHOLDER, Program
from .verdicts import insist_on, settings_for

Words = Sequence[str | os.PathLike[str]]

_USUAL = Notices()


def run_under_fault(
    command: Words, fault: str, directory: str | Path, *, point: str | None = None, timeout: float = 60
) -> CompletedProcess[str]:
    """Run a command once in scratch space, to learn its calls, and then in `directory` with one fault.

    The fault strikes at `point`, such as `stream:write:3`; by default, at the first write to a stream that it suits.
    The directory replaces `{dir}`, and is in CORTEZA_AUDIT_DIR. It is an assertion error if the fault does not fire.
    """
    __tracebackhide__ = True
    names = [name for name in ABOUT if name != CLEAN]
    if fault not in names:
        raise ValueError(f"no fault is named {fault!r}{suggest(fault, names)} The names: {', '.join(names)}.")
    program = Program(command=_words(command))
    _require_seccomp()
    faults = _aim(fault, point, _clean_trace(program, timeout))

    root = Path(directory).resolve()
    words = [word.replace(PLACEHOLDER, str(root)) for word in program.command]
    with Subject(words, root, "seccomp", env=os.environ | {DIRECTORY_VARIABLE: str(root)}, faults=faults) as subject:
        stdout, stderr = subject.communicate(timeout=timeout)
        status = subject.wait()
        subject.wait_for_descendants(timeout)
    if not all(handle.fired for handle in subject.armed):
        raise AssertionError(f"The fault {fault} did not fire: the command never made the call that was to fail.")
    return CompletedProcess(words, status, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


def assert_survives(
    command: Words,
    *faults: str,
    point: str | None = None,
    ignore_stdout: bool = False,
    write_notice: str = _USUAL.write_failure,
    quota_notice: str = _USUAL.quota,
    notice_file: str | None = None,
) -> None:
    """Assert what `corteza-conformance sweep` would, for these kinds of fault or else for all. `*` is a wildcard."""
    __tracebackhide__ = True
    program = Program(command=_words(command), notices=Notices(write_notice, quota_notice), notice_file=notice_file)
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


def _clean_trace(program: Program, timeout: float) -> list[FileCall]:
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory(prefix="corteza-clean-") as scratch:
        try:
            return run_clean(program, Path(scratch), timeout).trace
        except UnsweepableError as error:
            raise AssertionError("\n".join(problem_lines(redacted(error.problem)))) from None


def _aim(name: str, wanted: str | None, trace: list[FileCall]) -> tuple[Fault, ...]:
    suited = {point.name: faults for point in points_of(trace) if (faults := _faults_at(name, point))}
    chosen = wanted or min(suited, key=lambda point: not point.startswith("stream:write:"), default=None)
    if chosen not in suited:
        choices = f"It suits {', '.join(list(suited)[:30])}." if suited else ABOUT[name]
        raise ValueError(f"the fault {name} cannot strike {wanted or 'any call'} of this command. {choices}")
    return suited[chosen]


def _faults_at(name: str, point: Point) -> tuple[Fault, ...]:
    if name == CRASH:
        call = point.mutation
        return (Fault(action="kill", places=(call.place,), operation=call.operation, occurrence=point.occurrence),)
    return next(kind for kind in KINDS if kind.name == name).faults_at(point)
