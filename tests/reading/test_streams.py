import base64
import json
import os

import pytest

from corteza_ref import audit_iter, audit_read
from corteza_ref.reading.sources import Streams
from tests.reading.support import FAKE, event, write_stream

RECORD = event("note")


def test_the_reader_agrees_with_corteza(shared_data, tmp_path):
    cases = [json.loads(line) for line in (shared_data / "reader-cases.jsonl").read_bytes().splitlines()]
    binding = [case for case in cases if case["binding"]]
    assert binding
    for case in binding:
        result = audit_read(write_stream(tmp_path / "s.jsonl", base64.b64decode(case["base64"])))
        found = {name: getattr(result, name) for name in case["corteza"]} | {"records": len(result.records)}
        assert found == case["corteza"], case["name"]


@pytest.mark.parametrize(
    ("lines", "malformed", "flags"),
    [
        ([], [], (False, False, False)),
        ([RECORD, b'{"type":"x"}'], [], (False, False, False)),
        ([RECORD, b'{"ty'], [2], (True, True, False)),
        ([RECORD, b"\n"], [2], (False, True, False)),
        ([b"\n", RECORD], [1], (False, False, True)),
        ([b"x\n", b"y"], [1, 2], (True, True, True)),
    ],
)
def test_both_readers_report_damage(tmp_path, lines, malformed, flags):
    path = write_stream(tmp_path / "s.jsonl", *lines)
    whole, streaming = audit_read(path), audit_iter(path)
    assert list(streaming) == whole.records
    for result in (whole, streaming):
        assert (result.malformed_lines, result.n_malformed) == (malformed, len(malformed))
        assert (result.torn_tail, result.malformed_tail, result.interior_damage) == flags


def test_the_default_view_is_redacted_and_the_file_is_not(tmp_path):
    record = event("note", api_key=FAKE, text="the word is plugh")
    path = write_stream(tmp_path / "s.jsonl", RECORD, record)
    hidden = record | {"api_key": "[REDACTED]", "text": "the word is [REDACTED]"}
    assert audit_read(path, secrets=["plugh"]).records == [RECORD, hidden]
    assert audit_read(path, redact=False).records == [RECORD, record]


@pytest.mark.parametrize("read", [audit_read, audit_iter])
def test_a_missing_file_is_named(tmp_path, read):
    with pytest.raises(FileNotFoundError, match="absent"):
        read(tmp_path / "absent")


def test_a_tree_gives_its_streams_and_names_the_rest(tmp_path):
    root = tmp_path / "audit"
    for name in ("a.jsonl", "tool-workers/b.jsonl", "payloads/a/c.jsonl", "../outside/d.jsonl"):
        write_stream(root / name, event("note"))
    write_stream(root / "chat.jsonl", {"type": "session", "version": 2}, {"role": "user"})
    (root / "link.jsonl").symlink_to(tmp_path / "outside/d.jsonl")
    (root / "loop").symlink_to(root)
    os.mkfifo(root / "fifo.jsonl")
    streams = Streams([root])
    assert [os.path.relpath(path, root) for path, _ in streams] == ["a.jsonl", "tool-workers/b.jsonl"]
    skipped = {os.path.basename(skip.path): skip.failed for skip in streams.skipped}
    assert skipped == {"chat.jsonl": False, "fifo.jsonl": True, "link.jsonl": True, "loop": False}
