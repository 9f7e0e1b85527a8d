"""What a series of runs could not see, fault or compare. No verdict is a pass while there is any."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ..faults.places import is_payload, place_of
from ..model.results import BlindSpot
from ..rules.gap.verdict import GAP_EXACT_COUNT
from ..rules.host import HOST_OUTPUT
from ..rules.provider import PROVIDER_CALLS_ONCE
from .driver import Recording
from .judging import Expected

_SAME_WORK = "Give the program the same work each time"
_STAGED_BESIDE = "it was written beside the stores, where no fault goes, and moved in; stage it in the payload store"
_FILES = {"stream": "A stream", "store": "A file in a payload store"}


def unseen_files(recording: Recording) -> dict[str, str]:
    """The streams and stored files whose bytes arrived out of a fault's reach, each with the reason."""
    planted = [path for each in recording.observations for path in each.planted]
    staged = {
        call.path: _STAGED_BESIDE
        for call in recording.trace
        if call.source and place_of(call.source) == "other" and is_payload(call.path) and not call.injected
    }
    return {
        path: reason
        for path, reason in (staged | recording.unexplained).items()
        if place_of(path) in _FILES and not any(f"{path}/".startswith(f"{each}/") for each in planted)
    }


def of_files(unseen: Mapping[str, str]) -> Iterator[BlindSpot]:
    """One for each place, with its first file as the example."""
    for place, noun in _FILES.items():
        if path := next((path for path in unseen if place_of(path) == place), None):
            why, _, remedy = unseen[path].rpartition("; ")
            hint = f"{remedy[:1].upper()}{remedy[1:]}."
            yield BlindSpot("not-observable", f"{noun} could not be faulted: {why}.", hint, path)


def of_comparisons(expected: Sequence[Expected], *, compares_stdout: bool) -> Iterator[BlindSpot]:
    """Where clean runs disagree, a faulted run has nothing to be held to."""
    if any(each.records is None for each in expected):
        message = "Clean runs write different events, so the counts in gaps were not judged."
        yield BlindSpot("counts-not-compared", message, f"{_SAME_WORK}.", rule=GAP_EXACT_COUNT.id)
    if any(each.calls is None for each in expected):
        message = "Clean runs make different calls to the provider, so repeated and skipped calls were not judged."
        yield BlindSpot("calls-not-compared", message, f"{_SAME_WORK}.", rule=PROVIDER_CALLS_ONCE.id)
    if compares_stdout and any(each.stdout is None for each in expected):
        message = "Clean runs print different things, so stdout was not compared."
        yield BlindSpot("stdout-not-compared", message, f"{_SAME_WORK}, or pass --ignore-stdout.", rule=HOST_OUTPUT.id)
