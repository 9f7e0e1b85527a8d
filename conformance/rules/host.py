"""Recording is observational: the host's work goes on as if there were none."""

from __future__ import annotations

from itertools import zip_longest

from corteza_ref.format import layout

from ..evidence.observation import Observation
from ..faults.model import FileCall
from ..faults.places import is_payload
from ..wording import ending
from .judgement import Judgement


def judge_program(seen: Observation, stdout: bytes | None, maintains: bool, judgement: Judgement) -> None:
    run = seen.program
    assert run
    message = f"The program was still running after {run.seconds:.0f} seconds."
    if not judgement.require("host.finishes", run.status is not None, message) or (
        maintains and _may_fail_visibly(seen)
    ):
        return
    message = f"The program {ending(run.status)}, where without the fault it succeeds."
    found = "\n".join([ending(run.status), *run.last_stderr_lines])
    if not judgement.require("host.exit-status", run.status == 0, message, expected="exit status 0", found=found):
        return
    if stdout is None:
        return
    judgement.exercise("host.output")
    lines = zip_longest(stdout.split(b"\n"), run.stdout.split(b"\n"), fillvalue=b"(the end of the output)")
    for number, (expected, printed) in enumerate(lines, 1):
        if expected != printed:
            judgement.fail(
                "host.output",
                f"Line {number} of the program's stdout differs from a clean run's.",
                expected=expected.decode(errors="replace") or "(nothing)",
                found=printed.decode(errors="replace") or "(nothing)",
            )
            return


def _may_fail_visibly(seen: Observation) -> bool:
    """Pins and expiry are what the host asked for, not observations of it, so it is told when they fail."""
    return any(
        is_maintenance_call(call)
        or call.path.endswith(layout.LOCK_SUFFIX)
        or (call.operation == "unlink" and is_payload(call.path))
        for call in seen.trace or ()
        if call.injected
    )


def is_maintenance_call(call: FileCall) -> bool:
    return layout.PIN_SUFFIX in call.path or layout.MAINTENANCE in call.path.split("/")
