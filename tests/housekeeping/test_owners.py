"""Jobs that root runs over another user's audit directory."""

import os
import shutil

import pytest

from corteza_ref import audit_payload_pin
from tests.reading.support import age, cli, record_turn

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")

SERVICE, OTHER = (4001, 4002), (5001, 5002)


def give(folder, owner):
    for path in (folder, *folder.rglob("*")):
        os.lchown(path, *owner)


def owners(folder):
    return {(path.lstat().st_uid, path.lstat().st_gid) for path in (folder, *folder.rglob("*"))}


@pytest.fixture(autouse=True)
def _a_service_wrote_it(root, recorded):
    record_turn(root / "tool-workers")
    age(root)
    give(root, SERVICE)


@pytest.mark.parametrize("job", ["expire", "archive"])
@pytest.mark.parametrize("folder_is_roots", [False, True])
def test_what_a_job_adds_is_the_writers(root, job, folder_is_roots):
    if folder_is_roots:
        os.chown(root, 0, 0)
    before = set(root.rglob("*"))
    assert cli(job, root, "--apply").exit_code == 0
    assert set().union(*map(owners, set(root.rglob("*")) - before)) == {SERVICE}


def test_a_pin_is_the_writers(root, ref):
    audit_payload_pin(ref)
    assert owners(root) == {SERVICE}


def test_packs_elsewhere_and_their_traces_are_the_writers(root, tmp_path):
    cli("archive", root, "--apply", "--to", tmp_path / "cold/2027")
    assert owners(root) == owners(tmp_path / "cold") == {SERVICE}
    for pack in (tmp_path / "cold/2027").iterdir():
        assert cli("restore", pack, tmp_path / "new").exit_code == 0
    assert owners(tmp_path / "new") == {SERVICE}


def test_a_backup_and_its_restore_keep_each_owner(root, tmp_path):
    give(root / "tool-workers", OTHER)
    assert cli("backup", root, tmp_path / "backups/one").exit_code == 0
    assert owners(tmp_path / "backups") == {SERVICE, OTHER}
    shutil.rmtree(root)
    assert cli("restore", tmp_path / "backups/one", root).exit_code == 0
    assert owners(root / "tool-workers") == {OTHER}
    shutil.rmtree(root / "tool-workers")
    assert owners(root) == {SERVICE}


@pytest.mark.parametrize("copy_owner", [(0, 0), SERVICE])
def test_a_restore_into_a_users_folder_is_theirs(root, tmp_path, copy_owner):
    cli("backup", root, tmp_path / "copy")
    give(tmp_path / "copy", copy_owner)
    (tmp_path / "new").mkdir()
    give(tmp_path / "new", OTHER)
    assert cli("restore", tmp_path / "copy", tmp_path / "new").exit_code == 0
    assert owners(tmp_path / "new") == {OTHER}


def test_root_follows_no_link_from_one_user_to_anothers_store(root, ref, tmp_path):
    (root / "payloads").symlink_to((root / "payloads").rename(tmp_path / "theirs"))
    os.lchown(root / "payloads", *OTHER)
    assert "its owner did not make" in cli("expire", root, "--apply").stdout
    assert os.listdir(ref["store"])
