"""`corteza-conformance smoke`."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec import structs

from corteza_ref.terminal import printable

from ..adapter import protocol
from ..drivers.adapter_process import AdapterConfig
from ..faults.model import FaultError, Tier
from ..faults.subject import Subject
from ..gate.grading import grade
from ..gate.redaction import redacted
from ..gate.selection import Selection
from ..gate.settings import Settings
from ..model.report import Report
from ..model.results import Examination
from ..reports.text import finding_lines, problem_lines
from ..run.runner import ScenarioRunner
from ..run.suite import examine
from ..scenarios.steps import open_writer, scenario, whole_turn
from ..wording import count, some
from .adapter_options import adapter_options
from .options import hiding_secrets
from .output import emit

_SHOWN_FINDINGS = 3

ONE_TURN = scenario("smoke", "One turn with one request.", open_writer(), whole_turn("t1"))

_TIER: Tier = "paths"  # no fault is injected, and this one works everywhere
_LONGEST_TIMED_START = 5.0
_THROWN_HINT = "No fault was in force, so look at the adapter first: this command must call your writer."


@click.command("smoke", context_settings={"default_map": {"step_timeout": 5.0}})
@adapter_options
@hiding_secrets
def command(config: AdapterConfig) -> None:
    """Try an adapter's handshake and one turn, with no faults.

    It names the usual mistakes: no flush, no newline, noise on stdout, an early exit and a wrong id. Unless you set
    --start-timeout, an adapter that starts quickly is given up on sooner. With no ADAPTER, the reference's is tried.

    Exit status: 0 all is well, 1 the turn broke a rule, 2 the adapter broke the protocol.

    \b
    Example:
      corteza-conformance smoke -- node adapter.js
    """
    context = click.get_current_context()
    if context.get_parameter_source("start_timeout") is ParameterSource.DEFAULT and not context.params["pause"]:
        config = structs.replace(config, start_timeout=fitted_start_timeout(config))
    report = grade(_try_adapter(config), Settings(selection=Selection(scenarios=(ONE_TURN.id,))))
    emit("".join(f"{line}\n" for line in _lines(report, config)))
    sys.exit(report.exit_status)


def _lines(report: Report, config: AdapterConfig) -> list[str]:
    if report.profiles is None:
        return ["✗ handshake", *_problems(report, config)]
    handshake = printable(f"✓ handshake  {report.subject} ({', '.join(report.profiles)})")
    if report.problems:
        return [handshake, "✗ one turn", *_problems(report, config)]
    if report.verdict == "fail":
        return [handshake, "✗ one turn", *_findings(report)]
    return [
        handshake,
        f"✓ one turn   {count(len(report.with_outcome('pass')), 'rule')} passed",
        "",
        "No fault was injected, so this is no verdict on the writer. Next:",
        f"  {printable(redacted(config.command_line('run')))}",
    ]


def _problems(report: Report, config: AdapterConfig) -> list[str]:
    lines = [line for problem in report.problems for line in ("", *problem_lines(problem))]
    if any(problem.code == "adapter-no-flush" for problem in report.problems):
        waits = f"--start-timeout ({config.start_timeout:g} s) or --step-timeout ({config.step_timeout:g} s)"
        lines += ["", f"If the adapter does flush and is only slow, raise {waits}."]
    return lines


def _findings(report: Report) -> list[str]:
    firsts = (report.findings_of(cause)[0] for cause in report.causes if cause.blocking)
    broken = [structs.replace(finding, scenario=None, replay=None, occurrences=1) for finding in firsts]
    shown, rest = broken[:_SHOWN_FINDINGS], broken[_SHOWN_FINDINGS:]
    lines = [line for finding in shown for line in ("", *finding_lines(finding))]
    return [*lines, "", f"Also broken: {some([finding.rule for finding in rest], 10)}"] if rest else lines


def _try_adapter(config: AdapterConfig) -> Examination:
    def work(runner: ScenarioRunner, examination: Examination) -> None:
        case = runner.judge(ONE_TURN)
        # Once a command has thrown, the rest follows from that.
        if thrown := next((finding for finding in case.findings if finding.rule == "host.undisturbed"), None):
            case.findings = [structs.replace(thrown, hint=_THROWN_HINT)]
        examination.cases.append(case)

    return examine(structs.replace(config, tier=_TIER), work)


def fitted_start_timeout(config: AdapterConfig) -> float:
    """How long a hello is worth waiting for.

    A slow start and an unflushed answer are both silence. But with stdin closed behind the hello, even an adapter
    that never flushes runs to its end, and that shows how slow it really is.
    """
    hello = json.dumps({"id": 1, "cmd": "hello", "protocol": protocol.VERSION})
    with (
        suppress(FaultError, BrokenPipeError, subprocess.TimeoutExpired),  # the handshake explains these
        tempfile.TemporaryDirectory(prefix="corteza-smoke-") as scratch,
    ):
        started = time.monotonic()
        with Subject(config.adapter, Path(scratch, "audit"), _TIER) as subject:
            subject.stdin.write(f"{hello}\n".encode())
            subject.stdin.close()
            subject.wait(_LONGEST_TIMED_START)
            return round(2 + 5 * (time.monotonic() - started), 1)
    return config.start_timeout
