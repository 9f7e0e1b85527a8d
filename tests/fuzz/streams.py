"""The readers and the checker must agree with the standard library, with jsonschema and with one another."""

import io
import json
import sys
from unittest import mock

from corteza_conformance.evidence.decoding import Decoder, Invalid, Malformed, OtherVersion
from corteza_conformance.evidence.schemas import violation
from corteza_conformance.evidence.snapshot import Entry
from corteza_ref import Redactor
from corteza_ref.format import lines
from corteza_ref.reading.outline import Outline
from corteza_ref.reading.sources import Streams
from corteza_ref.reading.streams import RecordLine, view_lines
from corteza_ref.reading.totals import sum_usage
from corteza_ref.telemetry.from_audit import summarise
from tests.check import build

_HEAD = build.encode([build.event("note")])  # which makes a stream of any bytes
_REDACTOR = Redactor()


def seeds():
    tool = (build.call(), build.policy(), build.step(), build.output(), build.ran(), build.receipt())
    omission = build.ref(b"1", "quota")
    yield from map(
        build.encode,
        [
            build.turn(),
            build.idle(build.metadata(), *tool),
            [build.start(), build.omitted(omission), build.request(omission), build.failure(), build.partial_end()],
            [build.start(), build.request(), build.torn(build.reply()), build.gap(), build.reported_end()],
            [build.send(), build.sent(), build.dispatch(), build.exit_(), build.verdict(), build.nested()],
            [build.capture_start(), build.capture_end(), build.expiry(), build.expiry(status="removed")],
        ],
    )


def probe(data):
    data = _HEAD + data
    batches = list(lines.read_batches(io.BytesIO(data)))
    expected = [_record_or_none(line) for line in io.BytesIO(data)]
    viewed = [line.record if isinstance(line, RecordLine) else None for line in view_lines(batches, None)]
    assert viewed == expected
    records = list(filter(None, expected))

    redacted = [line.record for line in view_lines(batches, _REDACTOR) if isinstance(line, RecordLine)]
    assert redacted == list(map(_REDACTOR.value, records))
    _outline(redacted)

    findings, summary = _judged(data)
    with mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(data))):
        usage = sum_usage(Streams(["-"]))
        sys.stdin.seek(0)
        _, lacks = summarise(Streams(["-"]))
    assert (summary.records, summary.malformed_lines) == (len(records), len(expected) - len(records))
    assert usage.lacks.malformed_lines == lacks.malformed_lines == summary.malformed_lines
    if not any(rule in ("record.schema", "record.limit", "turn.ended-once") for rule, _ in findings):
        total = usage.total
        assert (total.turns, total.unresolved_turns) == (summary.turns, summary.unresolved_turns)
        assert (total.input_tokens, total.output_tokens) == (summary.input_tokens, summary.output_tokens)
        assert usage.lacks.lost_records == summary.lost_records

    with mock.patch.object(lines, "BLOCK_BYTES", 100):
        assert _judged(data) == (findings, summary)
    for batch in batches:
        for item, line in zip(Decoder().decode_each(batch), batch.lines, strict=True):
            if not isinstance(item, Malformed | Invalid | OtherVersion) and line not in _SEEN_VALID:
                assert violation("record.json", json.loads(line)) is None
                _SEEN_VALID.add(line)


_SEEN_VALID = set()  # jsonschema is by far the slowest oracle


def _judged(data):
    judgement, summary = build.judged({"w1.jsonl": Entry(data, 0o100600)})
    return sorted((finding.rule, finding.line or 0) for finding in judgement.findings), summary


def _outline(records):
    outline = Outline()
    outline.begin_stream("w1.jsonl", True)
    for record in records:
        outline.add_record(record, True)
    assert all(line.encode() and "\x1b" not in line for line in outline.lines())
    outline.close()


def _record_or_none(line):
    try:
        text = line.decode()
        value = json.loads(text, parse_constant=int)
        members = json.loads(text, object_pairs_hook=lambda pairs: [member for _, member in pairs])
    except (ValueError, RecursionError):
        return None
    is_record = isinstance(value, dict) and isinstance(value.get("type"), str)
    return value if is_record and _depth(members) <= lines.MAX_DEPTH else None


def _depth(value):
    depth, level = 0, [value]
    while arrays := [each for each in level if isinstance(each, list)]:
        depth, level = depth + 1, [item for array in arrays for item in array]
    return depth
