"""Results against the answers that the scenario states."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ...evidence.conversation import Expectation
from ..judgement import Judgement
from .script import Script


def judge_answers(script: Script, judgement: Judgement) -> None:
    for exchange in script.act.exchanges:
        for expectation in exchange.expected:
            if exchange.result is not None:
                _judge_result(expectation, exchange.result, judgement)
            elif exchange.error is not None:
                judgement.fail(expectation.rule, f"{expectation.about} threw an error.", found=exchange.error)


def _judge_result(expectation: Expectation, result: dict[str, Any], judgement: Judgement) -> None:
    rule, about = expectation.rule, expectation.about
    judgement.exercise(rule)
    if difference := next(_differences(expectation.fields, result, ""), None):
        where, expected, found = difference
        judgement.fail(
            rule, f"{about} gave the wrong `{where}`.", expected=json.dumps(expected), found=json.dumps(found)
        )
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
