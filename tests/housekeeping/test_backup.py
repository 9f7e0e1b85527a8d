import json
import os
import stat
from importlib.resources import files

import jsonschema
import pytest

from corteza_ref import (
    PayloadExpiredError,
    Writer,
    audit_payload_expire,
    audit_payload_pin,
    audit_payload_read,
    audit_read,
)
from corteza_ref.housekeeping import backup as backup_module
from corteza_ref.housekeeping.job import working_in
from tests.reading.support import RUNTIME, age, ask, cli, path_of, snapshot

SCHEMA = json.loads((files("corteza_conformance.schemas") / "backup-report.json").read_bytes())


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"


def back_up(root, copy):
    result = cli("backup", root, copy, "--format", "json")
    report = json.loads(result.stdout)
    jsonschema.validate(report, SCHEMA)
    assert result.exit_code == {"complete": 0, "partial": 3, "failed": 1}[report["status"]]
    return report


def edit_manifest(copy, old, new):
    manifest = copy / "manifest.jsonl"
    assert old in manifest.read_text()
    manifest.write_text(manifest.read_text().replace(old, new))


def test_a_round_trip_is_exact_and_private(root, ref, copy, target):
    audit_payload_pin(ref)
    (root / ".crashed.writer").mkdir()
    (root / os.fsdecode(b"notes \xff\n")).write_bytes(b"unknown")
    age(path_of(ref), root / ".crashed.writer")
    before, umask = snapshot(root), os.umask(0)
    try:
        report = back_up(root, copy)
        assert cli("restore", copy, target).exit_code == 0
    finally:
        os.umask(umask)
    assert (report["status"], report) == ("complete", json.loads((copy / "report.json").read_bytes()))
    assert snapshot(target) == snapshot(root) == before
    assert (target / ".crashed.writer").stat().st_mtime_ns == (root / ".crashed.writer").stat().st_mtime_ns
    made = [copy, target, *copy.rglob("*"), *target.rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in made} == {0o600, 0o700}


def test_cortezas_trees_come_back(corteza_trees, copy, target):
    report = back_up(corteza_trees, copy)
    assert report["status"] == "complete"
    assert "truncated-payload" in {problem["path"].split("/")[0] for problem in report["damaged"]}
    cli("restore", copy, target)
    assert snapshot(target) == snapshot(corteza_trees)


def test_a_partial_backup_and_its_restore_name_what_they_lack(root, stream, copy, target):
    os.mkfifo(root / "fifo.jsonl")
    (root / "link").symlink_to(stream)
    report = back_up(root, copy)
    assert (report["status"], [problem["path"] for problem in report["missing"]]) == ("partial", ["fifo.jsonl", "link"])
    result = cli("restore", copy, target)
    assert (result.exit_code, "not restored: link" in result.stdout) == (3, True)


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
def test_unreadable_parts_are_missing(root, stream, ref, copy):
    (root / "closed").mkdir(mode=0)
    stream.chmod(0)
    assert {problem["path"] for problem in back_up(root, copy)["missing"]} == {stream.name, "closed"}


def test_a_backup_that_cannot_start_fails_and_changes_nothing(root, ref, copy, tmp_path):
    copy.mkdir()
    (copy / "precious").touch()
    before = snapshot(tmp_path)
    for source, destination in ((root, copy), (root, root / "inside"), (tmp_path / "absent", tmp_path / "new")):
        assert back_up(source, destination)["status"] == "failed"
    assert snapshot(tmp_path) == before


def test_a_copy_that_reads_back_wrong_is_no_backup(root, stream, copy, target, monkeypatch):
    verify = backup_module._verify
    monkeypatch.setattr(backup_module, "_verify", lambda at: ((at / "files" / stream.name).write_text("x"), verify(at)))
    assert "does not match" in back_up(root, copy)["error"]
    assert "unfinished" in cli("restore", copy, target).stderr


def test_a_backup_beside_a_live_writer_has_every_payload_it_cites(root, copy, monkeypatch):
    writer, hash_and_copy = Writer(root, runtime=RUNTIME), backup_module._hash_and_copy
    turn = writer.turn()
    texts = iter(range(1000))
    ask(turn, "first")
    monkeypatch.setattr(
        backup_module, "_hash_and_copy", lambda *arguments: (ask(turn, next(texts)), hash_and_copy(*arguments))[1]
    )
    assert back_up(root, copy)["status"] == "complete"
    turn.end()
    writer.close()
    records = audit_read(copy / "files" / writer.stream.path.name).records
    refs = [record["manifest"]["request"] for record in records if "manifest" in record]
    assert refs
    assert all(audit_payload_read(ref, root=copy / "files") for ref in refs)


def test_restore_overwrites_nothing_and_follows_no_link(root, stream, copy, target, tmp_path):
    back_up(root, copy)
    (outside := tmp_path / "outside").mkdir()
    target.mkdir()
    (target / "payloads").symlink_to(outside)
    (target / stream.name).write_text("newer")
    assert cli("restore", copy, target).exit_code == 1
    assert (snapshot(outside), (target / stream.name).read_text()) == ({}, "newer")


