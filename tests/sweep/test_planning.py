import tracemalloc
from types import SimpleNamespace

import pytest

from corteza_conformance.drivers.program import Program, ProgramDriver
from corteza_conformance.engine.crashes import crash_states
from corteza_conformance.engine.kinds import BY_NAME, KINDS
from corteza_conformance.engine.plan import MOST_RUNS, make_plan
from corteza_conformance.engine.points import points_of
from corteza_conformance.engine.snapshots import SnapshotLog
from corteza_conformance.evidence.snapshot import Entry
from corteza_conformance.faults.errnos import possible_errnos
from corteza_conformance.faults.model import FileCall
from tests.sweep.hosts import toy

LINE = '{"type":"turn_start","note":"é"}\n'.encode()


TYPES = ("turn_start", "request_start", "request_end", "tool_call", "turn_end")
PATHS = {"stream": "a.jsonl", "reservation": ".a.writer", "store": "payloads/a/part"}


def call(operation, place, **details):
    return FileCall(pid=1, operation=operation, place=place, path=PATHS.get(place, "x"), **details)


def trace(turns):
    calls = [call("mkdir", "reservation"), call("open", "stream")]
    for event_type in TYPES * turns:
        calls += [call("open", "store"), call("write", "store", data=b"payload", existed=True)]
        calls += [call("write", "stream", data=LINE.replace(b"turn_start", event_type.encode()), existed=True)]
    return [*calls, call("close", "stream", existed=True, flags=1, descriptor=3), call("call", "provider")]


def planned(calls, kinds=tuple(kind.name for kind in KINDS), **options):
    return make_plan(SimpleNamespace(points=points_of(calls)), kinds, **options).trials


def test_exhaustive_tries_each_kind_wherever_it_fits():
    calls = trace(2)
    tried = [(trial.kind, trial.point.name) for trial in planned(calls, exhaustive=True)]
    fitting = [(kind.name, point.name) for kind in KINDS for point in points_of(calls) if kind.faults_at(point)]
    assert sorted(tried) == sorted(fitting)


@pytest.mark.parametrize("turns", [2, 200])
@pytest.mark.parametrize("seed", range(3))
def test_the_default_is_short_and_covers_every_errno_of_every_operation_and_every_record(turns, seed):
    calls = trace(turns)
    trials = planned(calls, seed=seed)
    assert len(trials) <= MOST_RUNS
    errors = [fault for trial in trials for fault in trial.faults if fault.action == "error"]
    possible = {(each.operation, errno) for each in calls[:-1] for errno in possible_errnos(each)}
    assert {(fault.operation, fault.errno) for fault in errors} >= possible
    firsts = [(trial.faults[0], trial.point.record_type) for trial in trials]
    assert {hit for fault, hit in firsts if fault.attempts == 1 and not fault.cuts} >= set(TYPES)
    assert {hit for fault, hit in firsts if fault.attempts != 0 and fault.cuts} >= set(TYPES)
    assert {hit for fault, hit in firsts if fault.attempts in (2, 3, None)} >= set(TYPES)
    assert {trial.kind for trial in trials} >= {kind.name for kind in KINDS if kind.in_run}


def test_a_limit_keeps_the_most_telling_and_a_seed_decides_the_rest():
    trials = planned(trace(30), limit=400, seed=1)
    assert len(trials) == 400
    assert [trial.kind for trial in trials[:3]] == ["error-once", "short-write", "tear-once"]
    assert trials[:9] == planned(trace(30), limit=9, seed=1)
    assert trials == planned(trace(30), limit=400, seed=1) != planned(trace(30), limit=400, seed=2)


def test_a_mix_is_its_parts_at_later_and_later_calls():
    [trial] = planned(trace(2), ["errno-mix-1"], point="stream:write:2")
    assert [fault.occurrence for fault in trial.faults] == [2, 4, 6, 8]
    assert [BY_NAME[part.kind].fault.errno for part in trial.parts] == [fault.errno for fault in trial.faults]


def test_snapshots_of_a_growing_stream_take_the_room_of_one():
    def snapshot(size):
        return {"a.jsonl": Entry(b"x" * 1000 * size, 0o600)} | ({"part": Entry(b"%d" % size, 0)} if size % 3 else {})

    tracemalloc.start()
    log = SnapshotLog()
    for size in range(300):
        log.add(size, snapshot(size))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2_000_000  # whole, they are 45 MB
    assert [state == snapshot(size) for size, state in log.items()] == [True] * 300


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
    assert planned(calls, [kind.name for kind in KINDS if kind.in_run]) == []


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
