"""The gap verdict by itself: its table, and the facts that it reads from a traced stream."""

import json
from itertools import combinations
from typing import get_args

import pytest

from corteza_conformance.evidence.activity import Activity, learn
from corteza_conformance.evidence.observation import Observation
from corteza_conformance.evidence.snapshot import Entry
from corteza_conformance.faults.model import FileCall
from corteza_conformance.rules.gap.losses import losses_of
from corteza_conformance.rules.gap.verdict import TABLE, Fact, decide

S, E = "turn_start", "turn_end"


def observed(writes, **details):
    """A name is a record and a number is a gap. `("fails", x)` lands nothing, and `("no-lf", x)` all but the LF."""
    trace, content = [], b""
    for number, write in enumerate(writes):
        fate, item = write if isinstance(write, tuple) else (None, write)
        fields = {"type": "gap", "lost_records": item} if isinstance(item, int) else {"type": item}
        data = json.dumps({"stream_id": "a", "turn_id": f"t{number}", **fields}).encode() + b"\n"
        data = data if content.endswith(b"\n") or not content else b"\n" + data
        injected, written = {None: (None, None), "fails": ("error", None), "no-lf": ("tear", len(data) - 1)}[fate]
        call = FileCall(pid=1, operation="write", place="stream", path="a.jsonl", data=data, existed=True)
        call.injected, call.written = injected, written
        trace.append(call)
        content += data[: written or 0] if fate else data
    return Observation(after={"a.jsonl": Entry(content, 0o100600)}, trace=trace, **details)


def check(writes, **details):
    clean = observed([S, E] * 3)
    [only] = losses_of(Activity(observed(writes, **details), learn([clean, clean]))).checks
    return only


@pytest.mark.parametrize(
    ("writes", "details", "verdict", "deciding"),
    [
        ([S, E, S, E, S, E], {}, "correct", set()),
        ([S, ("fails", E), 1, S, E, S, E], {}, "correct", set()),
        ([S, ("fails", E), ("fails", 1), 2, E, S, E], {}, "correct", set()),
        ([S, ("no-lf", E), 1, S, E, S, E], {}, "correct", set()),
        ([S, ("no-lf", E), S, E, S, E], {}, "correct", set()),
        ([S, E, S, E, S, E, E], {}, "extra-records", {"surplus"}),
        ([S, ("fails", E), 2, S, E, S, E], {}, "wrong-count", {"overdeclared"}),
        ([S, ("no-lf", E), 2, S, E, S, E], {}, "wrong-count", {"overdeclared"}),
        ([S, ("fails", E), ("fails", 1), 1, E, S, E], {}, "wrong-count", {"underdeclared", "had-its-chance"}),
        ([S, ("fails", E), S, E], {"killed": True}, "wrong-count", {"wrote-on"}),
        ([S, ("fails", E)], {"killed": True, "lifted": True}, "correct", {"underdeclared", "killed"}),
        ([S, ("fails", E)], {"recovered": True}, "no-recovery", {"had-its-chance", "stopped"}),
        ([S, ("fails", E)], {}, "correct", {"underdeclared", "fault-may-have-lasted"}),
        ([S, ("fails", E)], {"lifted": True}, "no-recovery", {"too-many-steps"}),
        ([S, E, S, E, S, ("fails", E)], {"lifted": True}, "correct", {"underdeclared"}),
        ([S, ("fails", E), S, 1, E, S, E], {}, "late-gap", {"gap-came-late"}),
    ],
)
def test_verdicts(writes, details, verdict, deciding):
    found = check(writes, **details)
    assert found.verdict == verdict
    assert deciding <= found.facts


def test_every_row_decides_something_that_the_rows_after_it_would_not():
    facts = get_args(Fact)
    cases = [set(chosen) for size in range(len(facts) + 1) for chosen in combinations(facts, size)]
    for index in range(len(TABLE) - 1):
        without = TABLE[:index] + TABLE[index + 1 :]
        assert any(decide(case) != next(then for needed, then in without if needed <= case) for case in cases), index
