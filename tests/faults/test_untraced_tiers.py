import pytest

from corteza_conformance.faults.model import Fault, FaultError
from corteza_conformance.faults.subject import Subject
from tests.faults.toys import RECORD, run, say, shell, toy

WHOLE = str(len(RECORD))
STORE_ERROR = Fault(action="error", places=("store",))


@pytest.mark.parametrize("style", ["append", "reopen", "launcher", "node-sync", "node-async"])
def test_the_limit_tears_fails_and_recovers(tmp_path, style):
    (tmp_path / "leftover.jsonl").write_bytes(b"x")
    with toy(tmp_path, "limit", style) as subject:
        say(subject)
        tear = subject.arm(Fault(action="tear", cut=4))
        assert [say(subject), say(subject)] == ["4", "EFBIG"]
        subject.lift()
        assert say(subject) == WHOLE
        error = subject.arm(Fault(action="error"))
        assert say(subject) == "EFBIG"
        subject.lift()
        assert say(subject) == WHOLE
    assert (tmp_path / "s.jsonl").read_bytes() == RECORD + RECORD[:4] + RECORD * 2
    assert (tear.fired, error.fired, tear.inferred, subject.trace) == (True, True, True, None)
    assert subject.faulted == {"stream", "store"}


def test_a_limit_can_stand_from_launch(tmp_path):
    subject, _ = run(tmp_path, shell('echo 0123456789 >"$0/s.jsonl"'), Fault(action="tear", cut=3), tier="limit")
    assert ((tmp_path / "s.jsonl").read_bytes(), subject.armed[0].fired) == (b"012", True)


@pytest.mark.parametrize("fault", [Fault(action="tear", cut=500), Fault(action="tear", places=("store",)), STORE_ERROR])
def test_a_fault_that_nothing_met_has_not_fired(tmp_path, fault):
    with toy(tmp_path, "limit") as subject:
        handle = subject.arm(fault)
        assert say(subject) == WHOLE
    assert (handle.fired, handle.places) == (False, set())


def test_a_stream_limit_owns_up_to_hitting_the_store(tmp_path):
    with toy(tmp_path, "limit") as subject:
        handle = subject.arm(Fault(action="tear", cut=500))
        assert say(subject, b"capture 600\n") == "EFBIG"
    assert (handle.fired, handle.places) == (False, {"store"})


def test_the_limit_tears_a_large_payload_and_spares_the_stream(tmp_path):
    with toy(tmp_path, "limit") as subject:
        handle = subject.arm(Fault(action="tear", places=("store",)))
        assert [say(subject, b"capture 50000\n"), say(subject)] == ["EFBIG", WHOLE]
    assert (handle.fired, handle.places) == (True, {"store"})


@pytest.mark.parametrize("tier", ["limit", "paths"])
def test_a_blocked_store_comes_back_whole(tmp_path, tier):
    with toy(tmp_path / "audit", tier) as subject:
        say(subject, b"capture 1\n")
        handle = subject.arm(STORE_ERROR)
        assert [say(subject, b"capture 2\n"), say(subject)] == ["ENOTDIR", WHOLE]
        subject.lift()
        assert say(subject, b"capture 3\n") == "3"
        subject.arm(STORE_ERROR)
    assert (handle.fired, handle.places) == (True, {"store"})
    assert sorted(path.read_text() for path in tmp_path.glob("audit/payloads/s/*")) == ["x", "xxx"]
    assert [path.name for path in tmp_path.iterdir()] == ["audit"]


def test_payloads_survive_a_writer_that_clears_the_obstacle(tmp_path):
    store = tmp_path / "audit" / "payloads"
    store.mkdir(parents=True)
    (store / "old").touch()
    run(store.parent, shell('cd "$0"; rm payloads; mkdir payloads; : >payloads/new'), STORE_ERROR, tier="paths")
    assert sorted(path.name for path in store.iterdir()) == ["new", "old"]


@pytest.mark.parametrize(("style", "answer", "records"), [("reopen", "EISDIR", 2), ("append", WHOLE, 3)])
def test_a_swapped_stream_bites_only_a_reopener(tmp_path, style, answer, records):
    with toy(tmp_path / "audit", "paths", style) as subject:
        say(subject)
        handle = subject.arm(Fault(action="error"))
        assert say(subject) == answer
        subject.lift()
        say(subject)
    assert handle.fired == (style == "reopen")
    assert (tmp_path / "audit" / "s.jsonl").read_bytes() == RECORD * records


def test_a_writer_that_moves_its_own_limit_can_be_torn(tmp_path):
    def set_size_limit(size):
        say(subject, b"limit %d\n" % (-1 if size is None else size))

    with toy(tmp_path, "paths", set_size_limit=set_size_limit) as subject:
        handle = subject.arm(Fault(action="tear", cut=4))
        assert [say(subject), say(subject)] == ["4", "EFBIG"]
        subject.lift()
        assert (say(subject), handle.fired) == (WHOLE, True)


@pytest.mark.parametrize(
    ("tier", "fault", "cause"),
    [
        ("limit", Fault(action="kill"), "tier limit has no means"),
        ("paths", Fault(action="tear"), "tier paths has no means"),
        ("paths", Fault(action="error"), "stream to exist"),
        ("limit", Fault(action="error", places=("stderr",)), "tier limit has no means"),
        ("seccomp", Fault(action="error", errno="EINTR", gives_way=False), "try again"),
        ("seccomp", Fault(action="error", errno="ENOPE"), "not the name of an errno"),
    ],
)
def test_an_impossible_fault_is_refused(tmp_path, tier, fault, cause):
    with pytest.raises(FaultError, match=cause):
        Subject(["true"], tmp_path, tier, faults=[fault])
