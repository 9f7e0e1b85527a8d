"""What the program does with no fault, and whether it still does that with one."""

from __future__ import annotations

from itertools import zip_longest

from msgspec import Struct

from corteza_ref.format import layout

from ..faults.model import Mutation
from ..faults.places import is_payload
from ..rules.judgement import Judgement
from ..rules.live import Owed
from ..wording import ending
from .program import Run


class Yardstick(Struct, frozen=True, kw_only=True):
    """What the clean runs agree on. None stands for what they do not."""

    stdout: bytes | None
    owed: Owed | None
    timeout: float
    calls: int
    maintains: bool  # the program pins or expires payloads


def judge_host(run: Run, yardstick: Yardstick, judgement: Judgement) -> None:
    message = f"The program was still running after {run.seconds:.0f} seconds."
    if not judgement.require("host.finishes", run.status is not None, message) or _may_fail_visibly(run, yardstick):
        return
    message = f"The program {ending(run.status)}, where without the fault it succeeds."
    found = "\n".join([ending(run.status), *run.last_words])
    if not judgement.require("host.exit-status", run.status == 0, message, expected="exit status 0", found=found):
        return
    if yardstick.stdout is None:
        return
    judgement.exercise("host.output")
    lines = zip_longest(yardstick.stdout.split(b"\n"), run.stdout.split(b"\n"), fillvalue=b"(the end of the output)")
    for number, (expected, printed) in enumerate(lines, 1):
        if expected != printed:
            judgement.fail(
                "host.output",
                f"Line {number} of the program's stdout differs from a clean run's.",
                expected=expected.decode(errors="replace") or "(nothing)",
                found=printed.decode(errors="replace") or "(nothing)",
            )
            return


def _may_fail_visibly(run: Run, yardstick: Yardstick) -> bool:
    """Pins and expiry are what the host asked for, not observations of it, so it is told when they fail."""
    return yardstick.maintains and any(
        is_upkeep(call)
        or call.path.endswith(layout.LOCK_SUFFIX)
        or (call.operation == "unlink" and is_payload(call.path))
        for call in run.trace
        if call.injected
    )


def is_upkeep(call: Mutation) -> bool:
    return layout.PIN_SUFFIX in call.path or layout.MAINTENANCE in call.path.split("/")
