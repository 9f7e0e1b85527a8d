"""What had happened to a writer in a run that broke a rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..evidence.fragments import visible_type
from ..evidence.observation import Observation
from ..evidence.written import failed
from ..faults.model import Fault, FileCall
from ..model.conditions import Condition
from ..rules.gap.verdict import GAP_EXACT_COUNT
from ..rules.judgement import Judgement
from ..rules.notice import NOTICE_WRITE_FAILURE
from ..rules.usage.lost import USAGE_LOST_REQUEST


def conditions_of(seen: Observation, fired: Sequence[Fault]) -> tuple[Condition, ...]:
    holds: dict[Condition, object] = {
        "fault": seen.faulted or seen.unbuildable,
        "unbuildable": seen.unbuildable,
        "store": "store" in seen.faulted,
        "stderr": seen.refused_stderr,
        "other-errno": seen.faulted and any(fault.errno != "ENOSPC" for fault in fired),
        "death": any(fault.action == "kill" for fault in fired) or (seen.killed and not seen.faulted),
        "taken": any(fault.action == "occupy" for fault in fired),
        "leftovers": seen.planted or seen.before.keys() - {"."},
        "provider": any(call.faulted for call in seen.served),
    }
    found = {condition for condition, value in holds.items() if value}
    if seen.trace is not None:
        found.update(_of_calls(seen.trace))
    elif seen.faulted and any(fault.cuts for fault in fired):
        found.add("cut")
    return tuple(sorted(found))


def _of_calls(trace: Sequence[FileCall]) -> Iterator[Condition]:
    failures = [(at, call) for at, call in enumerate(trace) if failed(call)]
    repeats: tuple[Condition, ...] = ("fault", "again", "outage")
    yield from repeats[: len(failures)]
    for at, call in failures:
        if call.operation != "write":
            yield "other-call"
        if call.injected == "tear":
            yield "cut"
            if visible_type(call.data.lstrip()) == "gap":
                yield "gap-cut"
            after = next((later for later in trace[at + 1 :] if later.path == call.path), None)
            if not (after and after.data.startswith(call.data[call.written :])):
                yield "unfinished"


def went_unnoticed(judgement: Judgement) -> bool:
    """Whether a record was lost, and the writer did none of the things that would show that it knew."""
    signs = {GAP_EXACT_COUNT.id, NOTICE_WRITE_FAILURE.id, USAGE_LOST_REQUEST.id} & judgement.exercised
    return NOTICE_WRITE_FAILURE.id in signs and signs <= judgement.breaches.keys()
