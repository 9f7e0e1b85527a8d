"""`corteza-conformance sweep`."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from msgspec import structs

from ..drivers.program import PROVIDER_PLACEHOLDER, Program
from ..engine.kinds import ABOUT
from ..evidence.observation import Notices, flaw_in_notice_pattern
from ..gate.settings import Settings
from ..provider.environment import base_urls_set
from ..provider.script import Script, ScriptError, named_tool, read_steps
from ..small_files import read_small_file
from ..sweep import Options, sweep
from .last_failed import LastFailed, last_failed_option
from .options import Seconds, gate_options
from .progress import progress
from .verdict import conclude


def _host_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns the command's `words`, its input and the provider's answers into a `program`."""

    @click.option("--stdin", metavar="FILE", help="Give each run this file on stdin.")
    @click.option(
        "--tool",
        "tools",
        metavar="NAME[=JSON]",
        multiple=True,
        help="Have the provider call this tool, with these arguments or ones made from its schema. Repeatable.",
    )
    @click.option("--provider-script", metavar="FILE", help="The provider's first replies, as a JSON array of steps.")
    @click.option("--no-provider", is_flag=True, help="Play no provider, and leave base URLs and keys as they are.")
    @wraps(command)
    def with_program(
        words: tuple[str, ...],
        stdin: str | None,
        tools: tuple[str, ...],
        provider_script: str | None,
        no_provider: bool,
        **others: Any,
    ) -> None:
        if no_provider and (tools or provider_script or any(PROVIDER_PLACEHOLDER in word for word in words)):
            raise click.UsageError("--no-provider does not go with --tool, --provider-script or {provider}.")
        given = [("--stdin", stdin), ("--provider-script", provider_script), *(("--tool", tool) for tool in tools)]
        program = Program(
            command=words,
            stdin=_read_input(stdin) if stdin else b"",
            script=None if no_provider else _script(provider_script, tools),
            flags=(
                *(word for flag, value in given if value for word in (flag, value)),
                *["--no-provider"] * no_provider,
            ),
        )
        for name in () if no_provider else base_urls_set(os.environ):
            click.echo(f"{name} is set, so that provider is not played: it is called with your key.", err=True)
        command(program=program, **others)

    return with_program


def _read_input(path: str) -> bytes:
    try:
        return read_small_file(path)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise click.BadParameter(f"cannot read {path}: {reason}", param_hint="--stdin") from None


def _script(path: str | None, tools: tuple[str, ...]) -> Script:
    try:
        return Script(steps=read_steps(path) if path else (), tools=tuple(map(named_tool, tools)))
    except ScriptError as error:
        raise click.UsageError(str(error)) from None


def _pattern(context: click.Context, parameter: click.Parameter, value: str) -> str:
    if flaw := flaw_in_notice_pattern(value):
        raise click.BadParameter(f"it {flaw}")
    return value


@click.command("sweep", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@click.option("--ignore-stdout", is_flag=True, help="Do not compare stdout, as for a program that prints its usage.")
@click.option(
    "--write-notice",
    metavar="REGEX",
    default=Notices().write_failure,
    callback=_pattern,
    help="Matches the line of the write-failure notice. The default is Corteza's text.",
)
@click.option(
    "--quota-notice",
    metavar="REGEX",
    default=Notices().quota,
    callback=_pattern,
    help="Matches the line of the quota notice. The default is Corteza's text.",
)
@click.option("--notice-file", metavar="FILE", help="Look for notices here, not on stderr. It may contain {dir}.")
@click.option(
    "--exhaustive", is_flag=True, help="Try every kind of fault at every call, not only those that stand for all."
)
@click.option("--max-runs", type=click.IntRange(1), metavar="N", help="Try this many faults, the most telling first.")
@click.option(
    "--budget", type=Seconds(), metavar="SECONDS", help="Begin no trial after this long, and say what was covered."
)
@click.option("--tx", "gateways", multiple=True, metavar="SPEC", help="An xdist gateway to run on, such as ssh=HOST.")
@click.option("--seed", type=int, metavar="N", default=0, show_default=True, help="Chooses the sample.")
@click.option(
    "--point", metavar="CALL", help="Fault only this call, such as stream:write:3 or stream:write:request_end:2."
)
@click.option(
    "--timeout",
    type=Seconds(),
    metavar="SECONDS",
    help="How long one run may take. The default follows from the clean run.",
)
@last_failed_option
@_host_options
@gate_options
def command(
    program: Program,
    settings: Settings,
    write_notice: str,
    quota_notice: str,
    notice_file: str | None,
    last_failed: bool,
    **given: Any,
) -> None:
    """Fault the writes of an unmodified program.

    Tries crashes, errors and torn writes at the calls on the audit directory, and judges what the
    program leaves. COMMAND runs up to 150 times, so give it a short task with no real side effects. Each run
    gets a fresh audit directory, in place of {dir} and in CORTEZA_AUDIT_DIR, and a free port in place of {port}.

    The suite plays the model provider, at {provider} and in ANTHROPIC_BASE_URL and OPENAI_BASE_URL unless you have
    set those, and holds the records to what it served. Needs Linux.

    \b
    Examples:
      corteza-conformance sweep --tool search -- python agent.py
      corteza-conformance sweep -- node host.js --audit-dir {dir}
      corteza-conformance sweep --scenario 'tear-*' --point stream:write:3 -- python host.py
    """
    options = Options(**given)
    if options.exhaustive and options.max_runs:
        raise click.UsageError("--exhaustive does not go with --max-runs. Bound it with --budget.")
    program = structs.replace(program, notices=Notices(write_notice, quota_notice), notice_file=notice_file)
    failures = LastFailed("sweep", program.command)
    if last_failed:
        settings = failures.narrow(settings, ABOUT)
    times = "several times" if options.point else "many times"
    click.echo(f"The command will run {times}. Whatever else it does will happen each time.", err=True)
    with progress("Sweeping") as bar:
        examination = sweep(program, options, settings, bar.step)
    conclude(examination, settings, known_keys=ABOUT, on_report=None if options.point else failures.remember)
