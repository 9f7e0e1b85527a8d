"""Provider attempts: their pairing, and the usage that each one records."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...evidence import records
from . import arithmetic, captures
from .state import Ending, Stream
from .totals import as_dict
from .turns import turn_of, type_of

_TABLE_PATHS = {path for paths in arithmetic.SOURCES.values() for path in paths}


def on_start(stream: Stream, record: records.RequestStart, line: int) -> None:
    turn = turn_of(stream, record, line)
    if record.attempt_id not in turn.starts:
        turn.starts[record.attempt_id] = (line, record.request_id, record.attempt)
    elif not stream.repeats(line):
        first = turn.starts[record.attempt_id][0]
        stream.fail("request.paired", line, f"Attempt {record.attempt_id} was already started on line {first}.")
    manifest = record.manifest
    refs = [manifest.request, manifest.system, manifest.tools, manifest.settings, *manifest.messages]
    captures.hold(stream, turn, refs, line)


def on_ending(stream: Stream, record: Ending, line: int) -> None:
    turn = turn_of(stream, record, line)
    if record.attempt_id in turn.endings:
        if not stream.repeats(line):
            stream.fail("request.paired", line, f"Attempt {record.attempt_id} has already ended.")
        return
    turn.endings[record.attempt_id] = record
    start = turn.starts.get(record.attempt_id)
    if start is None:
        if not turn.visiting:
            clause = f"This {type_of(record)} ends attempt {record.attempt_id}, which has no request_start before it"
            stream.missing("request.paired", line, clause, kind="request_start", after=turn.start)
    elif start[1] != record.request_id or (start[2] != record.attempt and start[2] and record.attempt):
        message = f"Attempt {record.attempt_id} ends under another request id or number than on line {start[0]}."
        found = [record.request_id, record.attempt or None]
        stream.fail("request.paired", line, message, expected=[start[1], start[2] or None], found=found)
    raw, usage = record.raw_usage, record.usage
    if not raw and not usage:
        stream.judgement.exercise("usage.not-invented", "usage.unknown-cost")
    elif not (type(raw) is dict and usage and _is_plain_copy(raw, usage)):
        _judge_usage(stream, raw if type(raw) is dict else {}, as_dict(usage) or {}, line)


def _is_plain_copy(raw: dict[str, Any], usage: records.Usage) -> bool:
    """Accept the common case quickly. `_judge_usage` decides all the others."""
    tokens_in, tokens_out, get = usage.input_tokens, usage.output_tokens, raw.get
    if tokens_in is None or tokens_out is None or usage.total_tokens != tokens_in + tokens_out:
        return False
    cached = get("cache_read_input_tokens")
    if cached is None and (details := get("prompt_tokens_details") or get("input_tokens_details")):
        cached = details.get("cached_tokens") if type(details) is dict else None
    split = usage.cache_creation
    return bool(
        tokens_in == (get("input_tokens") or get("prompt_tokens"))
        and tokens_out == (get("output_tokens") or get("completion_tokens"))
        and ("prompt_tokens" not in raw or "input_tokens" not in raw)
        and ("completion_tokens" not in raw or "output_tokens" not in raw)
        and usage.cache_read_input_tokens == cached
        and usage.cache_creation_input_tokens == get("cache_creation_input_tokens")
        and (type(split) is not records.CacheCreation or as_dict(split) == get("cache_creation"))
    )


def _judge_usage(stream: Stream, raw: dict[str, Any], usage: dict[str, Any], line: int) -> None:
    expected = arithmetic.normalise(raw) or {}
    differing = arithmetic.differences(expected, usage)
    if wrong := [key for key in differing if expected.get(key) is not None]:
        message = f"`usage` differs from `raw_usage` in {', '.join(wrong)}."
        found = {key: usage.get(key) for key in wrong}
        stream.fail("usage.normalised", line, message, expected={key: expected[key] for key in wrong}, found=found)
    if invented := [key for key in differing if key not in wrong and not _may_come_from(raw, expected, key)]:
        message = f"`usage` gives {', '.join(invented)}, which `raw_usage` does not."
        found = {key: arithmetic.count(usage, key) for key in invented}
        stream.fail("usage.not-invented", line, message, expected=dict.fromkeys(invented), found=found)
    if None in (expected.get("input_tokens"), expected.get("output_tokens")):
        stream.judgement.exercise("usage.not-invented", "usage.unknown-cost")
    counts = [arithmetic.count(usage, key) for key in ("input_tokens", "output_tokens")]
    if None in counts and usage.get("cost") is not None:
        message = "A request has a cost, although its input or output count is missing."
        stream.fail("usage.unknown-cost", line, message, expected=None, found=usage["cost"])


def _may_come_from(raw: dict[str, Any], expected: dict[str, Any], key: str) -> bool:
    """Whether a count could rest on a name that the table does not list, as Gemini's and Cohere's do."""
    unlisted = [path for path in _number_paths(raw) if path not in _TABLE_PATHS]
    if key.startswith("cache"):
        return any("cach" in ".".join(path).lower() for path in unlisted)
    return bool(unlisted) and expected["input_tokens"] is None and expected["output_tokens"] is None


def _number_paths(raw: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for key, value in raw.items():
        if type(value) is dict:
            yield from ((key, inner) for inner, member in value.items() if arithmetic.is_number(member))
        elif arithmetic.is_number(value):
            yield (key,)
