import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from corteza_conformance.faults.handle import GIVE_WAY_CALLS
from corteza_conformance.faults.model import WATCHABLE, Fault
from corteza_conformance.faults.occupation import occupant
from corteza_conformance.faults.subject import Subject
from tests.faults.toys import PATIENCE, RECORD, needs, node, python, run, say, shell, toy

WHOLE = str(len(RECORD))
CUTS = {4: b'{"te', "half": b'{"text":"', "inside-character": b'{"text":"h\xc3', "before-newline": RECORD[:-1]}


@pytest.mark.parametrize(
    "style", ["append", "offset", "writev", "pwrite", "reopen", "launcher", "node-sync", "node-async"]
)
def test_each_cut_is_exact_then_fails_then_recovers(tmp_path, style):
    expected = b""
    with toy(tmp_path, style=style) as subject:
        for cut, kept in CUTS.items():
            handle = subject.arm(Fault(action="tear", cut=cut, errno="EIO"))
            assert not handle.fired
            assert [say(subject), say(subject)] == [str(len(kept)), "EIO"]
            assert (handle.fired, handle.active, handle.places) == (True, True, {"stream"})
            subject.lift()
            assert say(subject) == WHOLE
            expected += kept + RECORD
    assert (tmp_path / "s.jsonl").read_bytes() == expected
    assert [each.written for each in subject.trace if each.injected == "tear"] == list(map(len, CUTS.values()))
    assert subject.unexplained() == {}


@pytest.mark.parametrize(
    ("fault", "answers"),
    [
        (Fault(action="tear", cut=4, attempts=0), ["4", WHOLE]),
        (Fault(action="tear", cut=4, attempts=2), ["4", "ENOSPC", "ENOSPC", WHOLE]),
        (Fault(action="tear", cut=0, attempts=1), ["ENOSPC", "ENOSPC", WHOLE]),
        (Fault(action="error", attempts=1, occurrence=3), [WHOLE, WHOLE, "ENOSPC", WHOLE]),
        (Fault(action="error", attempts=2, errno="EROFS"), ["EROFS", "EROFS", WHOLE]),
    ],
)
def test_occurrences_and_attempts_are_counted(tmp_path, fault, answers):
    with toy(tmp_path) as subject:
        handle = subject.arm(fault)
        assert [say(subject) for _ in answers] == answers
    assert (handle.active, handle.gave_way) == (False, False)
    assert handle.failures == sum(answer.startswith("E") for answer in answers)


@pytest.mark.parametrize("cut", ["inside-character", 10])
def test_a_cut_waits_for_a_write_that_has_its_position(tmp_path, cut):
    with toy(tmp_path) as subject:
        handle = subject.arm(Fault(action="tear", cut=cut, attempts=0))
        assert (say(subject, b"plain\n"), handle.fired) == ("6", False)
        assert say(subject) != WHOLE
        assert handle.fired


def test_a_lone_newline_fails(tmp_path):
    script = 'for part in abc "\\n" def; do printf "$part" >>"$0/s.jsonl"; done'
    subject, _ = run(tmp_path, shell(script), Fault(action="tear", cut="before-newline", attempts=0))
    assert (tmp_path / "s.jsonl").read_bytes() == b"abcdef"
    assert subject.armed[0].fired


def test_an_overwrite_is_cut(tmp_path):
    (tmp_path / "s.jsonl").write_bytes(b"0123456789")
    script = "print(os.pwrite(os.open(root + '/s.jsonl', os.O_WRONLY), b'abcdef', 2))"
    _, stdout = run(tmp_path, python(script), Fault(action="tear", cut=3))
    assert (stdout, (tmp_path / "s.jsonl").read_bytes()) == ("3\n", b"01abc56789")


def test_a_write_that_fails_by_itself_is_not_a_tear(tmp_path):
    (tmp_path / "s.jsonl").touch()
    script = "os.write(os.open(root + '/s.jsonl', os.O_RDONLY), b'abcdef')"
    subject, _ = run(tmp_path, python(script), Fault(action="tear", cut=3))
    assert (subject.returncode, subject.armed[0].fired) == (1, False)


