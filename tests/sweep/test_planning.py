from collections import Counter

import pytest

from corteza_conformance.drivers.program import Program, ProgramDriver
from corteza_conformance.engine.crashes import crash_states
from corteza_conformance.engine.kinds import ABOUT, KINDS
from corteza_conformance.engine.plan import sample, trials_at
from corteza_conformance.engine.points import points_of
from corteza_conformance.faults.model import FileCall
from tests.sweep.hosts import toy

LINE = '{"type":"turn_start","note":"é"}\n'.encode()


def call(operation, place, **details):
    return FileCall(pid=1, operation=operation, place=place, path="x", **details)


def trace(writes):
    opening = [call("mkdir", "reservation"), call("open", "stream"), call("call", "provider")]
    return opening + [call("write", place, data=LINE) for _ in range(writes) for place in ("stream", "store")]


def planned(calls):
    return trials_at(points_of(calls), ABOUT)


def test_a_short_program_gets_every_kind_of_fault():
    trials = planned(trace(1))
    assert sample(trials, 500, seed=0) == trials
    assert {trial.kind for trial in trials} == {kind.name for kind in KINDS}
    assert {trial.point.call.operation for trial in trials if trial.faults[0].action == "tear"} == {"write"}


def test_a_sample_is_seeded_and_keeps_every_kind_and_every_point():
    possible = planned(trace(30))
    trials = sample(possible, 400, seed=1)
    assert len(trials) == 400
    assert trials == sample(possible, 400, seed=1) != sample(possible, 400, seed=2)
    assert {trial.kind for trial in trials} == {kind.name for kind in KINDS}
    assert Counter(trial.kind for trial in trials)["error-once"] == len(trace(30)) - 1


def test_a_write_is_also_named_by_the_record_that_it_begins():
    pieces = [LINE, b'\n{"id": 7, "type": "gap"', b', "error": {"type": "full"}}\n', LINE]
    points = points_of([call("write", "store", data=LINE), *(call("write", "stream", data=each) for each in pieces)])
    assert [point.names for point in points] == [
        ("store:write:1",),
        ("stream:write:1", "stream:write:turn_start:1"),
        ("stream:write:2", "stream:write:gap:1"),
        ("stream:write:3",),
        ("stream:write:4", "stream:write:turn_start:2"),
    ]


def test_the_hosts_own_files_and_calls_that_change_nothing_are_not_faulted():
    calls = [call("write", "other", data=LINE), call("mkdir", "store", existed=True), call("unlink", "store")]
    assert planned(calls) == []


def shape(snapshot):
    """Names and timestamps differ from run to run."""
    return sorted((path.count("/"), entry.mode, len(entry.content or b"")) for path, entry in snapshot.items())


@pytest.mark.usefixtures("seccomp")
def test_crash_states_are_what_real_kills_leave(tmp_path):
    driver = ProgramDriver(Program(command=toy()), tmp_path, timeout=120)
    clean = driver.run_clean(lambda index, call: True)
    states = list(crash_states(points_of(clean.trace), clean.snapshots, clean.final))
    assert len({frozenset(state.snapshot.items()) for state in states}) == len(states) > len(clean.trace)
    assert {state.cut is None for state in states[:24]} == {True, False}
    for state in states[:24]:
        assert shape(driver.run_faulted([state.fault]).final) == shape(state.snapshot), state.fault
