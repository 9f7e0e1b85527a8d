"""Every reader meets the same streams, however they are stored, and names what it leaves out."""

import gzip
import json
import shutil
import sys
import zipfile
from itertools import pairwise

import pytest

from corteza_conformance.check import check_paths
from corteza_conformance.testing import read_turns
from corteza_ref import PayloadError, audit_payload_read, audit_read
from corteza_ref.format import documents
from tests.check.build import encode, errors, rules_of, turn, written
from tests.reading.support import age, cli, record_turn
from tests.reading.test_usage_command import usage_of

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

RECORDS = [line for n in range(6) for line in turn(turn_id=f"t{n}", ts=f"2027-01-0{n + 1}T00:00:00Z")]
WHOLE = encode(RECORDS)
UNPRICED = {"unknown_cost_turns": 6}


def put(path, data):
    path.parent.mkdir(exist_ok=True)
    compress = {".gz": gzip.compress, ".zst": zstd.compress}.get(path.suffix, bytes)
    path.write_bytes(compress(data))
    path.chmod(0o600)


def rotated(root, names, cuts=None):
    """A tree whose stream is cut into these files, oldest first. By default each cut is within a turn."""
    (written(root, RECORDS) / "w1.jsonl").unlink()
    cuts = cuts or [len(encode(RECORDS[: 1 + 5 * n])) for n in range(1, len(names))]
    for name, (start, end) in zip(names, pairwise([0, *cuts, None]), strict=True):
        if name:
            put(root / name, WHOLE[start:end])
    return root


@pytest.mark.parametrize(
    "names",
    [
        "w1.jsonl.gz",
        "w1.jsonl.zst",
        "w1.JSONL",
        "w1.jsonl.1",
        "w1.jsonl.gz w1.jsonl",
        "w1.jsonl.3.zst w1.jsonl.2.gz w1.jsonl.1 w1.jsonl",
        "w1.jsonl.1 w1.jsonl.2 w1.jsonl.3 w1.jsonl",
        "w1.jsonl-20261231.gz w1.jsonl-20270102 w1.jsonl",
        "w1.jsonl.2026-12-31_23-00-00 w1.jsonl.1 w1.jsonl",
        "w1.2.jsonl.gz w1.1.jsonl w1.jsonl",
        "w1-2027-01-02T10-00-00.000.jsonl w1.jsonl",
        "old/w1.jsonl.2 old/w1.jsonl.1 w1.jsonl",
    ],
)
def test_rotated_and_compressed_parts_are_one_stream(tmp_path, names):
    plain, root = written(tmp_path / "plain", RECORDS), rotated(tmp_path / "audit", names.split())
    examination = check_paths([root])
    assert (examination.summary, rules_of(examination)) == (check_paths([plain]).summary, set())
    for command in (["usage"], ["models"], ["read", "--format", "jsonl"]):
        assert cli(*command, root).output == cli(*command, plain).output
    assert [each.records for each in read_turns(root)] == [each.records for each in read_turns(plain)]
    if "/" not in names:
        assert audit_read(root / names.split()[-1]).records == RECORDS


def test_a_line_that_the_rotator_cut_is_whole_and_one_that_was_torn_is_not_glued(tmp_path):
    root = rotated(tmp_path, ["w1.jsonl.1", "w1.jsonl"], [len(encode(RECORDS[:5])) + 40])
    assert audit_read(root / "w1.jsonl").records == RECORDS
    put(root / "w1.jsonl", encode(RECORDS[5:]))
    result = audit_read(root / "w1.jsonl")
    assert (result.records, result.malformed_lines) == (RECORDS, [6])
    assert "line 6 of w1.jsonl.1: malformed" in cli("read", root).stdout


def test_a_finding_points_into_its_own_part(tmp_path):
    root = rotated(tmp_path, ["w1.jsonl.1.gz", "w1.jsonl"])
    put(root / "w1.jsonl", encode([*RECORDS[6:], RECORDS[3]]))
    (finding,) = check_paths([root]).cases[0].findings
    assert (finding.rule, finding.path, finding.line) == ("turn.ended-once", str(root / "w1.jsonl"), 19)
    assert "line 4 of w1.jsonl.1.gz" in finding.message
    assert '"turn_end"' in finding.excerpt.lines[-1]