def test_a_writer_that_retries_cannot_hang(tmp_path):
    with toy(tmp_path, style="retry") as subject:
        handle = subject.arm(Fault(action="error"))
        assert say(subject) == WHOLE
    assert (handle.gave_way, handle.active) == (True, False)
    assert handle.failures == GIVE_WAY_CALLS


def test_a_fault_that_does_not_give_way_outlasts_a_writer_that_retries(tmp_path):
    with toy(tmp_path, style="retry") as subject:
        handle = subject.arm(Fault(action="error", gives_way=False))
        subject.stdin.write(RECORD)
        subject.stdin.flush()
        while handle.active and handle.failures < 2 * GIVE_WAY_CALLS:
            time.sleep(0.01)
        assert (handle.active, (tmp_path / "s.jsonl").read_bytes()) == (True, b"")
        subject.lift()
        assert say(subject, b"") == WHOLE
    failed = [call for call in subject.trace if call.injected]
    assert (handle.failures, handle.failing_seconds) == (len(failed), failed[-1].time - failed[0].time)
    assert handle.failing_seconds > 0
    assert len({id(call.data) for call in failed}) == 1


def test_a_record_is_found_by_its_type_even_in_a_batch(tmp_path):
    start, end = b'{"x":{"type":"request_end"},"type":"request_start"}\n', b'{"type": "request_end"}\n'
    script = f"fd = os.open(root + '/s.jsonl', 0o2101)\nfor data in {[start, end, start + end * 2]}: os.write(fd, data)"
    run(tmp_path, python(script), Fault(action="tear", record="request_end", occurrence=3, cut=5))
    assert (tmp_path / "s.jsonl").read_bytes() == start + end + start + end + end[:5]


def test_a_record_is_hit_whatever_threads_do(tmp_path):
    script = """
import threading
fd = os.open(root + '/s.jsonl', os.O_WRONLY | os.O_CREAT | os.O_APPEND)
def work(name):
    for number in range(20):
        try: os.write(fd, b'{"type":"%b","n":%d}\\n' % (name, number))
        except OSError: print(name.decode(), number)
for name in (b'policy', b'gap', b'turn_end'): threading.Thread(target=work, args=[name]).start()
"""
    assert run(tmp_path, python(script), Fault(action="error", record="gap", occurrence=7, attempts=1))[1] == "gap 6\n"


def test_a_full_disk_refuses_allocation_but_not_truncation(tmp_path):
    script = """
fd = os.open(root + '/s.jsonl', os.O_WRONLY | os.O_CREAT)
print(attempt(os.write, fd, b'x'), attempt(os.posix_fallocate, fd, 0, 4096), attempt(os.ftruncate, fd, 0))
"""
    assert run(tmp_path, python(script), Fault(action="error", operation="write"))[1] == "ENOSPC ENOSPC ok\n"


@pytest.mark.parametrize(
    ("errno", "answers"),
    [
        ("EMFILE", "ok EMFILE ok EMFILE ok ok"),
        ("ENOSPC", "ENOSPC ok ENOSPC ok ok ok"),
        ("EIO", "EIO ok EIO ok EIO ok"),
    ],
)
def test_a_realistic_fault_fails_only_the_calls_that_could_give_its_error(tmp_path, errno, answers):
    script = """
path = root + '/s.jsonl'
fd = os.open(path, os.O_RDWR)
print(attempt(os.write, fd, b'x'), attempt(os.open, path, os.O_WRONLY | os.O_CREAT), attempt(os.fsync, fd),
      attempt(os.open, path, os.O_RDONLY), attempt(os.read, fd, 1), attempt(os.stat, path))
"""
    (tmp_path / "s.jsonl").touch()
    fault = Fault(action="error", errno=errno, occurrence=2, realistic=True)
    assert run(tmp_path, python(script), fault, watch=WATCHABLE)[1].strip() == answers


