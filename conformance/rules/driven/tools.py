"""A tool call's records tell what was decided and what ran."""

from __future__ import annotations

import json
from hashlib import sha256
from typing import Any

from ...evidence.conversation import Exchange
from ..judgement import Judgement
from .demands import require_fields
from .script import Script, Written

_STEPS = ("tool_call", "policy", "approval", "deny", "declined", "start", "tool_payload", "ran")


def judge_tools(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        for exchange in turn.commands("tool_call"):
            if exchange.excused or tuple(effect.name for effect in exchange.performed) != exchange.scripted:
                continue
            records = [each for each in turn.written(during=exchange) if _step(each) in _STEPS]
            calls = [index for index, each in enumerate(records) if each.type == "tool_call"]
            _judge_call(script, exchange, records[calls[-1] if calls else 0 :], judgement)


def _step(written: Written) -> str:
    step: str = written.record["outcome"] if written.type == "tool_event" else written.type
    return step


def _expected_steps(outcomes: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The records that are due, in order, with the fields that the script decides."""
    decision = outcomes["policy"]["decision"]
    steps: dict[str, dict[str, Any]] = {"tool_call": {}, "policy": {"decision": decision}}
    if "approval" in outcomes:
        steps["approval"] = {"decision": {"approved": outcomes["approval"]["approved"]}}
    if "tool" not in outcomes:
        return steps | {"declined" if "approval" in outcomes else "deny": {"success": False}}
    return steps | {"start": {}, "tool_payload": {}, "ran": {"success": outcomes["tool"]["success"]}}


def _judge_call(script: Script, exchange: Exchange, records: list[Written], judgement: Judgement) -> None:
    outcomes = {effect.name: effect.outcome for effect in exchange.performed}
    expected = _expected_steps(outcomes)
    found = [_step(each) for each in records]
    details = {"expected": list(expected), "found": found, **(records[0].place if records else {})}
    message = "When `tool_call` was answered, the stream did not have the call's records in order."
    if not judgement.require("tool.as-it-happened", found == list(expected), message, **details):
        return
    steps = dict(zip(found, records, strict=True))
    joined = {"call_id": records[0].record["call_id"], "tool": exchange.command["tool"]}
    for name, written in steps.items():
        require_fields(judgement, "tool.as-it-happened", written, joined | expected[name])
    for effect in exchange.performed:
        if announcer := steps.get({"policy": "tool_call", "tool": "start"}.get(effect.name, "")):
            message = f"The {effect.name} was called before this record was in the stream."
            judgement.require("effect.announced", announcer.is_on(effect.disk), message, **announcer.place)

    if ref := records[0].record.get("arguments"):
        arguments = exchange.command["arguments"]
        holds = script.holds(ref, exchange.after, arguments)
        message = "The stored arguments are not the call's."
        judgement.require("tool.captured", holds, message, expected=json.dumps(arguments), **records[0].place)
    if "tool" in outcomes:
        judge_output(steps["tool_payload"], outcomes["tool"], judgement, "tool.captured")


def judge_output(payload: Written, produced: dict[str, Any], judgement: Judgement, rule: str) -> None:
    for key, text in (("full", produced["output"]), ("admitted", produced["admitted"])):
        content = text.encode()
        expected = {"hash": sha256(content).hexdigest(), "bytes": len(content)}
        found = {name: payload.record[key][name] for name in expected}
        message = f"`{key}` is not the text that the tool call had."
        judgement.require(rule, found == expected, message, expected=expected, found=found, **payload.place)
