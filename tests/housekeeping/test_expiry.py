import errno
import json
import os
import stat
import subprocess
import sys
from dataclasses import replace
from functools import partial

import pytest

from corteza_ref import (
    Notices,
    PayloadMissingError,
    Runtime,
    Writer,
    audit_payload_expire,
    audit_payload_pin,
    audit_payload_read,
    audit_payload_unpin,
    audit_read,
)
from corteza_ref.audit.files import Files
from corteza_ref.audit.lock import PayloadLock
from corteza_ref.housekeeping import expiry
from corteza_ref.housekeeping.job import HousekeepingError
from tests.reading.support import RUNTIME, age, ask, cli, manifest_of, path_of, record_turn, snapshot


def test_expiry_previews_by_default_and_goes_by_last_capture(root, ref):
    age(root, days=29)
    age(path_of(ref), days=31)
    before = snapshot(root)
    assert [(found.hash, found.status) for found in audit_payload_expire(ref["store"])] == [(ref["hash"], "eligible")]
    assert "would remove" in cli("expire", root).stdout
    assert snapshot(root) == before


def test_expiry_logs_intent_then_result_and_leaves_the_stream(root, stream, ref):
    age(path_of(ref), stream)
    written = stream.read_bytes()
    actions = json.loads(cli("expire", root, "--apply", "--format", "json").stdout)["actions"]
    assert [(action["outcome"], action["bytes"]) for action in actions] == [("removed", ref["bytes"])]
    (log,) = (root / "maintenance").iterdir()
    logged = [(record["store"], record["hash"], record["status"]) for record in audit_read(log).records]
    assert logged == [(ref["store"], ref["hash"], status) for status in ("intent", "removed")]
    assert (path_of(ref).exists(), stream.read_bytes()) == (False, written)


def test_nothing_is_removed_without_a_log(root, ref):
    age(root)
    (root / "maintenance").touch()
    before = snapshot(root)
    with pytest.raises(HousekeepingError, match="still there"):
        audit_payload_expire(ref["store"], dry_run=False)
    assert cli("expire", root, "--apply").exit_code == 1
    assert snapshot(root) == before


def test_a_pin_holds_until_it_is_removed(ref):
    age(path_of(ref))
    audit_payload_pin(ref)
    audit_payload_pin(ref)
    assert stat.S_IMODE(path_of(ref, ".pin").stat().st_mode) == 0o600
    assert audit_payload_expire(ref["store"], dry_run=False) == []
    assert [audit_payload_unpin(ref), audit_payload_unpin(ref)] == [True, False]
    assert len(audit_payload_expire(ref["store"], dry_run=False)) == 1
    with pytest.raises(PayloadMissingError):
        audit_payload_pin(ref)


def kept_by(result):
    actions = json.loads(result.stdout)["actions"]
    return {os.path.basename(each["path"]): each["detail"] for each in actions if each["outcome"] == "kept"}


def expire(root, *options):
    return cli("expire", root, "--apply", "--format", "json", *options)


def test_whatever_is_due_and_stays_is_listed_with_its_reason(root, ref, tmp_path):
    store = path_of(ref).parent
    names = {
        "pinned": "1" * 64,
        "locked": "2" * 64,
        "future": "3" * 64,
        "neither": "notes",
        "only copy": "4" * 64 + ".tmp",
    }
    for name in (*names.values(), "1" * 64 + ".pin", "4" * 64 + ".pin"):
        (store / name).touch()
    (tmp_path / "outside").touch()
    (store / ("5" * 64)).symlink_to(tmp_path / "outside")
    names["symbolic link"] = "5" * 64
    age(tmp_path)
    age(store / names["future"], days=-400)
    (store / ("2" * 64 + ".lock")).mkdir()
    result = expire(root)
    kept = kept_by(result)
    assert {word: word in kept.pop(name) for word, name in names.items()} == dict.fromkeys(names, True)
    assert (kept, result.exit_code) == ({}, 3)
    assert {path.name for path in store.iterdir() if path.suffix not in (".pin", ".lock")} == set(names.values())