@pytest.mark.parametrize("errno", ["ENOSPC", "EBADF", "EPIPE"])
@pytest.mark.parametrize("language", ["python", "node", "c"])
def test_stderr_fails_from_the_start_and_recovers(tmp_path, c_toy, language, errno):
    command = {
        "python": lambda: python("print(attempt(os.write, 2, b'one'), attempt(os.write, os.dup(2), b'two'))"),
        "node": lambda: node("console.log(...['one', 'two'].map((text) => attempt(() => fs.writeSync(2, text))))"),
        "c": lambda: c_toy("stderr"),
    }[language]()
    needs("seccomp")
    fault = Fault(action="error", places=("stderr",), errno=errno, attempts=1)
    with Subject([*command, str(tmp_path)], tmp_path, "seccomp", faults=[fault]) as subject:
        assert subject.communicate(timeout=PATIENCE) == (f"{errno} ok\n".encode(), b"two")
    assert (subject.refused_stderr, subject.trace, subject.faulted) == ([b"one"], [], set())


def test_a_full_disk_can_spread_to_stderr(tmp_path):
    script = 'printf early >&2; printf x >"$0/s.jsonl"; printf notice >&2 || echo refused'
    subject, stdout = run(tmp_path, shell(script), Fault(action="error", spreads_to=("stream", "stderr")))
    assert (stdout, subject.faulted) == ("refused\n", {"stream"})
    assert b"notice" in subject.refused_stderr
    assert b"early" not in subject.refused_stderr


@pytest.mark.parametrize(("place", "name"), [("stream", "a.jsonl"), ("store", "payloads/a")])
@pytest.mark.parametrize("looks_first", [True, False])
def test_a_name_is_taken_before_the_writer_can_look(tmp_path, place, name, looks_first):
    steps = [f"print(os.path.exists(root + '/{name}'))", "os.mkdir(root + '/.a.writer')"][:: 1 if looks_first else -1]
    fault = Fault(action="occupy", places=(place,), at_first_sight=True)
    subject, stdout = run(tmp_path, python("\n".join([*steps, "os.mkdir(root + '/.b.writer')"])), fault)
    assert (stdout, subject.returncode, subject.armed[0].occupied) == ("True\n", 0, name)
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 1
    assert subject.unexplained() == {}


@pytest.mark.parametrize("look", ["os.listdir(root)", "os.path.exists(root + '/a.jsonl')"])
def test_a_name_is_not_taken_once_the_writer_has_looked(tmp_path, look):
    needs("seccomp")
    fault = Fault(action="occupy", at_first_sight=True)
    script = f"{look}; print(flush=True); input(); os.mkdir(root + '/.a.writer')"
    with Subject([*python(script), str(tmp_path)], tmp_path, "seccomp", watch=fault.watches) as subject:
        subject.stdout.readline()
        handle = subject.arm(fault)
        subject.communicate(b"\n", PATIENCE)
    assert (handle.fired, [path.name for path in tmp_path.iterdir()]) == (False, [".a.writer"])


def test_a_store_fault_leaves_the_stream_alone_unless_it_spreads(tmp_path):
    with toy(tmp_path) as subject:
        subject.arm(Fault(action="error", places=("store",), operation="rename"))
        assert [say(subject, b"capture 5\n"), say(subject), subject.faulted] == ["ENOSPC", WHOLE, {"store"}]
        subject.lift()
        subject.arm(Fault(action="tear", places=("store",), spreads_to=("store", "stream")))
        assert [say(subject, b"capture 9\n"), say(subject)] == ["ENOSPC", "ENOSPC"]
        assert subject.faulted == {"store", "stream"}


@pytest.mark.parametrize(("errno", "left"), [("ENOSPC", False), ("EIO", True)])
def test_a_full_disk_still_lets_files_be_removed(tmp_path, errno, left):
    script = 'echo x >"$0/s.jsonl"; rm "$0/s.jsonl"'
    run(tmp_path, shell(script), Fault(action="error", operation="write", errno=errno))
    assert (tmp_path / "s.jsonl").exists() == left


def test_faults_take_turns_and_lift_singly(tmp_path):
    with toy(tmp_path) as subject:
        first = subject.arm(Fault(action="error", errno="EIO"))
        second = subject.arm(Fault(action="tear", cut=2, attempts=0))
        assert (say(subject), second.fired) == ("EIO", False)
        subject.lift(first)
        assert [say(subject), say(subject)] == ["2", WHOLE]


