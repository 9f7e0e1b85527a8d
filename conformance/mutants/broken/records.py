"""Turns, requests and tool calls that are recorded otherwise than they happened."""

from __future__ import annotations

import json
import os
import re
from dataclasses import replace as replace_fields
from typing import Any
from unicodedata import normalize

from corteza_ref.audit import captures, manifest, requests, stream
from corteza_ref.audit.conditions import Condition
from corteza_ref.audit.lineage import TurnRef
from corteza_ref.audit.requests import Attempt, Request
from corteza_ref.audit.tools import ToolCall
from corteza_ref.audit.turn import Turn
from corteza_ref.audit.writer import Writer

from ..patching import NEEDS_SCRIPT, RESULT_UNSEEN, Swept, Unswept, amend, before, mutant, replace, wrap, wraps


@mutant("turn.own-id", "reservation.killed-in-turn", Swept(rule="turn.started-once"))
def turn_ids_only_counted() -> None:
    """Turn ids are a bare counter, so each writer repeats those of the last."""
    wrap(Writer, "_next_turn_id", lambda original, writer: original(writer).rpartition(":")[2])


@mutant("turn.as-it-happened", "turn.every-ending", NEEDS_SCRIPT)
def interrupt_called_error() -> None:
    """An interrupted turn is recorded as one that failed."""
    replace(Condition, "status", "error")


@mutant("turn.as-it-happened", "turn.every-ending", NEEDS_SCRIPT)
def first_model_kept() -> None:
    """Every turn_start names the model of the first."""
    first: dict[str, object] = {}
    amend("turn_start", lambda fields: {"model": first.setdefault("model", fields["model"])})


@mutant("stream.written-on-return", "turn.every-ending", Unswept("A turn with no end may be one that never ended."))
def failed_turn_never_ended() -> None:
    """A turn that raises gets no turn_end."""

    @wraps(stream.Stream, "append")
    def append(original: Any, into: Any, event_type: str, fields: Any) -> Any:
        return bool(event_type == "turn_end" and fields["condition_classes"]) or original(into, event_type, fields)


@mutant("turn.reference", "usage.complete", RESULT_UNSEEN)
def reference_lacks_its_directory() -> None:
    """A turn's audit reference names its stream by the file's name alone."""
    replace(TurnRef, "fields", lambda ref: {"stream": ref.stream.rpartition("/")[2], "turn_id": ref.turn_id})


@mutant("turn.reference", "gap.one-record", RESULT_UNSEEN)
def no_reference_after_loss() -> None:
    """A turn whose turn_end was lost gives its caller no audit reference."""

    @wraps(Turn, "end")
    def end(original: Any, turn: Turn, *status: Any, **fields: Any) -> Any:
        result = original(turn, *status, **fields)
        return replace_fields(result, audit=None) if turn.writer.stream.gap.lost_records else result


@mutant("turn.reference", "reservation.refused-for-a-turn", Swept("stat-lasting", "stream:stat:2", "record.schema"))
def no_path_until_claimed() -> None:
    """A turn's audit reference has a null `stream` while that file does not exist."""
    wrap(
        TurnRef,
        "fields",
        lambda original, ref: original(ref) | ({} if os.path.exists(ref.stream) else {"stream": None}),
    )


@mutant("request.attempts", "usage.retry", NEEDS_SCRIPT)
def retry_as_new_request() -> None:
    """Each retry gets a request id of its own."""

    @wraps(Request, "attempt")
    def attempt(original: Any, request: Request, *body: Any, **headers: Any) -> Any:
        fresh = request.turn.request(provider=request.provider, model=request.model, wire=request.wire)
        return original(fresh, *body, **headers)


@mutant("request.outcome", "usage.provider-names", NEEDS_SCRIPT)
def requested_model_as_reported() -> None:
    """The model that was asked for is recorded as the one that answered."""
    amend("request_end", lambda fields: {"reported_model": fields["requested_model"]})


