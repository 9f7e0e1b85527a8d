"""The shortcuts agree with what they stand in for: the schemas, and the full usage rules."""

import copy
import io
import json
import random
from pathlib import Path

import pytest

from corteza_conformance.evidence import codegen, decoding, records
from corteza_conformance.evidence.decoding import Decoder, Invalid, Malformed, OtherVersion
from corteza_conformance.evidence.schemas import load_schema, validator, violation
from corteza_conformance.rules.usage import requests, totals
from corteza_ref.format.lines import read_batches, record_or_none
from tests.check import build

EXAMPLES = [example for name in records.TYPES for example in load_schema(f"events/{name}.json")["examples"]]
ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 1.0, 0.5, 1e15, "", "x", "\ud800", [], [1], ["x"], {}, {"x": 1}),
    *("omitted", "error", "complete", "a" * 64, "A" * 64, "a" * 63 + "\n", "é" * 64),
    *("2026-01-01T00:00:00Z", "2026-01-01T00:00:00Z\n", "2026-01-01T00:00:00.Z", "2026-01-01T00:00:0\u0660Z"),
    "2026-01-01T00:00:00Z\n2026-01-01T00:00:00Z",
]
SPLICES = [b"", b"\xff", b"\0", b"\t", b",", b'"', b"\\", b"}", b"0", b"-", b"e9", b"NaN", b',"type":"gap"', b',"ts":1']


def places(value):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(member, dict | list):
            yield from places(member)


def altered(rng, original, values=ODD_VALUES):
    value = json.loads(json.dumps(original))
    container, key = rng.choice(list(places(value)))
    if rng.random() < 0.2:
        del container[key]
    else:
        container[key] = rng.choice(values)
    return value


def altered_line(rng):
    example = rng.choice(EXAMPLES)
    if rng.random() < 0.7:
        return json.dumps(altered(rng, example)).encode()
    line = json.dumps({**example, "unread": {"a": ["b", 1.5]}}).encode()
    at = rng.choice([rng.randrange(len(line)), len(line) - rng.randrange(1, 20)])
    return line[:at] + rng.choice(SPLICES) + line[at + rng.randrange(2) :]


def test_the_committed_structs_are_those_of_the_schemas():
    assert Path(records.__file__).read_text("utf-8") == codegen.generate(), codegen.__doc__


@pytest.mark.parametrize(
    "addition",
    [
        {"additionalProperties": False},
        {"else": {}},
        {"properties": {"n": {"type": "integer", "multipleOf": 2}}},
        {"properties": {"s": {"type": "string", "pattern": "^a$"}}},
        {"properties": {"s": {"oneOf": [{"type": "string"}]}}},
        {"required": ["undescribed"]},
        {"if": {"minProperties": 9}, "then": {"required": ["ts"]}},
    ],
)
def test_the_generator_refuses_what_it_cannot_translate(addition):
    def load(name):
        schema = copy.deepcopy(load_schema(name))
        if name == "events/gap.json":
            schema["allOf"].append(addition)
        return schema

    with pytest.raises(codegen.UnsupportedSchemaError):
        codegen.generate(load)


@pytest.mark.parametrize("rounds", [2000, pytest.param(60_000, marks=pytest.mark.full)])
def test_the_decoder_agrees_with_the_reader_and_jsonschema(rounds):
    rng, verdicts = random.Random(rounds), set()
    for _ in range(rounds):
        line = altered_line(rng)
        (batch,) = read_batches(io.BytesIO(line))
        (item,) = Decoder().decode_each(batch)
        fields = record_or_none(line)
        verdicts.add(type(item))
        assert isinstance(item, Malformed) == (fields is None), line
        valid = fields is not None and validator("record.json").is_valid(fields)
        assert valid == (not isinstance(item, Malformed | OtherVersion) and not getattr(item, "violation", None)), line
        assert Decoder().decode_clean(batch) in (None, [item]), line
    assert verdicts >= {Malformed, Invalid, OtherVersion, records.Envelope, *records.TYPES.values()}


def test_explanations_are_capped_but_every_breach_is_counted(monkeypatch):
    explained = []
    monkeypatch.setattr(decoding, "MAX_EXPLANATIONS", 3)
    monkeypatch.setattr(decoding, "violation", lambda *args: explained.append(args) or violation(*args))
    judgement, _ = build.judged([build.gap(lost_records="1")] * 10)
    assert (judgement.breaches["record.schema"], len(explained)) == (10, 3)


def test_the_usage_shortcuts_hide_no_finding(monkeypatch):
    split = {"ephemeral_5m_input_tokens": 2, "ephemeral_1h_input_tokens": 0}
    counts = build.usage(cache_read_input_tokens=0, cache_creation_input_tokens=2, cache_creation=split, cost=0.5)
    chat = {"prompt_tokens": 10, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 0}}
    rng, values = random.Random(1), [None, 0, 2, 10, 0.5, [], {}, split, "partial", "reported", "a2"]
    streams = []
    for _ in range(1200):
        raw = rng.choice([counts, chat | {"cache_creation_input_tokens": 2, "cache_creation": split}])
        tail = [build.reply(raw_usage=raw, usage=counts), build.end(usage=counts, request_usage=counts)]
        tail = [altered(rng, record, values) if rng.random() < 0.6 else record for record in tail]
        if rng.random() < 0.5:
            tail[1] = tail[1] | {"usage": tail[1].get("request_usage")}
        streams.append([build.start(), build.request(), *tail])
    quick = [build.judged(lines)[0].findings for lines in streams]
    monkeypatch.setattr(totals, "_is_plainly_complete", lambda *_: False)
    monkeypatch.setattr(requests, "_is_plain_copy", lambda *_: False)
    for lines, findings in zip(streams, quick, strict=True):
        assert build.judged(lines)[0].findings == findings, lines


@pytest.mark.parametrize("rounds", [500, pytest.param(20_000, marks=pytest.mark.full)])
def test_no_jumble_of_records_makes_the_rules_raise(rounds):
    rng = random.Random(rounds)
    for _ in range(rounds):
        lines = [altered_line(rng) + b"\n" if rng.random() < 0.2 else rng.choice(EXAMPLES) for _ in range(12)]
        _, summary = build.judged([build.gap(), *lines])
        assert summary.records + summary.malformed_lines == 13
