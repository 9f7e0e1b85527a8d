"""`doctor`: which fault tiers work on this machine, and what the missing ones cost."""

from __future__ import annotations

import platform

import click
import msgspec

from ..faults.model import FaultError, Tier
from ..faults.tiers import probe

REPORT_VERSION = 1

_GIVES: dict[Tier, str] = {
    "seccomp": "any error, tear, crash or name clash at any call, and a trace of every call",
    "limit": "real tears and write errors with recovery, a blocked payload store, and kills between commands",
    "paths": "a blocked payload store, stream errors for writers that reopen, and kills between commands",
}
_COSTS: dict[Tier, str] = {
    "seccomp": "no trace, crash inside a command, name clash, chosen errno or exact cut; `sweep` needs these",
    "limit": "no tear or error on a stream that is held open, unless the adapter can move its own file-size limit",
    "paths": "no fault at all, if the others are missing too",
}


class TierReport(msgspec.Struct):
    tier: Tier
    available: bool
    gives: str
    reason: str | None  # why it is missing
    cost: str | None  # what cannot be exercised for the lack of it


class Diagnosis(msgspec.Struct):
    version: int
    platform: str
    python: str
    tier: Tier | None  # the one that will be used
    tiers: list[TierReport]


def diagnose() -> Diagnosis:
    best: Tier | None = None
    tiers = []
    for status in probe():
        best = best or (status.tier if status.available else None)
        cost = None if best else _COSTS[status.tier]
        tiers.append(TierReport(status.tier, status.available, _GIVES[status.tier], status.reason, cost))
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return Diagnosis(REPORT_VERSION, system, platform.python_version(), best, tiers)


def as_text(diagnosis: Diagnosis) -> str:
    lines = [f"{diagnosis.platform}, Python {diagnosis.python}", ""]
    for report in diagnosis.tiers:
        if report.available:
            lines.append(f"{report.tier:8} works    {report.gives}")
        else:
            lines.append(f"{report.tier:8} missing  {report.reason}")
        if report.cost:
            lines.append(f"{'':8} cost     {report.cost}")
    lines += ["", f"Faults will use tier {diagnosis.tier}." if diagnosis.tier else "No faults can be injected here."]
    if diagnosis.tier != "seccomp":
        lines.append("Rules that need more are reported as not exercised. docs/faults.md has a container recipe.")
    return "\n".join(lines)


@click.command("doctor")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="What to print on stdout.",
)
def command(output_format: str) -> None:
    """Show which fault tiers work here, and why any does not.

    Each tier is tried on a toy child in a temporary folder. Set CORTEZA_FAULT_TIER to `limit` or `paths` to turn the
    stronger ones off. Exit status: 0 if any tier works, otherwise 2.

    \b
    Example:
      corteza-conformance doctor --format json
    """
    try:
        diagnosis = diagnose()
    except FaultError as error:
        raise click.UsageError(str(error)) from error
    click.echo(msgspec.json.format(msgspec.json.encode(diagnosis)) if output_format == "json" else as_text(diagnosis))
    if diagnosis.tier is None:
        raise SystemExit(2)
