import fcntl
import json

import pytest

from tests.reading.support import age, cli, event, path_of, snapshot


@pytest.fixture
def litter(root, stream, ref):
    staging, lock, reservation = path_of(ref, ".tmp"), path_of(ref, ".lock"), root / f".{stream.stem}.writer"
    staging.write_bytes(b"half")
    lock.mkdir()
    reservation.mkdir()
    return staging, lock, reservation


def removed_from(root, *options):
    before = snapshot(root)
    assert cli("cleanup", root, "--apply", *options).exit_code == 0
    after = snapshot(root)
    assert after.items() <= before.items()
    return {root / path for path in before.keys() - after.keys()}


def test_old_litter_is_previewed_then_removed_and_nothing_else(root, ref, litter):
    store = path_of(ref).parent
    for other in (root / "notes.tmp", store / "notes.tmp", store / ("0" * 64), root / ("0" * 64 + ".tmp")):
        other.write_text("unknown, or cited by no record")
    (store / ("1" * 64 + ".tmp")).symlink_to(root / "notes.tmp")
    (root / ".alone.writer").mkdir()
    age(root)
    before = snapshot(root)
    assert cli("cleanup", root).stdout.count("would remove") == 3
    assert snapshot(root) == before
    assert removed_from(root) == set(litter)


@pytest.mark.parametrize(
    "ending",
    [b'{"torn', b"\n", event("gap"), event("turn_start", turn_id="open"), event("note", version=2)],
    ids=["torn", "blank", "gap", "open turn", "other version"],
)
def test_a_stream_that_shows_a_crash_does_not_shield_its_litter(root, stream, litter, ending):
    line = ending if isinstance(ending, bytes) else json.dumps(ending | {"stream_id": stream.stem}).encode() + b"\n"
    stream.write_bytes(stream.read_bytes() + line)
    age(root)
    assert removed_from(root) == set(litter)


def test_a_reservation_with_no_stream_stays_as_evidence(root, stream, litter):
    stream.unlink()
    age(root)
    assert removed_from(root) == set(litter[:2])
    assert "the only trace" in cli("cleanup", root).stdout


def test_what_a_live_writer_may_own_is_left(root, stream, litter):
    with stream.open("ab") as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        assert removed_from(root, "--days=0") == set()
        age(root)
        assert removed_from(root) == set(litter[:2])


def test_the_staging_files_of_killed_jobs_and_of_other_writers_go(root, ref):
    (root / "archive").mkdir()
    store = path_of(ref).parent
    staging = {root / "archive/.packing.tmp", store / ".restoring.tmp", path_of(ref, ".4711.tmp")}
    for path in staging:
        path.write_text("a prompt")
    assert removed_from(root) == set()
    age(root)
    assert removed_from(root) == staging


def test_the_only_copy_of_a_payload_is_left(root, ref):
    path_of(ref).rename(path_of(ref, ".tmp"))
    age(root)
    assert removed_from(root) == set()
    assert cli("expire", root, "--apply").exit_code == 0
    assert not any(path_of(ref).parent.iterdir())