def test_restore_skips_a_damaged_file_and_brings_the_rest(root, ref, copy, target):
    back_up(root, copy)
    next(copy.rglob(ref["hash"])).write_bytes(b"rot")
    assert cli("restore", copy, target).exit_code == 3
    assert snapshot(target) == {path: file for path, file in snapshot(root).items() if ref["hash"] not in path}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"path":"payloads"', '"path":"../escaped"', "outside the target"),
        ('"path":"payloads"', '"path":"TMP/escaped"', "outside the target"),
        ('"path":"payloads"', r'"path":"a\u0000"', "outside the target"),
        ('"version":1', '"version":2', "format version 2"),
        ('"kind":"directory"', '"kind":"symlink"', "not a valid entry"),
        ('{"entries":', '{"entries":1', "not a valid entry or count"),
        ("}\n", "\n", "cannot be read"),
    ],
)
def test_an_untrustworthy_manifest_restores_nothing(root, ref, copy, target, tmp_path, old, new, message):
    back_up(root, copy)
    edit_manifest(copy, old, new.replace("TMP", str(tmp_path)))
    result = cli("restore", copy, target)
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert sorted(os.listdir(tmp_path)) == ["audit", "copy"]


def test_a_manifest_cut_at_a_line_is_noticed(root, ref, copy, target):
    back_up(root, copy)
    manifest = copy / "manifest.jsonl"
    manifest.write_bytes(b"".join(manifest.read_bytes().splitlines(keepends=True)[:-2]))
    assert "cut short" in cli("restore", copy, target).stderr


def test_a_backup_and_a_job_that_removes_files_never_overlap(root, stream, copy, target, monkeypatch):
    with working_in(root):
        assert "another housekeeping job" in back_up(root, copy)["error"]
    age(root)
    jobs = [("archive", root), ("expire", root), ("expire", root / "payloads" / stream.stem), ("cleanup", root)]
    verify, during = backup_module._verify, []
    monkeypatch.setattr(
        backup_module,
        "_verify",
        lambda path: (during.extend(cli(*job, "--apply").exit_code for job in jobs), verify(path)),
    )
    assert (back_up(root, target)["status"], during, stream.exists()) == ("complete", [1] * 4, True)


def test_a_file_that_shrinks_while_it_is_copied_makes_the_backup_partial(root, stream, copy, monkeypatch):
    (root / "notes").write_bytes(b"0123456789")
    hash_and_copy = backup_module._hash_and_copy

    def shrink_first(source, size, *target):
        if size == 10 and target:
            os.truncate(root / "notes", 3)
        return hash_and_copy(source, size, *target)

    monkeypatch.setattr(backup_module, "_hash_and_copy", shrink_first)
    report = back_up(root, copy)
    assert (report["status"], [problem["path"] for problem in report["missing"]]) == ("partial", ["notes"])


def test_what_a_killed_restore_left_is_restored_like_any_file(root, stream, copy, target):
    (root / ".restoring.tmp").write_bytes(b"half")
    (root / "notes").write_bytes(b"after it")
    back_up(root, copy)
    assert cli("restore", copy, target).exit_code == 0
    assert snapshot(target) == snapshot(root)


@pytest.mark.parametrize("job", ["expire", "archive", "cleanup"])
def test_a_job_given_a_wider_directory_leaves_the_backups_in_it(root, ref, copy, tmp_path, job):
    path_of(ref, ".tmp").write_bytes(b"half")
    age(root)
    back_up(root, copy)
    before, source = snapshot(copy), snapshot(root)
    result = cli(job, tmp_path, "--apply")
    assert (result.exit_code, snapshot(copy)) == (0, before)
    assert "part of a backup" in result.stdout
    assert snapshot(root) != source


def test_a_payload_that_a_host_expires_during_a_backup_is_explained_in_it(root, ref, copy, monkeypatch):
    (root / "maintenance").mkdir()
    (root / "maintenance" / "notes").touch()
    hash_and_copy = backup_module._hash_and_copy

    def expire_after_the_logs_were_listed(source, size, *target):
        if size == 0 and target:
            audit_payload_expire(ref["store"], days=0, dry_run=False)
        return hash_and_copy(source, size, *target)

    monkeypatch.setattr(backup_module, "_hash_and_copy", expire_after_the_logs_were_listed)
    assert back_up(root, copy)["status"] == "complete"
    with pytest.raises(PayloadExpiredError):
        audit_payload_read(ref, root=copy / "files")


def test_many_files_come_back(root, ref, copy, target):
    for number in range(200):
        (root / f"note {number}").write_bytes(bytes(number))
    assert back_up(root, copy)["files"] > 200
    assert (cli("restore", copy, target).exit_code, snapshot(target)) == (0, snapshot(root))
