"""Request records are paired and listed, and say what was really sent and what really came back."""

from __future__ import annotations

import json
import re
from hashlib import sha256
from typing import Any

from ..evidence import records
from ..evidence.conversation import Exchange
from ..evidence.decoding import type_of
from ..evidence.script import ENDINGS, Ending, Script, ScriptedTurn
from ..evidence.served import json_object
from ..evidence.streams import AnyLine, Line
from .compare import require_condition, require_fields, require_text, require_value
from .consequences import AFTER_A_WRONG_TOTAL, AFTER_MISSING_RECORDS
from .effect import require_announced
from .gap.recorded import fail_unless_lost
from .judgement import Judgement
from .payload import note_refs
from .quota.omissions import judge_ref_labels
from .record import repeats
from .rule import Rule, on_record, on_script
from .scan import Cause, OpenTurn, StreamScan
from .stream import require_written
from .turn import turn_of
from .usage.lost import fail_or_excuse
from .usage.requests import judge_request_usage

REQUEST_PAIRED = Rule(
    "request.paired",
    statement="An attempt has one `request_start`, then at most one ending, under the same request id and attempt "
    "number.",
    hint="Write `request_start` before sending. Give each retry a new `attempt_id`, and count a failed write in a gap.",
    requirements="RECORD-4 REQUEST-1 REQUEST-2",
    exercised_by=("request_end", "request_error"),
)
REQUEST_LISTED = Rule(
    "request.listed",
    statement="`turn_end.request_ids` lists each request that has a written record once, and `attempt_ids` each "
    "attempt whose start was written.",
    hint="Add an id to the turn's lists when, and only when, its record has been written.",
    requirements="REQUEST-7",
    source="behaviour",
    exercised_by=("turn_end",),
    leads_to=f"{AFTER_A_WRONG_TOTAL} usage.request-sum usage.cost-sum",
)
REQUEST_ATTEMPTS = Rule(
    "request.attempts",
    statement="Retries are numbered attempts of one request id. Any other request, a fallback too, has its own.",
    hint="Make the request id once for each logical request, and count attempts from 1 within it.",
    requirements="REQUEST-2",
    needs="script",
)
REQUEST_OUTCOME = Rule(
    "request.outcome",
    statement="An attempt's ending keeps its status and raw usage, and requested and reported models apart.",
    hint="Store the provider's usage object untouched in `raw_usage`, and its model id in `reported_model`.",
    requirements="REQUEST-1 REQUEST-3 REQUEST-8 USAGE-1",
    needs="script",
    leads_to=AFTER_A_WRONG_TOTAL,
)
REQUEST_MANIFEST = Rule(
    "request.manifest",
    statement="A manifest holds the exact body, and its system prompt, tools, messages in order and settings.",
    hint="Hash the body's own UTF-8 bytes for `request`. Take the other parts from the parsed body, and store `null` "
    "for one that it lacks.",
    requirements="REQUEST-4 REQUEST-6 PAYLOAD-1 PAYLOAD-2",
    needs="script",
)
REQUEST_OWN_ENDING = Rule(
    "request.own-ending",
    statement="Of requests that are in flight together, each has its own id, and each ending goes to its own attempt.",
    hint="Keep an attempt's ids and model with the attempt, and not as the turn's or the writer's current one.",
    requirements="REQUEST-1 REQUEST-2",
    needs="script",
    profile="overlap",
    leads_to=f"{AFTER_MISSING_RECORDS} request.outcome",
)


_PARTS = ("system", "instructions", "tools", "messages", "input")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@on_record[records.RequestStart]
def _on_start(stream: StreamScan, record: records.RequestStart, line: int) -> None:
    turn = turn_of(stream, record, line)
    if record.attempt_id not in turn.starts:
        turn.starts[record.attempt_id] = (line, record.request_id, record.attempt)
    elif not repeats(stream, line):
        first = turn.starts[record.attempt_id][0]
        stream.fail(REQUEST_PAIRED, line, f"Attempt {record.attempt_id} was already started on line {first}.")
    manifest = record.manifest
    refs = [manifest.request, manifest.system, manifest.tools, manifest.settings, *manifest.messages]
    note_refs(stream, turn, refs, line)


