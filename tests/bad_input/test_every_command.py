"""Each command that reads a directory gets through the same hostile ones, and still reads what is sound in them."""

import json
import os
import shutil

import pytest

from tests.bad_input.commands import reference, suite
from tests.check.build import encode, event, ref, start, turn, usage, written

NEAR_CREDENTIALS = ("token=", 'password: "', "-----" + "BEGIN ", "sk-a ", "://a:", "Bearer ", "eyJa.")
ODD_NAMES = ("\udcff", "a\nb\x1b[2J", "-x", "x" * 245, "<b>&\\", "")


def insert(*lines):
    def change(root):
        (root / "w1.jsonl").write_bytes(encode([start(), *(line() for line in lines), *turn()[1:]]))

    return change


def holding(value):
    return lambda: encode([event("note")])[:-2] + b',"x":' + value() + b"}\n"


def gigabyte_line(root):
    with open(root / "w1.jsonl", "wb") as file:
        file.write(encode([start()]))
        file.seek(1 << 30)
        file.write(encode([b"\n", *turn()[1:]]))


def odd_text(root):
    text = "\ud800\0é\x1b[2J"
    (root / "w2.jsonl").write_bytes(encode([start(stream_id=text, turn_id=text, role=text, model=text, job_id=text)]))
    for name in ODD_NAMES:
        (root / f"{name}.jsonl").write_bytes(b'{"version":1,"type":"gap","ts')
        (root / "payloads" / "w1" / f"{name}.tmp").touch()


def special_files(root):
    for name in ("pipe.jsonl", "outcome.json", f"payloads/w1/{'0' * 64}", f"payloads/w1/{'0' * 64}.pin"):
        os.mkfifo(root / name)
    for name, target in (("loop", root), ("self.jsonl", "self.jsonl")):
        (root / name).symlink_to(target)


def far_times(root):
    os.utime(root / "w1.jsonl", (-(2**31), -(2**31)))
    os.utime(root / "payloads" / "w1" / ref()["hash"], (2**34 - 2**31 - 1,) * 2)


def full(change, name):
    return pytest.param(change, id=name, marks=pytest.mark.full)


@pytest.mark.parametrize(
    "change",
    [
        odd_text,
        full(special_files, "special files"),
        full(far_times, "far times"),
        full(gigabyte_line, "1 GB line"),
        full(insert(holding(lambda: b"[" * 100_000 + b"]" * 100_000)), "100,000 levels"),
        full(insert(holding(lambda: b'{"token":' * 255 + b"1" + b"}" * 255)), "deepest"),
        full(insert(holding(lambda: b"9" * 3_000_000), holding(lambda: b"1e" + b"9" * 100_000)), "huge numbers"),
        full(insert(holding(lambda: b"[" + b"{}," * 10_000_000 + b"1]")), "too many values"),
        full(insert(holding(lambda: b"[" + b"{}," * 999_000 + b'"token=a"]')), "most values"),
        full(insert(lambda: event("note", x=[text * 300_000 for text in NEAR_CREDENTIALS])), "near-credentials"),
        full(insert(lambda: event("note", x="password=a " + "b" * 30_000_000)), "longest line, with a credential"),
        full(insert(lambda: b"\n" * 300_000 + b"{\n" * 100_000), "endless damage"),
    ],
)
def test_every_command_gets_through(tmp_path, change):
    root = written(tmp_path / "audit", turn())
    change(root)
    tokens = usage()["input_tokens"]

    checked = suite("check", root, "--format", "json", "--report-dir", tmp_path / "every-format")
    assert checked.returncode == 0
    assert json.loads(checked.stdout)["summary"]["input_tokens"] == tokens
    assert f'"input_tokens": {tokens},' in reference("usage", root, "--by", "role", "--format", "json").stdout
    assert "calls" in reference("models", root).stdout
    tree = reference("read", root).stdout
    assert f"{tokens} in" in tree
    assert "\x1b" not in tree
    assert json.loads(reference("read", root, "--format", "jsonl", "--type", "turn_end").stdout) == turn()[-1]
    assert reference("payload", "show", root, ref()["hash"]).stdout == "null\n"

    backup, restored = tmp_path / "backup", tmp_path / "restored"
    assert reference("backup", root, backup).returncode in (0, 3)
    assert reference("restore", backup, restored).returncode in (0, 3)
    assert (restored / "w1.jsonl").stat().st_size == (root / "w1.jsonl").stat().st_size
    for job in ("cleanup", "expire", "archive"):
        assert reference(job, root, "--days", 0, "--apply").returncode in (0, 3)
    for copy in (backup, restored):
        shutil.rmtree(copy)  # these are not sparse
