"""Calls that are traced only on request: reads, stat, listing, close, and changes of mode and times."""

import pytest

from corteza_conformance.faults.model import WATCHABLE, Fault, FaultError
from corteza_conformance.faults.subject import Subject
from tests.faults.toys import PATIENCE, needs, node, python, run, toy

PYTHON_CALLS = """
path = root + '/payloads/a'
fd = os.open(path, os.O_WRONLY)
os.write(fd, b'x')
print(attempt(os.close, fd), attempt(lambda: os.read(os.open(path, 0), 1)), attempt(os.stat, path),
      attempt(os.listdir, root + '/payloads'), attempt(os.chmod, path, 0o600), attempt(os.utime, path))
"""
NODE_CALLS = """
const file = `${root}/payloads/a`, fd = fs.openSync(file, 'r+');
fs.writeSync(fd, 'x');
console.log(...[() => fs.closeSync(fd), () => fs.readSync(fs.openSync(file), Buffer.alloc(1)), () => fs.statSync(file),
  () => fs.readdirSync(`${root}/payloads`), () => fs.chmodSync(file, 0o600), () => fs.utimesSync(file, 1, 1)
].map(attempt))
"""
POSITIONS = {"close": 0, "read-open": 1, "read": 1, "stat": 2, "list": 3, "chmod": 4, "utimes": 5}


@pytest.fixture(autouse=True)
def payload(tmp_path):
    (tmp_path / "payloads").mkdir()
    (tmp_path / "payloads/a").touch()


@pytest.mark.parametrize("operation", sorted(WATCHABLE))
@pytest.mark.parametrize(("language", "script"), [(python, PYTHON_CALLS), (node, NODE_CALLS)], ids=["python", "node"])
def test_each_call_can_fail_and_then_joins_the_trace(tmp_path, language, script, operation):
    announced = []
    fault = Fault(action="error", places=("store",), operation=operation, errno="EIO", attempts=1)
    subject, stdout = run(tmp_path, language(script), fault, on_mutation=announced.append)
    assert stdout.split() == ["EIO" if at == POSITIONS[operation] else "ok" for at in range(6)]
    assert [call.operation for call in subject.trace] == ["open", "write", operation]
    assert announced == subject.trace
    assert {call.operation for call in subject.all_calls} == {"open", "write", operation}


def test_watching_changes_neither_the_trace_nor_what_other_faults_hit(tmp_path):
    script = f"{PYTHON_CALLS}print(attempt(os.unlink, path), attempt(os.stat, path))"
    fault = Fault(action="error", places=("store",), occurrence=3, errno="EIO")
    subject, stdout = run(tmp_path, python(script), fault, watch=WATCHABLE)
    assert stdout.split() == [*["ok"] * 6, "EIO", "ok"]
    assert [call.operation for call in subject.trace] == ["open", "write", "unlink"]
    assert {call.operation for call in subject.all_calls} >= WATCHABLE


def test_a_lasting_read_fault_leaves_writes_alone(tmp_path):
    script = (
        "fd = os.open(root + '/payloads/a', 2); print(*(attempt(*c) for c in [(os.read, fd, 1), (os.fsync, fd)] * 2))"
    )
    fault = Fault(action="error", places=("store",), operation="read", errno="EIO")
    assert run(tmp_path, python(script), fault)[1] == "EIO ok EIO ok\n"


def test_a_fault_needs_its_calls_watched_from_the_start(tmp_path):
    with toy(tmp_path) as subject, pytest.raises(FaultError, match="does not watch"):
        subject.arm(Fault(action="error", operation="stat"))


def test_a_failed_close_still_releases_the_file(tmp_path):
    script = """
import fcntl, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (16, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
answers = set()
for _ in range(50):
    fd = os.open(root + '/payloads/a', os.O_WRONLY)
    fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    answers.add((attempt(os.close, fd), attempt(os.write, fd, b'x')))
print(*answers)
os.mkdir(root + '/done')
"""
    counts = []
    fault = Fault(action="error", places=("store",), operation="close", errno="EIO")
    needs("seccomp")
    subject = Subject(
        [*python(script), str(tmp_path)],
        tmp_path,
        "seccomp",
        faults=[fault],
        on_mutation=lambda call: call.path == "done" and counts.append(subject.descriptors()),
    )
    with subject:
        assert subject.communicate(timeout=PATIENCE)[0] == b"('EIO', 'EBADF')\n"
    assert counts == [(0, 3)]