@on_record[records.RequestEnd]
@on_record[records.RequestError]
def _on_ending(stream: StreamScan, record: Ending, line: int) -> None:
    turn = turn_of(stream, record, line)
    if record.attempt_id in turn.endings:
        if not repeats(stream, line):
            stream.fail(REQUEST_PAIRED, line, f"Attempt {record.attempt_id} has already ended.")
        return
    turn.endings[record.attempt_id] = record
    start = turn.starts.get(record.attempt_id)
    if start is None:
        if not turn.visiting:
            clause = f"This {type_of(record)} ends attempt {record.attempt_id}, which has no request_start before it"
            fail_unless_lost(stream, REQUEST_PAIRED, line, clause, kind="request_start", after=turn.start)
    elif start[1] != record.request_id or (start[2] != record.attempt and start[2] and record.attempt):
        message = f"Attempt {record.attempt_id} ends under another request id or number than on line {start[0]}."
        found = [record.request_id, record.attempt or None]
        stream.fail(REQUEST_PAIRED, line, message, expected=[start[1], start[2] or None], found=found)
    judge_request_usage(stream, record, line)


def judge_lists(stream: StreamScan, turn: OpenTurn, end: records.TurnEnd, line: int, causes: set[Cause]) -> None:
    starts = {(name, "start"): start[1] for name, start in turn.starts.items()}
    endings = {(name, "ending"): starts.get((name, "start"), item.request_id) for name, item in turn.endings.items()}
    written = starts | endings
    sure = {key: request_id for key, request_id in written.items() if key not in turn.doubtful}
    for name, listed, possible, certain in (
        ("attempt_ids", end.attempt_ids, set(turn.starts), {name for name, part in sure if part == "start"}),
        ("request_ids", end.request_ids, set(written.values()), set(sure.values())),
    ):
        details = {"expected": sorted(possible), "found": listed}
        if certain - set(listed) or len(set(listed)) < len(listed):
            stream.fail(REQUEST_LISTED, line, f"`{name}` does not list each written one once.", **details)
        elif unwritten := set(listed) - possible:
            message = f"`{name}` lists {min(unwritten)}, which was not written."
            fail_or_excuse(stream, REQUEST_LISTED, line, message, causes, details)


@on_script
def _judge_requests(script: Script, judgement: Judgement) -> None:
    request_ids: set[str] = set()
    for turn in script.turns:
        for exchange in turn.commands("request"):
            if not exchange.excused and exchange.performed:
                _judge_request(script, turn, exchange, request_ids, judgement)
        for beginning, ending in turn.overlapping_requests():
            if not beginning.excused:
                _judge_overlapping(script, turn, beginning, ending, request_ids, judgement)


def _judge_overlapping(
    script: Script,
    turn: ScriptedTurn,
    beginning: Exchange,
    ending: Exchange | None,
    request_ids: set[str],
    judgement: Judgement,
) -> None:
    """Other threads may have written meanwhile, so the start is known by its body, which no other request has."""
    digest = sha256(beginning.command["body"].encode()).hexdigest()
    arrived = turn.written(records.RequestStart, during=beginning)
    starts = [line for line in arrived if line.record.manifest.request.hash == digest]
    if not require_written(judgement, beginning, starts, 1, "request_start"):
        return
    start = starts[0]
    _judge_new_id(start, request_ids, judgement)
    _judge_labels(start, beginning, start.record.request_id, 1, judgement)
    _judge_manifest(script, turn, start, beginning, judgement)
    if ending is None or ending.excused:
        return
    ends = turn.written(ENDINGS, during=ending)
    own = [line for line in ends if line.record.attempt_id == start.record.attempt_id]
    if not require_written(judgement, ending, ends, 1, "request ending"):
        return
    details = {"expected": start.record.attempt_id, "found": ends[-1].record.attempt_id, **ends[-1].place}
    if judgement.require(REQUEST_OWN_ENDING, bool(own), "This ending is booked on another attempt.", **details):
        _judge_labels(own[0], beginning, start.record.request_id, 1, judgement)
        _judge_outcome(own[0], ending.command["outcome"], judgement)


def _judge_new_id(start: Line[records.RequestStart], request_ids: set[str], judgement: Judgement) -> None:
    request_id, message = start.record.request_id, "A new request has the id of an earlier one."
    judgement.require(REQUEST_ATTEMPTS, request_id not in request_ids, message, found=request_id, **start.place)
    request_ids.add(request_id)


def _judge_labels(line: AnyLine, exchange: Exchange, request_id: str, number: int, judgement: Judgement) -> None:
    command = exchange.command
    require_fields(judgement, REQUEST_ATTEMPTS, line, {"request_id": request_id, "attempt": number})
    asked = {"provider": command["provider"], "requested_model": command["model"], "wire": command["wire"]}
    require_fields(judgement, REQUEST_OUTCOME, line, asked)