@pytest.mark.parametrize("copy", ["w1.jsonl.1", "w1.jsonl.gz", "w1.jsonl.20270102"])
def test_a_copy_with_a_rotated_name_is_no_part(tmp_path, copy):
    root = written(tmp_path, RECORDS)
    put(root / copy, encode(RECORDS[:8]))
    assert rules_of(check_paths([root])) == {"stream.copied"}
    assert (usage_of(root)["total"]["turns"], usage_of(root)["lacks"]) == (6, UNPRICED)
    assert audit_read(root / "w1.jsonl").records == RECORDS


@pytest.mark.parametrize("names", [[None, "w1.jsonl.1", "w1.jsonl"], ["w1.jsonl.3", None, "w1.jsonl.1", "w1.jsonl"]])
def test_a_part_that_is_gone_is_named_and_accuses_nobody(tmp_path, names):
    root = rotated(tmp_path, names)
    examination = check_paths([root])
    assert "layout.moved-away" in rules_of(examination)
    assert [finding for finding in examination.cases[0].findings if finding.level == "error"] == []
    assert usage_of(root)["lacks"]["skipped_paths"] == 1
    assert "the rotated part before this one" in cli("usage", root).stderr
    assert errors(RECORDS[6:]), "without the rotation, the same records are an error"


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_a_cut_archive_fails_and_the_later_parts_are_read(tmp_path, suffix):
    root = rotated(tmp_path, [f"w1.jsonl.1{suffix}", "w1.jsonl"])
    part = root / f"w1.jsonl.1{suffix}"
    part.write_bytes(part.read_bytes()[:-20])
    result = cli("usage", root)
    assert (result.exit_code, f"{part}: cannot be unpacked" in result.stderr) == (3, True)
    assert usage_of(root)["total"]["turns"] >= 5
    examination = check_paths([root])
    assert [problem.code for problem in examination.problems] == ["unreadable"]
    assert [finding for finding in examination.cases[0].findings if finding.level == "error"] == []
    with pytest.raises(OSError, match="cannot be unpacked"):
        audit_read(root / "w1.jsonl")


@pytest.mark.parametrize("name", ["w2.jsonl.gz", "w2.jsonl.zst", "w2.pack.zip"])
@pytest.mark.parametrize("byte", [b"\0", b"\n"])
def test_decompression_stops_at_its_limit(tmp_path, monkeypatch, name, byte):
    monkeypatch.setattr(documents, "FREE_BYTES", 100_000)
    monkeypatch.setattr(documents, "FREE_LINES", 1000)
    root, bomb = written(tmp_path, RECORDS), byte * 8_000_000
    put(root / name, bomb)
    if name.endswith(".zip"):
        with zipfile.ZipFile(root / name, "w", zipfile.ZIP_DEFLATED) as pack:
            pack.writestr("files/w2.jsonl", bomb)
    result = cli("usage", root)
    assert (result.exit_code, "expands past the limit" in result.stderr) == (3, True)
    assert "expands past the limit" in check_paths([root]).problems[0].message


