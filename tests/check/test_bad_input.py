"""Whatever is in a directory, the check ends quickly and says what it could not judge."""

import gzip
import os

import pytest

from corteza_conformance.check import check_paths, stream
from corteza_ref.format import lines
from tests.check.build import HASH, encode, idle_end, ref, request, rules_of, start, turn, written


def codes(examination):
    return [problem.code for problem in examination.problems]


def test_fifos_and_links_are_reported_and_never_opened(tmp_path):
    root = written(tmp_path / "audit", turn())
    outside = written(tmp_path / "outside", [b"broken\n", start()])
    os.mkfifo(root / "pipe.jsonl")
    os.mkfifo(root / "payloads" / "w1" / HASH)
    (root / "loop").symlink_to(root)
    (root / "self.jsonl").symlink_to("self.jsonl")
    (root / "out.jsonl").symlink_to(outside / "w1.jsonl")
    (root / "payloads" / "w2").symlink_to(outside)
    examination = check_paths([root])
    assert [finding.rule for finding in examination.cases[0].findings] == ["layout.irregular-file"] * 6
    assert examination.summary.records == 4


def test_a_link_that_the_user_names_is_followed(tmp_path):
    root = written(tmp_path / "audit", turn())
    (tmp_path / "latest").symlink_to(root)
    (tmp_path / "w1.jsonl").symlink_to(root / "w1.jsonl")
    assert [check_paths([tmp_path / name]).summary.records for name in ("latest", "w1.jsonl")] == [4, 4]


def test_a_store_outside_the_tree_is_not_read(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / ref(b"1")["hash"]).write_bytes(b"damaged")
    root = written(tmp_path / "audit", [start(), request(ref(b"1", store=str(outside)), ref(store="../outside"))])
    assert rules_of(check_paths([root])) == {"payload.foreign-store", "payload.missing", "turn.unresolved"}


@pytest.mark.parametrize(
    ("call", "suffix"), [("open", "w1.jsonl"), ("open", ref()["hash"]), ("scandir", "payloads"), ("scandir", "w1")]
)
def test_what_cannot_be_read_leaves_the_verdict_open(tmp_path, monkeypatch, call, suffix):
    real, root = getattr(os, call), written(tmp_path, turn(), {"w2.jsonl": []})

    def refuse(target, *arguments, **options):  # Modes would not stop root.
        if str(target).endswith(suffix):
            raise PermissionError(13, "Permission denied")
        return real(target, *arguments, **options)

    monkeypatch.setattr(os, call, refuse)
    examination = check_paths([root])
    assert "layout.unreadable" in rules_of(examination)
    assert codes(examination) == ["unreadable"]


def test_paths_that_hold_nothing_are_problems(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "empty").mkdir()
    (tmp_path / "loop").symlink_to("loop")
    found = [codes(check_paths([tmp_path / name])) for name in ("pipe", "empty", "absent", "loop")]
    assert found == [["not-a-file"], ["nothing-to-check"], ["unreadable"], ["unreadable"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encode(turn()).decode().encode("utf-16"), "UTF-16"),
        (encode(turn()).decode().encode("utf-16-le"), "UTF-16"),
        (gzip.compress(encode(turn()), mtime=0), "no record"),
        (b'{\n  "type": "gap"\n}\n', "no record"),
        (encode(turn(version=2)), "version 2"),
        (encode([{"type": "session", "version": 3}]), "version 3"),
    ],
    ids=["utf-16", "utf-16 without BOM", "gzip", "indented", "newer stream", "newer transcript"],
)
def test_a_file_in_another_form_is_refused_with_the_cause(tmp_path, content, cause):
    (problem,) = check_paths([written(tmp_path, [content])]).problems
    assert cause in problem.message


@pytest.mark.parametrize(
    "line",
    [b'{"type":"gap","a":"' + b"x" * 300_000 + b'"}', b'{"a":' + b"[" * 100_000, b'{"a":' + b"9" * 5000 + b"}"],
    ids=["long", "deep", "digits"],
)
def test_a_line_past_a_limit_is_reported_and_the_rest_is_read(tmp_path, monkeypatch, line):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 200_000)
    examination = check_paths([written(tmp_path, [start(), line + b"\n", *turn()[1:]])])
    assert rules_of(examination) == {"record.limit"}
    assert (examination.summary.malformed_lines, examination.summary.input_tokens) == (1, 10)


def test_turns_past_the_limit_on_open_ones_are_still_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "MAX_OPEN", 100)
    ids = [f"t{n}" for n in range(3000)]
    root = written(tmp_path, [*(start(turn_id=name) for name in ids), *(idle_end(turn_id=name) for name in ids)])
    examination = check_paths([root])
    assert rules_of(examination) == {"record.limit"}
    assert (examination.summary.turns, examination.summary.unresolved_turns) == (3000, 0)


def test_file_names_need_not_be_utf8(tmp_path):
    root = written(tmp_path, turn(), {"\udcff.jsonl": [], f"payloads/\udcff/{HASH}": b"x"})
    assert rules_of(check_paths([root])) == {"payload.hash"}
