import hashlib
import json
import shutil
import stat
import subprocess
import sys
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pytest

from corteza_ref import Writer, audit_payload_pin
from corteza_ref.housekeeping import archive as archive_module
from corteza_ref.housekeeping.archive import archive
from corteza_ref.housekeeping.job import working_in
from corteza_ref.housekeeping.zips import ZipWriter, members, open_member
from tests.reading.support import RUNTIME, age, cli, path_of, record_turn, snapshot


def outcomes(root):
    return [action.outcome for action in archive(root, dry_run=False)]


def test_an_idle_writer_is_previewed_packed_and_restored(root, stream):
    record_turn(root / "tool-workers")
    age(root)
    recent, _ = record_turn(root)
    before = snapshot(root)
    assert cli("archive", root).stdout.count("would archive") == 2
    assert snapshot(root) == before

    assert cli("archive", root, "--apply").exit_code == 0
    assert list(root.rglob("*.jsonl")) == [recent.stream.path]
    for pack in (root / "archive").iterdir():
        assert stat.S_IMODE(pack.stat().st_mode) == 0o600
        assert cli("restore", pack, root).exit_code == 0
    assert {path: file for path, file in snapshot(root).items() if not path.startswith("archive")} == before


@pytest.mark.parametrize("reason", ["pinned", "payload used", "renamed", "linked store", "expiry log"])
def test_a_writer_in_doubt_is_kept(root, stream, ref, reason, tmp_path):
    if reason == "pinned":
        audit_payload_pin(ref)
    elif reason == "renamed":
        stream.rename(root / "other.jsonl")
    elif reason == "linked store":
        (root / "payloads").symlink_to((root / "payloads").rename(tmp_path / "outside"))
    elif reason == "expiry log":
        (root / "maintenance").mkdir()
        stream.rename(root / "maintenance" / stream.name)
    age(tmp_path)
    if reason == "payload used":
        path_of(ref).touch()
    before = snapshot(tmp_path)
    assert (outcomes(root), snapshot(tmp_path)) == (["kept"], before)


