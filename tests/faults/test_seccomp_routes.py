"""Bytes that reach the directory by another route than write(2) on a plain path are traced, or else reported."""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from corteza_conformance.faults.model import Fault
from tests.faults.toys import PATIENCE, needs, node, python, run, say, shell, toy

DIGITS = b"0123456789"
OPEN = "import mmap; fd = os.open(root + '/s.jsonl', os.O_RDWR | os.O_CREAT)\n"
WRITER = """
os.mkdir(root + '/.s.writer')
os.mkdir(root + '/payloads')
staged = os.open(root + '/payloads', os.O_TMPFILE | os.O_WRONLY)
os.write(staged, b'abc')
if os.path.exists('/proc/self'): os.link(f'/proc/self/fd/{staged}', root + '/payloads/a', src_dir_fd=staged)
os.write(os.open(root + '/payloads/../s.jsonl', os.O_WRONLY | os.O_CREAT), b'0123456789')
os.rmdir(root + '/.s.writer')
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "audit").mkdir()
    return tmp_path / "audit"


def written(subject):
    return [call.data for call in subject.trace if call.operation == "write"]


def in_a_mount_namespace(mounts, command):
    launcher = ["unshare", "-Urm", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*launcher, "mount --bind /tmp /tmp"]).returncode:
        pytest.skip("mount namespaces are not allowed here")
    return [*launcher, f'{mounts} && exec "$@"', "sh", *command]


@pytest.mark.parametrize("route", ["sendfile", "copy_file_range", "splice"])
@pytest.mark.parametrize(
    ("faults", "answers", "content"),
    [
        ([], "10 10", DIGITS * 2),
        ([Fault(action="error", operation="write", attempts=1)], "ENOSPC 10", DIGITS),
        ([Fault(action="tear", occurrence=2, cut=4)], "10 4", DIGITS + b"0123"),
    ],
)
def test_a_copy_within_the_kernel_is_traced_failed_and_cut(root, c_toy, route, faults, answers, content):
    subject, stdout = run(root, c_toy(route), *faults)
    assert (stdout.split(), (root / "s.jsonl").read_bytes()) == (answers.split(), content)
    assert (written(subject), subject.unexplained()) == ([DIGITS] * 2, {})


def test_a_clone_can_fail_and_shows_only_what_landed(root, c_toy):
    subject, stdout = run(root, c_toy("clone"), Fault(action="error", operation="write", attempts=1))
    assert stdout.startswith("ENOSPC\n")
    assert (written(subject), subject.unexplained()) == ([b".." + DIGITS, (root / "s.jsonl").read_bytes()], {})


@pytest.mark.parametrize("copier", ["cp", "node", "shutil"])
def test_a_copied_file_is_traced_once_whichever_calls_are_tried(root, copier):
    content = os.urandom(3_000_000)
    (root.parent / "source").write_bytes(content)
    command = {
        "cp": lambda: shell('cp "$0/../source" "$0/a"'),
        "node": lambda: node("fs.copyFileSync(`${root}/../source`, `${root}/a`, fs.constants.COPYFILE_FICLONE)"),
        "shutil": lambda: python("import shutil; shutil.copyfile(root + '/../source', root + '/a')"),
    }[copier]()
    subject, _ = run(root, command)
    assert (b"".join(written(subject)) == content, subject.unexplained()) == (True, {})


def test_a_copy_is_not_cut_where_that_would_kill_the_writer(root):
    script = (
        f"{OPEN}import signal; signal.signal(25, signal.SIG_DFL); os.sendfile(fd, os.open(sys.executable, 0), 0, 9)"
    )
    subject, _ = run(root, python(script), Fault(action="tear"))
    assert (subject.returncode, subject.armed[0].fired) == (0, False)


def test_a_writable_mapping_can_be_refused(root):
    script = f"{OPEN}os.ftruncate(fd, 4); print(attempt(mmap.mmap, fd, 4))"
    subject, stdout = run(root, python(script), Fault(action="error", operation="map", errno="ENOMEM"))
    assert (stdout, subject.unexplained()) == ("ENOMEM\n", {})


@pytest.mark.parametrize(
    "prefix",
    [
        "/proc/self/cwd",
        "/proc/thread-self/cwd",
        "/proc/{os.getpid()}/cwd",
        "/proc/self/task/{os.getpid()}/cwd/../audit",
        "/proc/self/root{root}",
        "/dev/fd/{os.open(root, 0)}",
        "../link",
    ],
)
def test_a_path_means_what_it_means_to_the_writer(root, prefix):
    (root.parent / "link").symlink_to("/proc/self/cwd")
    assert_writer_is_seen(root, python(f"os.chdir(root); root = f'{prefix}'{WRITER}"))


@pytest.mark.parametrize(
    ("mounts", "entry"),
    [
        ("mount --bind audit inside", "root = 'inside'"),
        ("mount --bind audit inside", "root = os.path.abspath('inside')"),
        ("mount --bind audit inside && mount -t tmpfs none audit", "open('audit/x', 'w'); root = 'inside'"),
        ("true", "os.chroot('.'); root = '/../audit'"),
        ("ln -s /inside link && mount --bind audit inside", "os.chroot('.'); root = 'link'"),
    ],
)
def test_mounts_and_roots_of_the_writers_own_are_followed(root, mounts, entry):
    (root.parent / "inside").mkdir()
    assert_writer_is_seen(root, in_a_mount_namespace(mounts, python(entry + WRITER)))


def assert_writer_is_seen(root, command):
    subject, _ = run(root, command, Fault(action="tear", cut=4), cwd=root.parent)
    assert [(call.operation, call.place) for call in subject.trace if call.operation != "link"] == [
        ("mkdir", "reservation"),
        ("mkdir", "store"),
        ("open", "store"),
        ("write", "store"),
        ("open", "stream"),
        ("write", "stream"),
        ("rmdir", "reservation"),
    ]
    assert ((root / "s.jsonl").read_bytes(), subject.returncode, subject.unexplained()) == (b"0123", 0, {})


@pytest.mark.parametrize(
    ("script", "path", "reason"),
    [
        (f"{OPEN}os.ftruncate(fd, 4); mmap.mmap(fd, 4)[:] = b'abcd'", "s.jsonl", "memory mapping"),
        (f"{OPEN}os.write(fd, b'....'); mmap.mmap(fd, 4)[:] = b'abcd'; os.rename('s.jsonl', 'a')", "a", "mapping"),
        (f"{OPEN}os.sendfile(fd, os.open('/dev/urandom', 0), None, 9)", "s.jsonl", "sendfile"),
        ("open('../a', 'w').write('x'); os.rename('../a', 'b'); os.rename('b', 'c')", "c", "outside"),
        ("open('../a', 'w').write('x'); os.link('../a', 'b')", "b", "outside"),
        ("open('b', 'w').write('y'); open('../a', 'w').write('x'); os.rename('../a', 'b')", "b", "outside"),
        ("os.mkdir('../d'); open('../d/a', 'w').write('x'); os.rename('../d', 'd')", "d/a", "outside"),
        ("os.symlink('../a', 'b'); open('b', 'w').write('x')", "b", "symbolic link"),
        ("open('a', 'w'); os.link('a', '../a'); open('../a', 'w').write('x'); os.rename('a', 'b')", "b", "no traced"),
    ],
)
def test_bytes_that_no_call_shows_are_reported_with_the_reason(root, script, path, reason):
    subject, _ = run(root, python(script), cwd=root)
    assert (subject.returncode, list(subject.unexplained())) == (0, [path])
    assert reason in subject.unexplained()[path]


@pytest.mark.parametrize(
    "script",
    [
        f"{OPEN}os.write(fd, b'abcd'); mmap.mmap(fd, 4)[:]; mmap.mmap(fd, 4, prot=mmap.PROT_READ)[:]",
        f"{OPEN}os.posix_fallocate(fd, 0, 100); os.write(fd, b'abcd')",
        f"{OPEN}os.pwrite(fd, b'cd', 2); os.pwrite(fd, b'ab', 0)",
        "os.mkdir('d'); open('d/a', 'w').write('x'); os.rename('d', 'e')",
        "open('a', 'w').write('long'); open('b', 'w').write('x'); attempt(os.link, 'b', 'a')",
        "os.rename('old', 'new'); open('new', 'a').write('more')",
        "attempt(os.rename, '/proc/version', 'a'); open('a', 'w').write('copied instead')",
    ],
)
def test_nothing_that_was_seen_is_reported(root, script):
    (root / "old").write_text("old")
    subject, _ = run(root, python(script), cwd=root)
    assert (subject.returncode, subject.unexplained()) == (0, {})


def test_other_subjects_explain_their_own_files(root):
    with toy(root) as first:
        say(first)
        second, _ = run(root, shell('echo x >"$0/t.jsonl"'))
    run(root, shell('echo later >"$0/u.jsonl"'))
    assert (list(first.unexplained()), first.unexplained(second)) == (["t.jsonl"], {})


def test_a_child_that_cannot_be_read_is_reported():
    """The runner drops root's rights first, as they would let it read any process."""
    needs("seccomp")
    script = """
import ctypes
open(root + '/seen', 'w').write('abc')
fd = os.open(root + '/a.tmp', os.O_WRONLY | os.O_CREAT)
if not os.fork():
    ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); os.write(fd, b'abc'); os._exit(0)
os.wait(); os.rename(root + '/a.tmp', root + '/a')
"""
    runner = """
import sys
from corteza_conformance.faults.subject import Subject
with Subject(sys.argv[1:], sys.argv[-1], "seccomp") as subject: subject.communicate()
print(subject.unexplained())
"""
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("setpriv is not installed")
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        command = [*unprivileged, sys.executable, "-c", runner, *python(script), folder]
        stdout = subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE).stdout
    assert stdout.startswith("{'a': 'it was changed while a process ran whose memory")
    assert "--cap-add SYS_PTRACE" in stdout  # a container's root lacks that right too
    assert "'seen'" not in stdout