def test_a_stale_lock_and_an_old_staging_file_shield_nothing(root, ref):
    path_of(ref, ".lock").mkdir()
    path_of(ref, ".tmp").write_text("a whole prompt")
    age(root)
    due = audit_payload_expire(ref["store"])
    assert [found.hash for found in due].count(ref["hash"]) == 2
    assert audit_payload_expire(ref["store"], dry_run=False) == [found._replace(status="removed") for found in due]
    assert os.listdir(ref["store"]) == []


@pytest.mark.parametrize("linked", ["payloads", "payloads/{}"])
@pytest.mark.parametrize("given", ["", "payloads", "payloads/{}"])
def test_a_store_behind_a_link_is_expired_on_record(root, stream, ref, tmp_path, linked, given):
    link = root / linked.format(stream.stem)
    link.symlink_to(link.rename(tmp_path / "big disk"))
    age(tmp_path)
    assert expire(root / given.format(stream.stem)).exit_code == 0
    assert os.listdir(ref["store"]) == []
    assert {record["store"] for log in root.glob("maintenance/*") for record in audit_read(log).records} == {
        ref["store"]
    }


def test_links_to_what_is_not_this_directorys_own_are_named_and_left(root, stream, tmp_path):
    other, _ = record_turn(tmp_path / "other")
    (root / "payloads" / other.stream.id).symlink_to(other.store.directory)
    (root / "tool-workers").symlink_to(other.root)
    age(tmp_path)
    before = snapshot(other.root)
    assert set(kept_by(expire(root))) == {other.stream.id, "tool-workers"}
    assert snapshot(other.root) == before


def test_payloads_in_packs_are_named_as_kept(root, stream, ref, tmp_path):
    count = len(os.listdir(ref["store"]))
    age(root)
    cli("archive", root, "--apply", "--to", tmp_path / "cold")
    assert str(tmp_path / "cold") in kept_by(expire(root))[f"{stream.stem}.archived.json"]
    assert kept_by(expire(tmp_path / "cold"))[f"{stream.stem}.pack.zip"].endswith(f"due: {count}")
    assert kept_by(expire(tmp_path / "cold", "--days=500")) == {}


def test_a_forgotten_turn_keeps_only_what_it_cites(root):
    with Writer(root, runtime=RUNTIME) as writer:
        forgotten = writer.turn()
        ask(forgotten, "forgotten")
        cited = set(os.listdir(writer.store.directory))
        for number in range(3):
            with writer.turn(parent=forgotten.context()) as turn:
                ask(turn, f"later {number}")
        assert set(os.listdir(writer.store.directory)) > cited
        kept = kept_by(expire(root, "--days=0"))
        assert set(kept) == cited == set(os.listdir(writer.store.directory))
        assert all(":t1 has not ended" in reason for reason in kept.values())


@pytest.mark.parametrize("use", [lambda ref: path_of(ref).touch(), lambda ref: path_of(ref, ".pin").touch()])
def test_a_payload_used_after_it_was_listed_stays(ref, use, monkeypatch):
    age(path_of(ref))
    acquire = PayloadLock.try_acquire
    monkeypatch.setattr(PayloadLock, "try_acquire", lambda lock: (use(ref), acquire(lock))[1])
    assert audit_payload_expire(ref["store"], dry_run=False) == []
    assert path_of(ref).exists()


def test_a_running_turn_keeps_its_payloads_and_a_later_one_restores_them(root):
    writer = Writer(root, runtime=RUNTIME)
    with writer.turn() as turn:
        ask(turn, "hello")
        assert audit_payload_expire(writer.store.directory, days=0, dry_run=False) == []
    assert audit_payload_expire(writer.store.directory, days=0, dry_run=False)
    with writer.turn() as turn:
        ask(turn, "hello")
    writer.close()
    assert "hello" in audit_payload_read(manifest_of(writer)["request"])


