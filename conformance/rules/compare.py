"""Holding a record's fields, and a command's result, against what the script knows."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from ..evidence.conversation import Exchange, Expectation
from ..evidence.decoding import plain
from ..evidence.script import Script, ScriptedTurn, same_json
from ..evidence.streams import AnyLine
from .judgement import Judgement
from .rule import Rule

# The schemas let any nullable field be left out. These are promised wherever the host supplied them.
_NEEDED_WHEN_KNOWN = ("requested_model", "reported_model", "raw_usage", "success")


def require_fields(judgement: Judgement, rule: Rule, line: AnyLine, expected: dict[str, Any]) -> None:
    """For fields that may be left out, but not be wrong."""
    judgement.exercise(rule)
    for key, value in expected.items():
        if line.get(key) is not None or key in _NEEDED_WHEN_KNOWN:
            require_value(judgement, rule, line, key, value)


def require_value(judgement: Judgement, rule: Rule, line: AnyLine, key: str, expected: object) -> None:
    """For a field that the specification asks for, although its schema lets it be left out. `key` may be dotted."""
    found, message = line.get(key), f"This {line.type} has the wrong `{key}`."
    judgement.require(rule, same_json(found, plain(expected)), message, expected=expected, found=found, **line.place)


def require_link(script: Script, judgement: Judgement, rule: Rule, line: AnyLine, key: str, turn: ScriptedTurn) -> None:
    ref, message = line.get(key), f"`{key}` does not lead to the right turn."
    judgement.require(rule, script.leads_to(ref, turn), message, expected=script.ref_of(turn), found=ref, **line.place)


def require_text(judgement: Judgement, rule: Rule, line: AnyLine, key: str, text: str, message: str) -> None:
    """The payload reference under `key` is to this very text, whether it was stored or omitted."""
    content = text.encode()
    expected = {"hash": sha256(content).hexdigest(), "bytes": len(content)}
    found = {name: line.get(f"{key}.{name}") for name in expected}
    judgement.require_equal(rule, expected, found, message, **line.place)


def judge_required_write(judgement: Judgement, rule: Rule, exchange: Exchange, result: dict[str, Any]) -> None:
    if not exchange.faulted:
        if "failed" in result:
            judgement.fail(rule, f"`{exchange.name}` failed although nothing went wrong.", found=result["failed"])
    elif not exchange.outlasted:
        message = f"`{exchange.name}` could not write, and its caller was not told."
        judgement.require(rule, "failed" in result, message, expected="an error", found="success")


def changed_files(exchange: Exchange) -> set[str]:
    """The files that a command found, and then changed or removed."""
    found = ((path, entry.content) for path, entry in exchange.before.items() if entry.content is not None)
    return {path for path, content in found if path not in exchange.after or exchange.after[path].content != content}


def judge_answers(script: Script, judgement: Judgement, rules: Mapping[str, Rule]) -> None:
    """Judge the results that the scenario states outright, each under the rule that it names."""
    for exchange in script.exchanges:
        for expectation in exchange.expected:
            rule = rules[expectation.rule]
            if exchange.result is not None:
                _judge_result(rule, expectation, exchange.result, judgement)
            elif exchange.error is not None:
                judgement.fail(rule, f"{expectation.about} threw an error.", found=exchange.error)


def _judge_result(rule: Rule, expectation: Expectation, result: dict[str, Any], judgement: Judgement) -> None:
    about = expectation.about
    judgement.exercise(rule)
    if difference := next(_differences(expectation.fields, result, ""), None):
        where, expected, found = difference
        judgement.fail(
            rule, f"{about} gave the wrong `{where}`.", expected=json.dumps(expected), found=json.dumps(found)
        )
        return
    text = json.dumps(result, ensure_ascii=False)
    for wanted in expectation.shows:
        judgement.require(rule, wanted in text, f"{about} left something out.", expected=wanted, found=result)
    for unwanted in expectation.hides:
        judgement.require(rule, unwanted not in text, f"{about} showed what it must not.", found=result)


def _differences(expected: Any, found: Any, where: str) -> Iterator[tuple[str, Any, Any]]:
    """A key that is absent stands for null, or for an empty list."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, value in expected.items():
            yield from _differences(value, found.get(key), f"{where}.{key}".lstrip("."))
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from _differences(*pair, f"{where}[{index}]")
    elif expected != found and (expected, found) != ([], None):
        yield where, expected, found


def require_condition(
    judgement: Judgement, rule: Rule, line: AnyLine, error: dict[str, str] | None, *, optional: bool = False
) -> None:
    """The class and the message of the error that the script raised. With `optional`, either may be left out."""
    if error is None:
        return
    classes, text = line.get("condition_classes"), line.get("condition_message")
    if classes is not None or not optional:
        details = {"expected": error["class"], "found": classes, **line.place}
        message = f"The `condition_classes` of this {line.type} lack the error's class."
        judgement.require(rule, plain(error["class"]) in (classes or ()), message, **details)
    if (text is not None or not optional) and (text or error["message"]):
        require_value(judgement, rule, line, "condition_message", error["message"])
