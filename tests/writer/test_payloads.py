import hashlib
import json
import os
from pathlib import Path

import pytest

from corteza_ref import Limits
from corteza_ref.audit import lock
from corteza_ref.audit.notices import QUOTA_REACHED, WRITE_FAILURE
from tests.writer.support import Bench, attempt, payload


def outcomes(turn, *texts, kind="tool_full"):
    return [turn.captures.text(kind, text).get("reason", "stored") for text in texts]


def test_the_result_limit_applies_to_full_results_only(root):
    bench = Bench(root, limits=Limits(result_bytes=4))
    turn = bench.writer.turn()
    assert outcomes(turn, "éé", "abcde") == ["stored", "per_result"]
    assert outcomes(turn, "abcde", kind="tool_preview") == ["stored"]
    assert outcomes(turn, "abcde") == ["per_result"]
    assert bench.notices == []


def test_a_turn_is_charged_once_for_bytes_even_if_they_are_on_disk(root):
    bench = Bench(root, limits=Limits(turn_bytes=6))
    assert outcomes(bench.writer.turn(), "aaa", "aaa", "bbbb", "ccc", "d") == [
        *("stored", "stored", "per_turn", "stored", "per_turn")
    ]
    assert outcomes(bench.writer.turn(), "bbbb", "aaa") == ["stored", "per_turn"]
    assert bench.notices == []


def test_the_quota_spans_turns_and_admits_what_is_already_stored(root):
    bench = Bench(root, limits=Limits(quota_bytes=6))
    assert outcomes(bench.writer.turn(), "aaa", "bbbb") == ["stored", "quota"]
    assert outcomes(bench.writer.turn(), "aaa", "ccc", "d") == ["stored", "stored", "quota"]
    assert bench.notices == [QUOTA_REACHED]


def test_limits_are_checked_in_order(root):
    bench = Bench(root, limits=Limits(result_bytes=3, turn_bytes=2, quota_bytes=1))
    turn = bench.writer.turn()
    bench.files.broken = {"rename"}
    assert outcomes(turn, "aaaa", "aaa", "aa", "a") == ["per_result", "per_turn", "quota", "capture_failure"]
    assert bench.notices == [QUOTA_REACHED, WRITE_FAILURE]


def test_expiry_makes_room(root):
    bench = Bench(root, limits=Limits(quota_bytes=3))
    ref = bench.writer.turn().captures.text("context", "aaa")
    assert outcomes(bench.writer.turn(), "bbb") == ["quota"]
    Path(ref["store"], ref["hash"]).unlink()
    assert outcomes(bench.writer.turn(), "bbb") == ["stored"]


def test_an_omission_comes_before_its_ref_and_keeps_the_true_hash(root):
    bench = Bench(root, limits=Limits(result_bytes=3))
    bench.writer.turn().tool_call("t").output("héllo", "h")
    omitted, holder = bench.records()[-2:]
    assert omitted["payload"] == holder["full"]
    assert (holder["full"]["hash"], holder["full"]["bytes"]) == (hashlib.sha256("héllo".encode()).hexdigest(), 6)
    assert (omitted["kind"], holder["truncated"], payload(holder["admitted"])) == ("tool_full", True, b"h")


@pytest.mark.parametrize("fault", ["create", "rename", "close", "tear"])
def test_a_failed_capture_leaves_nothing_and_is_not_charged(root, fault):
    bench = Bench(root, limits=Limits(turn_bytes=6, quota_bytes=6))
    turn = bench.writer.turn()
    bench.files.broken, bench.files.writes = {fault}, [2, None] if fault == "tear" else []
    assert outcomes(turn, "abcdef") == ["capture_failure"]
    assert list(root.glob("payloads/*/*")) == []
    bench.files.broken = set()
    assert payload(turn.captures.text("context", "abcdef")) == b"abcdef"
    assert bench.notices == [WRITE_FAILURE]


@pytest.mark.parametrize("damage", [b"", b"abd", b"abcd"])
def test_reuse_is_verified_once_a_turn(bench, damage):
    turn = bench.writer.turn()
    ref = turn.captures.text("context", "abc")
    file = Path(ref["store"], ref["hash"])
    file.write_bytes(damage)
    assert payload(turn.captures.text("context", "abc")) == damage
    assert payload(bench.writer.turn().captures.text("context", "abc")) == b"abc"


def test_reuse_refreshes_the_capture_time_once_a_turn(bench):
    turn = bench.writer.turn()
    ref = turn.captures.text("context", "abc")
    file = Path(ref["store"], ref["hash"])
    os.utime(file, (1, 1))
    turn.captures.text("context", "abc")
    assert file.stat().st_mtime == 1
    bench.writer.turn().captures.text("context", "abc")
    assert file.stat().st_mtime > 1


def test_a_payload_that_expires_while_it_is_being_reused_is_written_again(bench, monkeypatch):
    ref = bench.writer.turn().captures.text("context", "abc")
    expiry = lock.PayloadLock(ref["store"], ref["hash"])
    assert expiry.try_acquire()

    def finish_expiry(seconds):
        Path(ref["store"], ref["hash"]).unlink()
        expiry.release()

    monkeypatch.setattr(lock.time, "sleep", finish_expiry)
    reused = bench.writer.turn().captures.text("context", "abc")
    assert payload(reused) == b"abc"
    assert not os.path.exists(expiry.path)


def test_a_lock_is_broken_only_when_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0)
    held = lock.PayloadLock(tmp_path, "h")
    assert held.try_acquire()
    with pytest.raises(TimeoutError, match="locked"), held:
        pass
    os.utime(held.path, (1, 1))
    monkeypatch.setattr(lock, "WAIT_SECONDS", 60)
    assert not held.try_acquire()
    with held:
        assert os.stat(held.path).st_mtime > 1


SYSTEM = {"role": "developer", "content": "be brief"}
USER = {"role": "user", "content": "\ud800 é"}


@pytest.mark.parametrize(
    ("body", "system", "tools", "messages", "settings"),
    [
        ({"z": 1, "system": "s", "tools": [1], "messages": [USER], "a": 2}, "s", [1], [USER], {"z": 1, "a": 2}),
        ({"messages": [SYSTEM, USER]}, [SYSTEM], None, [SYSTEM, USER], {}),
        ({"instructions": "i", "input": "hello"}, "i", None, ["hello"], {}),
        ({}, None, None, [], {}),
        ([1], None, None, [], None),
    ],
)
def test_a_manifest_holds_the_exact_body_and_its_parts(bench, body, system, tools, messages, settings):
    sent = json.dumps(body, indent=1).encode()
    attempt(bench.writer.turn(), sent)
    manifest = bench.only("request_start")["manifest"]
    assert payload(manifest["request"]) == sent
    parts = [json.loads(payload(manifest[key])) for key in ("system", "tools", "settings")]
    assert parts == [system, tools, settings]
    assert [json.loads(payload(ref)) for ref in manifest["messages"]] == messages


@pytest.mark.parametrize(
    ("body", "stored"), [(b"\xff", b"\\xff"), ("[" * 100_000, b"[" * 100_000)], ids=["bytes", "deep"]
)
def test_a_body_that_is_not_json_is_still_recorded(bench, body, stored):
    attempt(bench.writer.turn(), body)
    assert payload(bench.only("request_start")["manifest"]["request"]) == stored