def _judge_request(
    script: Script, turn: ScriptedTurn, exchange: Exchange, request_ids: set[str], judgement: Judgement
) -> None:
    due = len(exchange.performed)
    # The last ones: a writer may first catch up on records that an earlier fault held back.
    starts = turn.written(records.RequestStart, during=exchange)[-due:]
    ends = turn.written(ENDINGS, during=exchange)[-due:]
    if not require_written(judgement, exchange, [*starts, *ends], 2 * due, "request"):
        return
    _judge_new_id(starts[0], request_ids, judgement)
    for number, (effect, start, end) in enumerate(zip(exchange.performed, starts, ends, strict=True), 1):
        require_announced(judgement, start, effect, "The provider was called")
        for written in (start, end):
            _judge_labels(written, exchange, starts[0].record.request_id, number, judgement)
        _judge_outcome(end, effect.outcome, judgement)
        _judge_manifest(script, turn, start, exchange, judgement)


def _judge_outcome(end: AnyLine, outcome: dict[str, Any], judgement: Judgement) -> None:
    expected = {key: outcome.get(key) for key in ("status", "response_id", "stop_reason", "http_status")}
    expected["reported_model"] = outcome.get("model")
    if outcome.get("usage") or end.get("raw_usage"):
        expected["raw_usage"] = outcome.get("usage")
    require_fields(judgement, REQUEST_OUTCOME, end, expected)
    for lifetime, tokens in ((outcome.get("usage") or {}).get("cache_creation") or {}).items():
        if type(tokens) is int and tokens >= 0:
            require_value(judgement, REQUEST_OUTCOME, end, f"usage.cache_creation.{lifetime}", tokens)
    require_condition(judgement, REQUEST_OUTCOME, end, outcome.get("error"), optional=True)
    due = "request_end" if outcome["status"] in ("complete", "cancelled") else "request_error"
    message = f"An attempt that ended as {outcome['status']} has a {end.type}."
    judgement.require(REQUEST_OUTCOME, end.type == due, message, expected=due, found=end.type, **end.place)


def _judge_manifest(
    script: Script, turn: ScriptedTurn, start: Line[records.RequestStart], exchange: Exchange, judgement: Judgement
) -> None:
    manifest, sent = start.record.manifest, exchange.command["body"]
    message = "The manifest's `request` is not the body as it was sent."
    require_text(judgement, REQUEST_MANIFEST, start, "manifest.request", sent, message)
    judge_ref_labels(turn.during(exchange), start, judgement)
    body = json_object(sent)
    if "\\u" in sent and _SURROGATE.search(json.dumps(body, ensure_ascii=False)):
        return  # parsers keep a lone surrogate, replace it or refuse the whole body
    messages = _first_given(body or {}, "messages", "input", otherwise=[])
    messages = messages if isinstance(messages, list) else [messages]
    if len(manifest.messages) != len(messages):
        counts = {"expected": len(messages), "found": len(manifest.messages), **start.place}
        judgement.fail(REQUEST_MANIFEST, "The manifest has the wrong number of messages.", **counts)
        return
    parts = {name: (getattr(manifest, name), allowed) for name, allowed in _parts_of(body, messages).items()}
    parts |= {f"messages[{index}]": (ref, [messages[index]]) for index, ref in enumerate(manifest.messages)}
    for name, (ref, allowed) in parts.items():
        if not script.holds(ref, exchange.after, *allowed):
            message = f"The manifest's `{name}` is not that part of the body."
            found = f"other content, in {script.file_of(ref)}"
            judgement.fail(REQUEST_MANIFEST, message, expected=json.dumps(allowed[0]), found=found, **start.place)


def _first_given(body: dict[str, Any], *keys: str, otherwise: Any) -> Any:
    return next((body[key] for key in keys if body.get(key) is not None), otherwise)


def _parts_of(body: dict[str, Any] | None, messages: list[Any]) -> dict[str, list[Any]]:
    """The values that each part may have. R writes an empty object as `[]`."""
    if body is None:
        return {name: [None] for name in ("system", "tools", "settings")}
    prompts = [each for each in messages if isinstance(each, dict) and each.get("role") in ("system", "developer")]
    system = _first_given(body, "system", "instructions", otherwise=prompts or None)
    settings = {key: value for key, value in body.items() if key not in _PARTS}
    return {"system": [system], "tools": [body.get("tools")], "settings": [settings, settings or []]}
