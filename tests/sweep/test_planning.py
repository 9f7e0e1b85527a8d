from collections import Counter

import pytest

from corteza_conformance.faults.model import FileCall
from corteza_conformance.sweep.crashes import crash_states
from corteza_conformance.sweep.kinds import KINDS
from corteza_conformance.sweep.plan import plan_faults
from corteza_conformance.sweep.program import Program, run_program
from tests.sweep.hosts import toy

LINE = '{"type":"turn_start","note":"é"}\n'.encode()


def call(operation, place, **details):
    return FileCall(pid=1, operation=operation, place=place, path="x", **details)


def trace(writes):
    opening = [call("mkdir", "reservation"), call("open", "stream")]
    return opening + [call("write", place, data=LINE) for _ in range(writes) for place in ("stream", "store")]


def test_a_short_program_gets_every_kind_of_fault():
    plan = plan_faults(trace(1), limit=500)
    assert not plan.sampled
    assert {trial.kind for trial in plan.trials} == set(KINDS)
    assert {trial.point.mutation.operation for trial in plan.trials if trial.kind.action == "tear"} == {"write"}


def test_a_sample_is_seeded_and_keeps_every_kind_and_every_point():
    plan = plan_faults(trace(30), limit=400, seed=1)
    assert (len(plan.trials), plan.sampled) == (400, True)
    assert plan == plan_faults(trace(30), limit=400, seed=1) != plan_faults(trace(30), limit=400, seed=2)
    assert {trial.kind for trial in plan.trials} == set(KINDS)
    assert Counter(trial.kind.name for trial in plan.trials)["error-once"] == len(trace(30))


def test_the_hosts_own_files_and_calls_that_change_nothing_are_not_faulted():
    calls = [call("write", "other", data=LINE), call("mkdir", "store", existed=True), call("unlink", "store")]
    assert plan_faults(calls).trials == []


def shape(snapshot):
    """Names and timestamps differ from run to run."""
    return sorted((path.count("/"), entry.mode, len(entry.content or b"")) for path, entry in snapshot.items())


@pytest.mark.usefixtures("seccomp")
def test_crash_states_are_what_real_kills_leave(tmp_path):
    program = Program(command=toy())
    clean = run_program(program, tmp_path, timeout=120, snapshot_before=lambda index, mutation: True)
    states = list(crash_states(clean.trace, clean.snapshots, clean.observation.after))
    assert len({frozenset(state.snapshot.items()) for state in states}) == len(states) > len(clean.trace)
    assert {state.cut is None for state in states[:24]} == {True, False}
    for state in states[:24]:
        killed = run_program(program, tmp_path, timeout=120, faults=[state.fault])
        assert shape(killed.observation.after) == shape(state.snapshot), state.describe()