def test_a_running_writer_is_kept_however_idle(root):
    writer = Writer(root, runtime=RUNTIME)
    writer.turn().end()
    age(root)
    assert outcomes(root) == ["kept"]
    writer.close()
    assert outcomes(root) == ["archived"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs leases")
def test_a_writer_that_takes_no_lock_is_seen_too(root, stream):
    age(root)
    with stream.open("ab"):
        assert outcomes(root) == ["kept"]


def test_unknown_files_in_a_store_stay(root, ref):
    path_of(ref, ".note").write_text("mine")
    age(root)
    assert outcomes(root) == ["archived"]
    assert list(path_of(ref).parent.iterdir()) == [path_of(ref, ".note")]


def test_nothing_is_removed_if_the_pack_is_wrong(root, ref, monkeypatch):
    age(root)
    before, add = snapshot(root), ZipWriter.add
    monkeypatch.setattr(
        ZipWriter,
        "add",
        lambda pack, name, mtime, data: add(pack, name, mtime, (part.replace(b"hello", b"HELLO") for part in data)),
    )
    assert (outcomes(root), snapshot(root)) == (["failed"], before | {"archive": None})


def test_a_writer_that_wakes_meanwhile_loses_nothing(root, stream, ref, monkeypatch):
    age(root)
    pack = archive_module._pack

    def pack_then_wake(*arguments):
        made = pack(*arguments)
        stream.write_bytes(stream.read_bytes() + b'{"type":"late"}\n')
        return made

    monkeypatch.setattr(archive_module, "_pack", pack_then_wake)
    assert outcomes(root) == ["failed"]
    assert path_of(ref).exists()
    assert b"late" in stream.read_bytes()


def test_an_earlier_pack_is_never_replaced(root, stream):
    first_line = stream.read_bytes().splitlines(keepends=True)[0]
    age(root)
    outcomes(root)
    first = snapshot(root / "archive")
    stream.write_bytes(first_line)
    age(stream)
    assert outcomes(root) == ["archived"]
    assert first.items() < snapshot(root / "archive").items()


def test_a_damaged_pack_gives_no_wrong_file(root, stream, tmp_path):
    age(root)
    before = snapshot(root)
    outcomes(root)
    (pack,) = (root / "archive").iterdir()
    whole = pack.read_bytes()
    for at in range(0, len(whole), 41):
        pack.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        result = cli("restore", pack, tmp_path / str(at))
        restored = snapshot(tmp_path / str(at))
        assert restored.items() <= before.items()
        assert (result.exit_code == 0) == (restored == before)
        assert cli("expire", root).exit_code == 0


def test_jobs_take_turns(root, stream):
    with working_in(root):
        assert "another housekeeping job" in cli("archive", root, "--apply").stderr


def test_a_pack_that_goes_elsewhere_leaves_a_trace_until_it_is_restored(root, stream, tmp_path):
    streams = [stream, record_turn(root / "tool-workers")[0].stream.path]
    age(root)
    before = snapshot(root)
    assert cli("archive", root, "--apply", "--to", tmp_path / "cold").exit_code == 0
    for each in streams:
        path, pack = each.with_suffix(".archived.json"), tmp_path / "cold" / f"{each.stem}.pack.zip"
        trace = json.loads(path.read_bytes())
        assert datetime.fromisoformat(trace.pop("archived_at")).tzinfo == UTC
        assert trace == {"version": 1, "stream_id": each.stem, "pack": str(pack)}
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert (cli("restore", pack, tmp_path / "scratch").exit_code, path.exists()) == (0, True)
        assert cli("restore", pack, root).exit_code == 0
    assert snapshot(root) == before


def test_archiving_a_wider_folder_leaves_a_trace_in_each_audit_directory(root, stream, tmp_path):
    age(root)
    assert outcomes(tmp_path) == ["archived"]
    assert stream.with_suffix(".archived.json").exists()


def test_a_trace_outlives_a_restore_that_is_not_whole(root, stream, ref, tmp_path):
    age(root)
    cli("archive", root, "--apply", "--to", tmp_path / "cold")
    path_of(ref).mkdir(parents=True)
    assert cli("restore", next((tmp_path / "cold").iterdir()), root).exit_code == 3
    assert stream.with_suffix(".archived.json").exists()


@pytest.mark.full
def test_memory_does_not_grow_with_the_number_of_payloads(tmp_path):
    def peak(count):
        writer, _ = record_turn(tmp_path / str(count))
        for data in (b"%d" % number for number in range(count)):
            (writer.store.directory / hashlib.sha256(data).hexdigest()).write_bytes(data)
        age(writer.root)
        tracemalloc.start()
        try:
            assert outcomes(writer.root) == ["archived"]
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(16_000) < peak(8000) + 400_000  # Both fill every buffer.


@pytest.mark.parametrize("count", [3, pytest.param(70_000, marks=pytest.mark.full)])
@pytest.mark.parametrize("offset", [0, pytest.param(2**32, marks=pytest.mark.full)])
def test_other_programs_read_our_zip_files(tmp_path, count, offset):
    content = {f"files/caf\u00e9/{number}": b"x" * (number % 9) for number in range(count)}
    with (tmp_path / "a.zip").open("wb") as file, (tmp_path / "scratch").open("w+b") as scratch:
        file.seek(offset)
        writer = ZipWriter(file, scratch)
        for name, data in content.items():
            writer.add(name, 0, [data[:2], data[2:]])
        writer.finish()
    with zipfile.ZipFile(tmp_path / "a.zip") as read:
        assert {name: read.read(name) for name in read.namelist()} == content
    if shutil.which("unzip"):
        subprocess.run(["unzip", "-tq", tmp_path / "a.zip"], check=True)
    with (tmp_path / "a.zip").open("rb") as file:
        assert {member.filename: open_member(file, member).read() for member in members(file)} == content
