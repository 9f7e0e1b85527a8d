import os
import shutil
import time

import pytest

from corteza_conformance.evidence.snapshot import take_snapshot
from corteza_conformance.faults.model import Fault
from tests.faults.toys import RECORD, python, run, say, shell, toy

LIFE = """
os.mkdir(root)
os.mkdir(root + '/.s.writer', 0o700)
stream = os.open(root + '/s.jsonl', os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
os.write(stream, b'one')
os.fsync(stream)
folder = os.open(root, os.O_RDONLY)
os.rmdir('.s.writer', dir_fd=folder)
os.chdir(root)
os.mkdir('payloads/')
with open('payloads/../payloads/a.tmp', 'wb') as file: file.write(b'two')
os.link('payloads/a.tmp', 'payloads/b')
os.rename('payloads/a.tmp', 'payloads/a')
os.truncate('payloads/b', 1)
os.unlink('payloads/b')
os.rename('payloads/a', root + '-sibling')
open(root + '-sibling', 'w').write('outside')
open('s.jsonl').read()
"""


def test_the_trace_holds_every_change_inside_and_no_other(tmp_path):
    started = time.time()
    subject, _ = run(tmp_path / "audit", python(LIFE), umask=0o027)
    times = [started, *(each.time for each in subject.trace), time.time()]
    assert times == sorted(times)
    assert [(each.operation, each.place, each.path, each.existed) for each in subject.trace] == [
        ("mkdir", "other", ".", False),
        ("mkdir", "reservation", ".s.writer", False),
        ("open", "stream", "s.jsonl", False),
        ("write", "stream", "s.jsonl", True),
        ("sync", "stream", "s.jsonl", True),
        ("rmdir", "reservation", ".s.writer", True),
        ("mkdir", "store", "payloads", False),
        ("open", "store", "payloads/a.tmp", False),
        ("write", "store", "payloads/a.tmp", True),
        ("link", "store", "payloads/b", False),
        ("rename", "store", "payloads/a", False),
        ("truncate", "store", "payloads/b", True),
        ("unlink", "store", "payloads/b", True),
        ("unlink", "store", "payloads/a", True),
    ]
    assert [each.data for each in subject.trace if each.data] == [b"one", b"two"]
    assert [each.source for each in subject.trace if each.source] == ["payloads/a.tmp"] * 2
    assert [each.mode for each in subject.trace[:4]] == [0o750, 0o700, 0o640, None]
    assert subject.trace[2].flags & os.O_APPEND
    assert {each.pid for each in subject.trace} == {subject.pid}
    assert subject.unexplained() == {}


def test_a_paused_directory_is_what_a_real_kill_leaves(tmp_path):
    script = shell('mkdir "$0" "$0/.s.writer"; echo a >>"$0/s.jsonl"; rmdir "$0/.s.writer"; echo b >>"$0/s.jsonl"')
    states = []
    run(tmp_path / "clean", script, on_mutation=lambda _: states.append(take_snapshot(tmp_path / "clean")))
    assert len(states) == 7
    for index, state in enumerate(states):
        kill = Fault(action="kill", places=("stream", "reservation", "other"), occurrence=index + 1)
        run(tmp_path / str(index), script, kill)
        assert take_snapshot(tmp_path / str(index)) == state


def test_other_threads_have_settled_before_the_callback(tmp_path):
    script = """
import threading
fd = os.open(root + '/s.jsonl', os.O_WRONLY | os.O_CREAT | os.O_APPEND)
for _ in range(4): threading.Thread(target=lambda: [os.write(fd, b'x' * 50_000) for _ in range(25)]).start()
"""
    sizes = []

    def measure(call):
        if call.data:
            sizes.append((tmp_path / "s.jsonl").stat().st_size)

    subject, _ = run(tmp_path, python(script), on_mutation=measure)
    assert sizes == list(range(0, 5_000_000, 50_000))
    assert {each.pid for each in subject.trace} == {subject.pid}


def test_a_failing_callback_ends_the_subject_and_is_raised(tmp_path):
    with pytest.raises(ZeroDivisionError):
        run(tmp_path, shell('echo x >"$0/s.jsonl"; sleep 600'), on_mutation=lambda _: 1 / 0)
    assert not (tmp_path / "s.jsonl").exists()


def test_a_symlinked_root_that_does_not_exist_yet_is_followed(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    with toy(tmp_path / "link" / "audit") as subject:
        say(subject)
    assert [each.path for each in subject.trace] == [".", "s.jsonl", "s.jsonl"]


def test_odd_names_and_bad_arguments_do_not_upset_the_supervisor(tmp_path):
    script = """
import ctypes
libc = ctypes.CDLL(None)
fd = os.open(os.fsencode(root) + b'/\\xff\\n.jsonl', os.O_WRONLY | os.O_CREAT)
print(libc.write(fd, None, 5), libc.write(999, b'x', 1), libc.mkdir(None, 0), libc.writev(fd, None, -1),
      libc.write(fd, b'x', ctypes.c_size_t(-1)), libc.mkdir(b'', 0))
"""
    subject, stdout = run(tmp_path, python(script))
    assert (stdout.split(), subject.trace[0].path) == (["-1"] * 6, os.fsdecode(b"\xff\n.jsonl"))


def test_io_uring_cannot_hide_writes(tmp_path):
    with toy(tmp_path, style="node-async", env={**os.environ, "UV_USE_IO_URING": "1"}) as subject:
        say(subject)
    assert [each.data for each in subject.trace if each.data] == [RECORD]


def test_changes_by_a_stranger_are_unexplained(tmp_path):
    for name in ("kept", "removed"):
        (tmp_path / name).write_text("old")
    with toy(tmp_path) as subject:
        say(subject)
        shutil.move(tmp_path / "removed", tmp_path / "new")
        (tmp_path / "s.jsonl").write_bytes(RECORD * 2)
    assert list(subject.unexplained()) == ["new", "removed", "s.jsonl"]