@pytest.mark.parametrize(("cut", "left"), [(None, b""), (4, RECORD[:4])])
@pytest.mark.parametrize("style", ["launcher", "node-async"])
def test_a_kill_lands_before_or_inside_the_call(tmp_path, style, cut, left):
    with toy(tmp_path, style=style) as subject:
        handle = subject.arm(Fault(action="kill", cut=cut, occurrence=2))
        assert [say(subject), say(subject)] == [WHOLE, ""]
        assert subject.wait(PATIENCE) == -signal.SIGKILL
        assert (handle.fired, subject.killed, subject.faulted) == (True, True, set())
    assert (tmp_path / "s.jsonl").read_bytes() == RECORD + left


def test_occupy_takes_the_very_name(tmp_path):
    script = 'mkdir "$0/.$$.writer" || echo taken; set -C; echo x >"$0/$$.jsonl"'
    faults = Fault(action="occupy", places=("reservation",)), Fault(action="occupy")
    subject, stdout = run(tmp_path, shell(script), *faults)
    stream = tmp_path / f"{subject.pid}.jsonl"
    assert (stdout, stream.read_bytes()) == ("taken\n", occupant(str(stream)))
    assert json.loads(stream.read_bytes())["stream_id"] == str(subject.pid)
    assert [(each.injected, each.existed) for each in subject.trace] == [("occupy", True)] * 2
    assert subject.unexplained() == {}


def test_tears_never_hit_another_thread(tmp_path):
    script = """
import threading
def bystander():
    fd = os.open(root + '/../elsewhere', os.O_WRONLY | os.O_CREAT)
    while not done:
        if os.pwrite(fd, b'x' * 100, 100_000) != 100: os._exit(3)
done = False
threading.excepthook = lambda _: os._exit(4)
thread = threading.Thread(target=bystander); thread.start()
fd = os.open(root + '/s.jsonl', os.O_WRONLY | os.O_CREAT | os.O_APPEND)
for _ in range(100): os.write(fd, b'abcdef')
done = True
"""
    (root := tmp_path / "audit").mkdir()
    subject, _ = run(root, python(script), *[Fault(action="tear", cut=2, attempts=0)] * 100)
    assert (subject.returncode, (root / "s.jsonl").read_bytes()) == (0, b"ab" * 100)


def test_a_child_forked_during_a_tear_does_not_keep_the_limit(tmp_path):
    script = """
fd = os.open(root + '/s.jsonl', os.O_WRONLY | os.O_CREAT | os.O_APPEND)
for _ in range(20):
    os.write(fd, b'abcdef')
    if not os.fork():
        os.write(os.open(root + '/other', os.O_WRONLY | os.O_CREAT | os.O_APPEND), b'x' * 100)
        os._exit(0)
    os.wait()
"""
    run(tmp_path, python(script), *[Fault(action="tear", cut=2, attempts=0)] * 20)
    assert (tmp_path / "other").stat().st_size == 2000


def test_signals_neither_double_a_call_nor_waste_a_fault(tmp_path):
    script = """
import signal
signal.signal(signal.SIGALRM, lambda *_: None)
fd = os.open(root + '/s.jsonl', os.O_WRONLY | os.O_CREAT | os.O_APPEND)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
for number in range(300):
    try: os.write(fd, b'%03d' % number)
    except OSError: pass
signal.setitimer(signal.ITIMER_REAL, 0)
"""
    subject, _ = run(tmp_path, python(script), Fault(action="error", operation="write", occurrence=101, attempts=100))
    assert [each.data for each in subject.trace[1:]] == [b"%03d" % number for number in range(300)]
    assert (tmp_path / "s.jsonl").read_bytes() == b"".join(b"%03d" % n for n in [*range(100), *range(200, 300)])


def test_subjects_share_a_directory_but_not_their_faults(tmp_path):
    def write(cut):
        script = f'printf 0123456789 >>"$0/{cut}.jsonl"'
        subject, _ = run(tmp_path, shell(script), Fault(action="tear", cut=cut))
        return {each.path for each in subject.trace}, (tmp_path / f"{cut}.jsonl").stat().st_size

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write, range(1, 9))) == [({f"{cut}.jsonl"}, cut) for cut in range(1, 9)]