def test_only_a_store_is_expired(root, ref, tmp_path):
    (root / "payloads" / "link").symlink_to(ref["store"])
    for other in (tmp_path, root / "payloads" / "link"):
        with pytest.raises(HousekeepingError):
            audit_payload_expire(other, days=0, dry_run=False)


@pytest.mark.parametrize("days", [-1, float("nan")])
def test_a_senseless_age_is_refused(root, ref, days):
    with pytest.raises(ValueError, match="zero or more"):
        audit_payload_expire(ref["store"], days, dry_run=False)
    assert cli("expire", root, f"--days={days}").exit_code == 2


class FillingDisk(Files):
    """Fails every write that holds the given bytes."""

    def __init__(self, refused):
        self.refused = refused

    def write(self, descriptor, data):
        if self.refused in bytes(data):
            raise OSError(errno.ENOSPC, "No space left on device")
        return os.write(descriptor, data)


def test_an_open_turn_whose_start_was_lost_keeps_its_payloads(root):
    runtime = replace(RUNTIME, files=FillingDisk(b'"turn_start"'), notices=Notices(len))
    with Writer(root, runtime=runtime) as writer:
        with writer.turn() as turn:
            ask(turn, "hello")
            assert audit_payload_expire(writer.store.directory, days=0) == []
        assert audit_payload_expire(writer.store.directory, days=0)


@pytest.mark.parametrize("gap_is_written", [False, True])
def test_what_an_open_turn_captured_for_a_lost_record_stays(root, gap_is_written):
    runtime = replace(RUNTIME, files=FillingDisk(b'"attempt_id"'), notices=Notices(len))
    with Writer(root, runtime=runtime) as writer, writer.turn() as turn:
        ask(turn, "hello")
        age(writer.stream.path, days=1)
        if gap_is_written:
            writer.turn().end()
        assert os.listdir(writer.store.directory)
        assert audit_payload_expire(writer.store.directory, days=0) == []


def test_removals_before_the_log_fails_are_reported(root, ref, monkeypatch):
    age(root)
    first, second, *_ = sorted(os.listdir(ref["store"]))
    runtime = Runtime(files=FillingDisk(second.encode()), notices=Notices(len))
    monkeypatch.setattr(expiry, "Stream", partial(expiry.Stream, runtime=runtime))
    result = cli("expire", root, "--apply", "--format", "json")
    removed, failed = json.loads(result.stdout)["actions"]
    assert (result.exit_code, removed["outcome"], failed["outcome"]) == (3, "removed", "failed")
    assert removed["path"].endswith(first)


REOPENED_UNDER_A_LEASE = """
import fcntl, signal, sys
from corteza_ref import Writer
with Writer(sys.argv[1]) as writer:
    turn = writer.turn()
with open(writer.stream.path) as probe:
    signal.signal(signal.SIGIO, lambda *_: fcntl.fcntl(probe, fcntl.F_SETLEASE, fcntl.F_UNLCK))
    try:
        fcntl.fcntl(probe, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except (AttributeError, OSError):
        sys.exit(77)
    turn.end()
"""


def test_the_probe_for_live_writers_costs_a_writer_no_record(root):
    status = subprocess.run([sys.executable, "-c", REOPENED_UNDER_A_LEASE, root], check=False).returncode
    if status == 77:
        pytest.skip("this file system has no leases")
    (stream,) = root.glob("*.jsonl")
    assert (status, audit_read(stream).records[-1]["type"]) == (0, "turn_end")


def test_an_audit_directory_inside_a_folder_called_payloads_is_no_store(tmp_path):
    root = tmp_path / "payloads" / "audit"
    _, manifest = record_turn(root)
    age(path_of(manifest["request"]))
    assert "Would remove 1 item" in cli("expire", root).stdout
