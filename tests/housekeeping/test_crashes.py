"""Each job, as a real process, killed or starved at the suite's own crash points."""

import json
import shutil
import sys

import pytest

from corteza_conformance.faults.model import Fault
from corteza_conformance.faults.subject import Subject
from corteza_ref import audit_read
from tests.reading.support import age, cli, path_of, record_turn, snapshot

pytestmark = pytest.mark.usefixtures("seccomp")

SAMPLE = 4
EVERYWHERE = ("stream", "store", "reservation", "other")
ARGUMENTS = {
    "backup": lambda work: ["backup", work / "audit", work / "new"],
    "restore": lambda work: ["restore", work / "copy", work / "new"],
    "archive": lambda work: ["archive", work / "audit", "--apply"],
    "archive --to": lambda work: ["archive", work / "audit", "--apply", "--to", work / "cold"],
    "restore a pack": lambda work: ["restore", next(work.glob("packs/*")), work / "emptied"],
    "cleanup": lambda work: ["cleanup", work / "audit", "--apply"],
    "expire": lambda work: ["expire", work / "audit", "--apply"],
}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    work = tmp_path_factory.mktemp("start")
    writer, manifest = record_turn(work / "audit")
    path_of(manifest["request"], ".tmp").write_bytes(b"half")
    path_of(manifest["settings"], ".tmp").write_bytes(b"half")
    age(work)
    assert cli("backup", writer.root, work / "copy").exit_code == 0
    emptied = shutil.copytree(writer.root, work / "emptied")
    assert cli("archive", emptied, "--apply", "--to", work / "packs").exit_code == 0
    return work


def files(root):
    return {path: file for path, file in snapshot(root).items() if file}


def check_backup(work, original, succeeded):
    assert files(work / "audit") == original
    usable = cli("restore", work / "new", work / "restored").exit_code == 0
    assert files(work / "restored") == (original if usable else {})
    assert usable or not (succeeded or (work / "new/report.json").exists())


def check_restore(work, original, succeeded):
    arrived = {path: file for path, file in files(work / "new").items() if not path.endswith(".restoring.tmp")}
    assert arrived == original if succeeded else arrived.items() <= original.items()
    assert cli(*ARGUMENTS["restore"](work)).exit_code == 0
    assert files(work / "new") == original


def check_archive(work, original, succeeded):
    def with_packs_restored(name):
        root = shutil.copytree(work / "audit", work / name, ignore=shutil.ignore_patterns("archive"))
        for pack in (work / "audit").glob("archive/*.pack.zip"):
            assert cli("restore", pack, root).exit_code == 0
        return files(root)

    assert with_packs_restored("after the fault") == original
    age(*(work / "audit").rglob("*.lock"))
    assert cli(*ARGUMENTS["archive"](work)).exit_code == 0
    assert [path.endswith(".pack.zip") for path in files(work / "audit")] == [True]
    assert with_packs_restored("after a second run") == original


def check_archive_elsewhere(work, original, succeeded):
    root = work / "audit"
    assert original.items() <= files(root).items() or list(root.glob("*.archived.json"))
    age(*root.rglob("*.lock"))
    assert cli(*ARGUMENTS["archive --to"](work)).exit_code == 0
    (trace,) = files(root)
    assert cli("restore", json.loads((root / trace).read_bytes())["pack"], root).exit_code == 0
    assert files(root) == original


def check_restore_of_pack(work, original, succeeded):
    root = work / "emptied"
    assert files(root) == original or (list(root.glob("*.archived.json")) and not succeeded)
    assert cli(*ARGUMENTS["restore a pack"](work)).exit_code == 0
    assert files(root) == original


def check_cleanup(work, original, succeeded):
    left = files(work / "audit")
    assert left.items() <= original.items()
    assert all(path.endswith(".tmp") for path in original.keys() - left.keys())


def check_expire(work, original, succeeded):
    records = [record for log in (work / "audit").glob("maintenance/*.jsonl") for record in audit_read(log).records]
    announced = {record["hash"] for record in records if record.get("status") == "intent"}
    left = files(work / "audit")
    assert {
        path.split("/")[-1] for path, file in original.items() if left.get(path) != file and path[-4:] != ".tmp"
    } <= announced
    if cli(*ARGUMENTS["expire"](work)).exit_code == 3:
        age(*(work / "audit").rglob("*.lock"))
        assert cli(*ARGUMENTS["expire"](work)).exit_code == 0
    assert not files(work / "audit/payloads")


CHECKS = {
    "backup": check_backup,
    "restore": check_restore,
    "archive": check_archive,
    "archive --to": check_archive_elsewhere,
    "restore a pack": check_restore_of_pack,
    "cleanup": check_cleanup,
    "expire": check_expire,
}


def run(job, start, work, **options):
    shutil.copytree(start, work)
    command = [sys.executable, "-m", "corteza_ref", *map(str, ARGUMENTS[job](work))]
    with Subject(command, work, "seccomp", **options) as subject:
        _, errors = subject.communicate(timeout=120)
    assert b"Traceback" not in errors
    return subject


@pytest.mark.parametrize("job", ARGUMENTS)
def test_the_state_before_every_mutation_is_safe(job, start, tmp_path):
    states = []

    def keep_state(mutation):
        states.append(shutil.copytree(tmp_path / "work", tmp_path / str(len(states))))

    assert run(job, start, tmp_path / "work", on_mutation=keep_state).returncode == 0
    assert len(states) >= 2
    for state in [*states, tmp_path / "work"]:
        CHECKS[job](state, files(start / "audit"), succeeded=state.name == "work")


@pytest.mark.parametrize("everywhere", [False, pytest.param(True, marks=pytest.mark.full)], ids=["sample", "all"])
@pytest.mark.parametrize("job", ARGUMENTS)
def test_a_kill_or_a_failing_disk_loses_nothing(job, start, tmp_path, everywhere):
    trace = run(job, start, tmp_path / "clean").trace
    faults = []
    for index, mutation in enumerate(trace):
        occurrence = sum(earlier.operation == mutation.operation for earlier in trace[: index + 1])
        point = {"places": EVERYWHERE, "operation": mutation.operation, "occurrence": occurrence}
        faults += [Fault(action="kill", **point), Fault(action="error", errno="EIO", **point)]
        if mutation.operation == "write":
            faults += [Fault(action="kill", cut="half", **point), Fault(action="tear", cut="half", **point)]
    for number, fault in enumerate(faults if everywhere else faults[:: len(faults) // SAMPLE | 1]):
        subject = run(job, start, tmp_path / str(number), faults=[fault])
        assert subject.armed[0].fired, fault
        CHECKS[job](tmp_path / str(number), files(start / "audit"), succeeded=subject.returncode == 0)
