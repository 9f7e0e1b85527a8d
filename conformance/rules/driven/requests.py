"""Request records say what was really sent, and what really came back."""

from __future__ import annotations

import json
import re
from hashlib import sha256
from typing import Any

from ...evidence.conversation import Exchange
from ..judgement import Judgement
from .demands import require_fields, require_written
from .script import Script, ScriptedTurn, Written

ENDINGS = ("request_end", "request_error")
_PARTS = ("system", "instructions", "tools", "messages", "input")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_CREDENTIAL_HEADERS = ("authorization", "x-api-key")


def judge_requests(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        request_ids: set[str] = set()
        for exchange in turn.commands("request"):
            _judge_credentials(script, exchange, judgement)
            if not exchange.excused and exchange.performed:
                _judge_request(script, turn, exchange, request_ids, judgement)


def _judge_request(
    script: Script, turn: ScriptedTurn, exchange: Exchange, request_ids: set[str], judgement: Judgement
) -> None:
    due = len(exchange.performed)
    # The last ones: a writer may first catch up on records that an earlier fault held back.
    starts = turn.written("request_start", during=exchange)[-due:]
    ends = turn.written(*ENDINGS, during=exchange)[-due:]
    if not require_written(judgement, exchange, starts + ends, 2 * due, "request"):
        return
    request_id = starts[0].record["request_id"]
    message = "A new request has the id of an earlier one."
    judgement.require("request.attempts", request_id not in request_ids, message, found=request_id, **starts[0].place)
    request_ids.add(request_id)
    for number, (effect, start, end) in enumerate(zip(exchange.performed, starts, ends, strict=True), 1):
        message = "The provider was called before this request_start was in the stream."
        judgement.require("effect.announced", start.is_on(effect.disk), message, **start.place)
        for written in (start, end):
            require_fields(judgement, "request.attempts", written, {"request_id": request_id, "attempt": number})
            asked = {"provider": exchange.command["provider"], "requested_model": exchange.command["model"]}
            require_fields(judgement, "request.outcome", written, asked)
        _judge_outcome(end, effect.outcome, judgement)
        _judge_manifest(script, start, exchange, judgement)


def _judge_outcome(end: Written, outcome: dict[str, Any], judgement: Judgement) -> None:
    expected = {key: outcome.get(key) for key in ("status", "response_id", "stop_reason", "http_status")}
    expected["reported_model"] = outcome.get("model")
    if outcome.get("usage") or end.record.get("raw_usage"):
        expected["raw_usage"] = outcome.get("usage")
    require_fields(judgement, "request.outcome", end, expected)


def _judge_manifest(script: Script, start: Written, exchange: Exchange, judgement: Judgement) -> None:
    manifest = start.record["manifest"]
    sent = exchange.command["body"].encode()
    expected = {"hash": sha256(sent).hexdigest(), "bytes": len(sent)}
    found = {key: manifest["request"][key] for key in expected}
    message = "The manifest's `request` is not the body as it was sent."
    judgement.require("request.manifest", found == expected, message, expected=expected, found=found, **start.place)

    body = _parsed(sent)
    if _SURROGATE.search(json.dumps(body, ensure_ascii=False)):
        return  # parsers keep a lone surrogate, replace it or refuse the whole body
    messages = _first_given(body or {}, "messages", "input", otherwise=[])
    messages = messages if isinstance(messages, list) else [messages]
    if len(manifest["messages"]) != len(messages):
        counts = {"expected": len(messages), "found": len(manifest["messages"]), **start.place}
        judgement.fail("request.manifest", "The manifest has the wrong number of messages.", **counts)
        return
    parts = {name: (manifest[name], allowed) for name, allowed in _parts_of(body, messages).items()}
    parts |= {f"messages[{index}]": (ref, [messages[index]]) for index, ref in enumerate(manifest["messages"])}
    for name, (ref, allowed) in parts.items():
        if not script.holds(ref, exchange.after, *allowed):
            message = f"The manifest's `{name}` is not that part of the body."
            found_in = f"other content, in {script.file_of(ref)}"
            judgement.fail("request.manifest", message, expected=json.dumps(allowed[0]), found=found_in, **start.place)


def _parsed(sent: bytes) -> dict[str, Any] | None:
    try:
        body = json.loads(sent)
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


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


def _judge_credentials(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    for header, value in exchange.command.get("headers", {}).items():
        if header.lower() in _CREDENTIAL_HEADERS:
            credential = value.split()[-1].encode()
            disk = script.seen.after
            holder = next((path for path, entry in disk.items() if credential in (entry.content or b"")), None)
            judgement.require("privacy.no-credentials", not holder, f"The `{header}` header was stored.", path=holder)
