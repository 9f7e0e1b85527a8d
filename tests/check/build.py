"""Small audit directories, put together by hand so that they owe nothing to the reference writer."""

import hashlib
import json
import stat

from corteza_conformance.check import judge_snapshot
from corteza_conformance.evidence.snapshot import Entry, restore_snapshot
from corteza_conformance.rules.judgement import Judgement

ABSENT = object()
HASH = "0" * 64
LIMITS = {"result_bytes": 100, "turn_bytes": 1000, "quota_bytes": 5000}
_CONTENTS = {}


def event(kind, /, **fields):
    record = {"version": 1, "type": kind, "ts": "2026-03-14T09:26:53.589Z", "stream_id": "w1", **fields}
    return {key: value for key, value in record.items() if value is not ABSENT}


def ref(content=b"null", reason=None, **changes):
    digest = hashlib.sha256(content).hexdigest()
    _CONTENTS[digest] = content
    status = {"status": "omitted", "reason": reason} if reason else {"status": "stored"}
    return {"store": "/a/payloads/w1", "hash": digest, "bytes": len(content), "format": "json", **status, **changes}


def turn_ref(turn_id="t1", stream="w1"):
    return {"stream": f"/a/{stream}.jsonl", "turn_id": turn_id}


def usage(tokens_in=10, tokens_out=2, **more):
    return {"input_tokens": tokens_in, "output_tokens": tokens_out, "total_tokens": tokens_in + tokens_out, **more}


def _maker(kind, /, **defaults):
    return lambda **changes: event(kind, **defaults | changes)


_ATTEMPT = {"turn_id": "t1", "request_id": "r1", "attempt_id": "a1", "attempt": 1, "usage_source": "breakdown"}
_CALL = {"turn_id": "t1", "call_id": "c1", "tool": "read"}
_DELIVERY = {"delivery_id": "d1", "room": "!a", "operation": "send", "text_hash": HASH}
_CAPTURE = {"turn": turn_ref(), "call_id": "c1", "stream_id": "e1"}

start = _maker("turn_start", turn_id="t1", origin={"kind": "cli"}, role="direct")
reply = _maker("request_end", **_ATTEMPT, status="complete", raw_usage=usage(), usage=usage())
failure = _maker("request_error", **_ATTEMPT, status="error")
end = _maker(
    "turn_end",
    turn_id="t1",
    role="direct",
    termination={"status": "done"},
    usage=usage(),
    request_usage=usage(),
    usage_source="canonical",
    usage_basis="requests",
    usage_coverage="requests_complete",
    request_coverage="complete",
    request_ids=["r1"],
    attempt_ids=["a1"],
)
call = _maker("tool_call", **_CALL)
policy = _maker("policy", **_CALL, decision={"approval": "allow"})
step = _maker("tool_event", **_CALL, outcome="start")
output = _maker("tool_payload", **_CALL, full=ref(), admitted=ref(), truncated=False)
ran = _maker("tool_event", **_CALL, outcome="ran", success=True)
gap = _maker("gap", lost_records=1)
send = _maker("delivery_start", **_DELIVERY)
sent = _maker("delivery_end", **_DELIVERY, status="confirmed", event_ids=["$1"], acknowledged=True)
dispatch = _maker("auxiliary_dispatch", dispatch_id="p1", origin={"kind": "archival"})
exit_ = _maker("auxiliary_exit", dispatch_id="p1", status="complete", usage_source="derived", usage_turns=[])
nested = _maker("auxiliary_turn", turn_id="t1", child=turn_ref("t2"))
capture_start = _maker("tool_capture_start", **_CAPTURE)
capture_end = _maker("tool_capture_end", **_CAPTURE, status="complete")
receipt = _maker("tool_capture_child", turn_id="t1", call_id="c1", capture={"stream": "/a/tool-workers/e1.jsonl"})
expiry = _maker("payload_expiry", stream_id="m1", store="/a/payloads/w1", hash=ref()["hash"], status="intent")
verdict = _maker("monitor_verdict", approval_request_id="q", verdict="approve", usage_source="derived", usage_turns=[])


def metadata(**limits):
    return event("turn_metadata", turn_id="t1", complete=True, details={"audit_limits": LIMITS | limits})


def request(*messages, **changes):
    manifest = dict.fromkeys(("request", "system", "tools", "settings"), ref()) | {"messages": list(messages)}
    return event("request_start", **_ATTEMPT | {"manifest": manifest} | changes)


def omitted(payload, kind="context", **changes):
    fields = {"turn_id": "t1", "kind": kind, "payload": payload, "reason": payload.get("reason")}
    return event("payload_omitted", **fields | changes)


def partial_end(**changes):
    return end(**{"request_coverage": "partial", "usage_coverage": "requests_partial"} | changes)


def reported_end(**changes):
    fields = {"usage_basis": "reported", "usage_coverage": "reported_turn_total", "reported_usage": usage()}
    return partial_end(**fields | changes)


def idle_end(**changes):
    """The end of a turn that made no request."""
    nothing = {"usage": None, "request_usage": None, "request_ids": [], "attempt_ids": []}
    labels = {"usage_basis": "reported", "usage_coverage": "unknown", "request_coverage": "unobserved"}
    return end(**nothing | labels | changes)


def turn(**changes):
    return [start(**changes), request(**changes), reply(**changes), end(**changes)]


def idle(*records):
    return [start(), *records, idle_end()]


def encode(lines):
    """A dict becomes a line. Bytes stay as they are, so they bring their own LF or lack it."""
    return b"".join(line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n" for line in lines)


def torn(record, length=130):
    return encode([record])[:length] + b"\n"


def tree(lines, others=None):
    """A snapshot with the stream w1 and the payloads that it stores. In `others`, None takes a file away."""
    stream = encode(lines)
    files = {"w1.jsonl": stream}
    for digest, content in _CONTENTS.items():
        if f'"{digest}", "bytes": {len(content)}, "format": "json", "status": "stored"'.encode() in stream:
            files[f"payloads/w1/{digest}"] = content
    snapshot = {}
    for path, content in (files | (others or {})).items():
        parts = path.split("/")
        snapshot |= {"/".join(parts[:n]): Entry(None, stat.S_IFDIR | 0o700) for n in range(1, len(parts))}
        if isinstance(content, Entry):
            snapshot[path] = content
        elif content is not None:
            snapshot[path] = Entry(content if isinstance(content, bytes) else encode(content), stat.S_IFREG | 0o600)
    return snapshot


def judged(evidence, command="check", **options):
    judgement = Judgement(None if command == "check" else {"fault"})
    if command != "check":
        options.setdefault("faulted", False)
    summary = judge_snapshot(evidence if isinstance(evidence, dict) else tree(evidence), judgement, **options)
    return judgement, summary


def errors(evidence, command="check", **options):
    return {finding.rule for finding in judged(evidence, command, **options)[0].findings if finding.level == "error"}


def written(root, lines, others=None):
    root.mkdir(parents=True, exist_ok=True)
    restore_snapshot(tree(lines, others), root)
    return root


def rules_of(examination):
    return {finding.rule for case in examination.cases for finding in case.findings}
