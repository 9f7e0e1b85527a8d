"""What a report says of the sweep itself: how much was tried, and what could not be seen."""

from __future__ import annotations

from collections.abc import Iterator

from ..wording import count, some
from .causes import Tally
from .kinds import CRASH, KINDS
from .options import Options
from .plan import Plan
from .program import Run
from .yardstick import Yardstick


def on_the_work(tally: Tally, clean: Run, plan: Plan, seed: int, *, crashes_sampled: bool) -> Iterator[str]:
    runs = sum(tally.tried[kind.name] for kind in KINDS)
    fired = sum(tally.fired[kind.name] for kind in KINDS)
    yield (
        f"The program changes the audit directory in {count(len(clean.trace), 'call')}. "
        f"Judged {count(tally.tried[CRASH], 'crash state')} and {count(fired, 'run')} with a fault."
    )
    if fired < runs:
        yield f"In {count(runs - fired, 'more run')} the program never made the call that was to fail."
    if plan.sampled:
        yield (
            f"The faults are a sample, with seed {seed}: {len(plan.trials):,} of {plan.possible:,}. "
            f"--max-runs {plan.possible} tries them all."
        )
    if crashes_sampled:
        yield f"The crash states come from a sample of {count(len(clean.snapshots), 'point')}, with seed {seed}."
    if runs < len(plan.trials) and any("host.finishes" in cell.rules for cell in tally.cells.values()):
        yield "The sweep stopped at the first hang."


def on_blind_spots(tally: Tally, clean: Run, yardstick: Yardstick, options: Options) -> Iterator[str]:
    if yardstick.stdout is None and not options.ignore_stdout:
        yield "Clean runs print different things, so stdout was not compared."
    if yardstick.owed is None:
        yield "Clean runs write different events, so the counts in gaps were not judged."
    if clean.unexplained:
        yield f"Not observable, so not faulted: no traced call wrote {some(clean.unexplained, 3)}."
    elif tally.unexplained:
        yield f"Not observable: in {count(tally.unexplained, 'run')}, files changed with no traced call."
