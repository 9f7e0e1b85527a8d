import json
import os
import shutil

import pytest

from corteza_ref import (
    InvalidReferenceError,
    Limits,
    PayloadDamagedError,
    PayloadError,
    PayloadExpiredError,
    PayloadMissingError,
    PayloadOmittedError,
    audit_payload_expire,
    audit_payload_read,
)
from tests.reading.support import FAKE, age, cli, path_of, record_turn


@pytest.fixture
def root(tmp_path):
    return tmp_path / "audit"


@pytest.fixture
def manifest(root):
    return record_turn(root, f"plugh \x1b token={FAKE}")[1]


def test_views_are_redacted_unless_asked(manifest):
    (message,) = manifest["messages"]
    assert audit_payload_read(message, secrets=["plugh"])["content"] == "[REDACTED] \x1b token=[REDACTED]"
    assert FAKE not in audit_payload_read(manifest["request"])
    assert audit_payload_read(manifest["request"], redact=False).encode() == path_of(manifest["request"]).read_bytes()


def test_an_omitted_payload_says_why(root):
    ref = record_turn(root, limits=Limits(turn_bytes=1))[1]["request"]
    with pytest.raises(PayloadOmittedError, match="omitted: per_turn"):
        audit_payload_read(ref)
    assert "omitted: per_turn" in cli("payload", "show", root, ref["hash"]).stderr


@pytest.mark.parametrize("change", [{"hash": "../x"}, {"hash": None}, {"store": 1}, {"store": "a/.."}, {"store": "\0"}])
def test_a_bad_reference_is_refused(manifest, change):
    with pytest.raises(InvalidReferenceError):
        audit_payload_read(manifest["request"] | change)


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data.upper()])
def test_damage_is_found_on_every_read(manifest, damage):
    path = path_of(manifest["request"])
    audit_payload_read(manifest["request"])
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(PayloadDamagedError, match="hash mismatch"):
        audit_payload_read(manifest["request"])


def test_expired_is_told_from_missing(manifest):
    age(path_of(manifest["request"]))
    audit_payload_expire(manifest["request"]["store"], dry_run=False)
    path_of(manifest["settings"]).unlink()
    with pytest.raises(PayloadExpiredError, match="was expired at"):
        audit_payload_read(manifest["request"])
    with pytest.raises(PayloadMissingError, match="no expiry on record"):
        audit_payload_read(manifest["settings"])


def test_a_copy_is_read_without_the_original(root, manifest, tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(root, copy / "deeper")
    path_of(manifest["settings"]).write_bytes(b"damaged in the original")
    assert audit_payload_read(manifest["settings"], root=copy) == {"model": "m"}
    next(copy.rglob(manifest["request"]["hash"])).unlink()
    with pytest.raises(PayloadMissingError):
        audit_payload_read(manifest["request"], root=copy)


def test_links_and_fifos_are_not_opened(root, manifest, tmp_path):
    (copy := tmp_path / "copy").mkdir()
    (copy / "payloads").symlink_to(root / "payloads")
    with pytest.raises(PayloadMissingError):
        audit_payload_read(manifest["request"], root=copy)
    path = path_of(manifest["request"])
    path.symlink_to(path.rename(tmp_path / "outside"))
    with pytest.raises(PayloadError, match="symbolic link"):
        audit_payload_read(manifest["request"])
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(PayloadError, match="Not a regular file"):
        audit_payload_read(manifest["request"])


def test_show_hides_by_default_and_is_exact_on_request(root, manifest):
    digest = manifest["messages"][0]["hash"]
    assert json.loads(cli("payload", "show", root, digest[:8]).stdout)["content"] == "plugh \x1b token=[REDACTED]"
    assert cli("payload", "show", root, digest, "--exact").stdout_bytes == path_of(manifest["messages"][0]).read_bytes()


def test_another_store_that_is_closed_does_not_matter(root, manifest):
    (root / "payloads" / "closed").mkdir(mode=0)
    assert cli("payload", "show", root, manifest["request"]["hash"]).exit_code == 0


def test_pin_and_unpin_act_on_the_given_copy(root, manifest, tmp_path):
    copy, digest = shutil.copytree(root, tmp_path / "copy"), manifest["request"]["hash"]
    assert cli("payload", "pin", copy, digest[:8]).exit_code == 0
    assert [pin.is_relative_to(copy) for pin in tmp_path.rglob("*.pin")] == [True]
    assert cli("payload", "unpin", copy, digest[:8]).stdout.startswith("unpinned")
    assert not list(tmp_path.rglob("*.pin"))


def test_an_unknown_or_ambiguous_hash_is_refused(root, manifest):
    ref = manifest["request"]
    path_of(ref | {"hash": ref["hash"][:8] + "0" * 56}).touch()
    for prefix, message in ((ref["hash"][:8], "several hashes"), ("0" * 12, "No record or store")):
        result = cli("payload", "show", root, prefix)
        assert (result.exit_code, message in result.stderr) == (1, True)


def test_cortezas_own_payloads(corteza_trees):
    tree = corteza_trees / "pin-and-expiry"
    record = next(line for line in next(tree.glob("*.jsonl")).read_bytes().splitlines() if b'"manifest"' in line)
    manifest = json.loads(record)["manifest"]
    assert "messages" in json.loads(audit_payload_read(manifest["request"], root=tree))
    with pytest.raises(PayloadExpiredError):
        audit_payload_read(manifest["system"], root=tree)
