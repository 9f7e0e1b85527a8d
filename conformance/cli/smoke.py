"""`corteza-conformance smoke`."""

from __future__ import annotations

import sys

import click
from click.core import ParameterSource
from msgspec import structs

from corteza_ref.terminal import printable

from ..drivers.adapter_process import AdapterConfig
from ..gate.grading import grade
from ..gate.redaction import redacted
from ..gate.selection import Selection
from ..gate.settings import Settings
from ..model.report import Report
from ..onboarding.smoke import ONE_TURN, fitted_start_timeout, try_adapter
from ..reports.text import finding_lines, problem_lines
from ..wording import count, some
from .adapter_options import adapter_options
from .options import hiding_secrets
from .output import emit

_SHOWN_FINDINGS = 3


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
    report = grade(try_adapter(config), Settings(selection=Selection(scenarios=(ONE_TURN.id,))))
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