@pytest.mark.parametrize(
    ("name", "status"), [("w2.jsonl.bak", 0), ("w2.ndjson", 0), ("w2.log", 0), ("old.tar.gz", 0), ("w2.jsonl.lz4", 3)]
)
def test_what_looks_like_a_stream_is_named(tmp_path, name, status):
    root = written(tmp_path, RECORDS, {name: RECORDS, "notes.txt": b"stream_id"})
    result = cli("usage", root)
    assert (result.exit_code, name in result.stderr, usage_of(root)["lacks"]["skipped_paths"]) == (status, True, 1)
    assert [finding.path for finding in check_paths([root]).cases[0].findings] == [str(root / name)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(RECORDS).encode(), "JSON array"),
        (json.dumps(RECORDS, indent=1).encode(), "JSON array"),
        (WHOLE.replace(b"\n", b"\r"), "CR alone"),
        (encode(turn(version=2)), "version 2"),
        (WHOLE.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(WHOLE), "compressed"),
    ],
    ids=["array", "indented array", "CR", "version", "UTF-16", "gzip"],
)
@pytest.mark.parametrize("command", ["usage", "models", "read"])
def test_input_with_no_record_fails_with_the_cause(tmp_path, command, content, cause):
    put(tmp_path / "export.json", content)
    for result in (cli(command, written(tmp_path / "audit", [content])), cli(command, "-", input=content)):
        assert (result.exit_code, cause in result.stderr, "total" in result.stdout) == (1, True, False)
    assert cli(command, tmp_path / "export.json").exit_code == 1


@pytest.fixture
def aged(tmp_path):
    """A root with an old writer and a new one, and the old one's request."""
    root = tmp_path / "audit"
    _, manifest = record_turn(root, "long ago")
    age(root)
    record_turn(root)
    return root, manifest["request"]


def test_archiving_in_place_changes_no_answer(aged):
    root, request = aged

    def answers():
        examination = check_paths([root])
        commands = (["usage", root], ["models", root], ["payload", "show", root, request["hash"]])
        payloads = audit_payload_read(request), audit_payload_read(request, root=root)
        return examination.summary, rules_of(examination), payloads, [cli(*command).output for command in commands]

    before = answers()
    cli("archive", root, "--apply")
    (pack,) = (root / "archive").glob("*.zip")
    assert answers() == before
    assert [record["type"] for record in audit_read(pack).records][-1] == "turn_end"
    assert "long ago" in cli("payload", "show", pack, request["hash"]).stdout


def test_what_was_archived_elsewhere_is_named_and_not_opened(aged, tmp_path):
    root, request = aged
    before = usage_of(root)
    cli("archive", root, "--apply", "--to", tmp_path / "cold")
    (pack,) = (tmp_path / "cold").glob("*.zip")
    report = usage_of(root)
    assert (report["total"]["turns"], report["lacks"]) == (1, {"archived_streams": 1})
    assert [trace["pack"] for trace in report["archived"]] == [str(pack)]
    for command in (["usage", root], ["models", root], ["read", root], ["payload", "show", root, request["hash"]]):
        assert str(pack) in cli(*command).stderr
    with pytest.raises(PayloadError, match="archived to"):
        audit_payload_read(request)
    assert rules_of(check_paths([root])) == {"layout.moved-away"}
    assert usage_of(root, pack) == before
    assert rules_of(check_paths([root, pack])) == set()


def test_a_payload_is_verified_inside_a_pack(tmp_path):
    _, manifest = record_turn(tmp_path / "audit")
    with zipfile.ZipFile(tmp_path / "w.pack.zip", "w") as pack:
        for path in filter(lambda path: path.is_file(), (tmp_path / "audit").rglob("*")):
            is_damaged = path.name == manifest["request"]["hash"]
            pack.writestr(f"files/{path.relative_to(tmp_path / 'audit')}", b"x" if is_damaged else path.read_bytes())
    shutil.rmtree(tmp_path / "audit")
    assert "payload.hash" in rules_of(check_paths([tmp_path]))
    assert "hash mismatch" in cli("payload", "show", tmp_path, manifest["request"]["hash"]).stderr
    (tmp_path / "w.pack.zip").write_bytes(b"PK")
    assert "w.pack.zip: cannot be unpacked" in cli("usage", tmp_path).stderr


@pytest.mark.parametrize("roots", [["payloads", "payloads/tool-workers"], ["payloads/run1", "payloads/2027/run2"]])
def test_a_folder_called_payloads_may_hold_audit_directories(tmp_path, roots):
    for root in roots:
        record_turn(tmp_path / root)
    for top in (tmp_path, tmp_path / "payloads"):
        examination = check_paths([top])
        assert (examination.summary.turns, usage_of(top)["total"]["turns"], rules_of(examination)) == (2, 2, set())