@mutant("request.outcome", "usage.provider-names", NEEDS_SCRIPT)
def raw_usage_normalised() -> None:
    """`raw_usage` holds the normalised counts, so the provider's own are gone."""
    amend("request_end", lambda fields: {"raw_usage": fields.get("usage")})


@mutant("request.outcome", "usage.fallback", NEEDS_SCRIPT)
def failed_attempt_loses_its_usage() -> None:
    """The usage that came with an error is not recorded."""
    before(Attempt, "_finish", lambda attempt, status, failure: failure and attempt.observe(raw_usage=None))


@mutant("request.manifest", "request.three-wires", NEEDS_SCRIPT)
def body_serialised_again() -> None:
    """The body is parsed and written again before it is hashed, so it is not what was sent."""
    wrap(requests, "capture_manifest", lambda original, into, body: original(into, json.loads(body)))


@mutant("request.manifest", "request.changing-history", NEEDS_SCRIPT)
def history_taken_as_fixed() -> None:
    """Messages are remembered by position, so an edited history keeps its old references."""
    known: dict[int, object] = {}
    wrap(manifest, "_messages", lambda original, body: [known.setdefault(*each) for each in enumerate(original(body))])


@mutant("request.manifest", "request.unusual-bodies", NEEDS_SCRIPT)
def string_input_split() -> None:
    """An `input` that is a string is taken for a list, with a message for each character."""
    replace(manifest, "_messages", lambda body: list(body.get("messages") or body.get("input") or ()))


@mutant("request.manifest", "request.credentials", NEEDS_SCRIPT)
def payload_redacted_on_disk() -> None:
    """What looks like a secret in a body is hidden before it is stored, so the exact request is gone."""
    wrap(requests, "capture_manifest", lambda original, into, body: original(into, re.sub(r"password=\w+", "*", body)))


@mutant("request.manifest", "turn.odd-text", NEEDS_SCRIPT)
def text_normalised() -> None:
    """A body is put into Unicode's composed form before it is stored."""
    wrap(requests, "capture_manifest", lambda original, into, body: original(into, normalize("NFC", body)))


@mutant("gap.after-torn-line", "turn.odd-text", Unswept("The workload's text has no line break."))
def line_break_unescaped() -> None:
    """A line break in a string is written as it is, which splits the record in two."""
    wrap(stream, "to_json", lambda original, record: original(record).replace(b"\\n", b"\n"))


@mutant("stream.written-on-return", "request.lone-surrogate", Unswept("The workload sends no lone surrogate."))
def lone_surrogate_costs_its_record() -> None:
    """A message with a lone surrogate cannot be encoded, and its request_start is lost."""
    replace(captures, "to_json", lambda value: json.dumps(value, ensure_ascii=False).encode())


@mutant("tool.captured", "tool.capped-output", NEEDS_SCRIPT)
def output_captured_after_cap() -> None:
    """A tool's output is captured only after it has been cut for the model."""
    wrap(ToolCall, "output", lambda original, call, full, admitted=None: original(call, admitted or full))


@mutant("tool.as-it-happened", "tool.every-decision", NEEDS_SCRIPT)
def declined_called_denied() -> None:
    """A call that a person declined is recorded as denied by the policy."""
    amend("tool_event", lambda fields: {"outcome": fields["outcome"].replace("declined", "deny")})


@mutant("tool.as-it-happened", "tool.every-decision", NEEDS_SCRIPT)
def failed_tool_called_success() -> None:
    """Every tool that ran is recorded as having succeeded."""
    amend("tool_event", lambda fields: {"success": fields["outcome"] == "ran" or fields["success"]})


@mutant("request.manifest", "values.bodies", NEEDS_SCRIPT)
def large_numbers_rounded() -> None:
    """The parts of a manifest pass through doubles, which rounds their 64-bit numbers, as in Corteza 0.8.1."""

    @wraps(manifest, "_parse")
    def parse(original: Any, body: bytes) -> Any:
        parts = original(body)
        return parts and json.loads(json.dumps(parts), parse_int=lambda digits: int(float(digits)))
