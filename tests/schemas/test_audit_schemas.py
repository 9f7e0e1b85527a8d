"""The audit schemas against tables kept apart from them, so that loosening or tightening one fails a test."""

import json

import pytest

from tests.schemas.corpus import EVENTS, SCHEMAS, altered_fields, fields, validator

ENVELOPE = {"version", "type", "ts", "stream_id"}
ATTEMPT = "turn_id request_id attempt_id usage_source"
REQUIRED = {
    "turn_start": "turn_id origin",
    "turn_metadata": "turn_id",
    "turn_config": "turn_id",
    "turn_end": "turn_id termination usage_source usage_basis request_coverage request_ids attempt_ids",
    "request_start": f"{ATTEMPT} manifest",
    "request_end": f"{ATTEMPT} status",
    "request_error": f"{ATTEMPT} status",
    "tool_call": "turn_id call_id",
    "policy": "turn_id call_id decision",
    "tool_event": "turn_id call_id outcome",
    "tool_payload": "turn_id full admitted",
    "tool_capture_start": "turn call_id",
    "tool_capture_end": "turn call_id status",
    "tool_capture_child": "turn_id call_id capture",
    "delivery_start": "delivery_id room text_hash",
    "delivery_end": "delivery_id room text_hash status event_ids condition_message",
    "auxiliary_turn": "turn_id child",
    "auxiliary_dispatch": "dispatch_id origin",
    "auxiliary_exit": "dispatch_id status usage_source usage_turns condition_message",
    "monitor_verdict": "approval_request_id verdict usage_source usage_turns",
    "gap": "lost_records",
    "payload_omitted": "turn_id payload reason",
    "payload_expiry": "store hash status",
}
CLOSED_VOCABULARIES = {
    "turn_metadata": "details.request_coverage",
    "turn_end": "usage_source usage_basis request_coverage",
    "request_start": "usage_source phase",
    "request_end": "usage_source phase",
    "request_error": "usage_source phase",
    "delivery_end": "status",
    "auxiliary_exit": "status usage_source",
    "monitor_verdict": "usage_source",
    "payload_omitted": "reason payload.reason",
}
PAYLOAD_REFS = ("manifest.", "arguments.", "result.", "full.", "admitted.", "payload.")
FREE_FORM = {"attachment", "thinking", "web_search", "staged", "typed", "job"}
AUDIT_SCHEMAS = ["common.json", "transcript.json", "job-outcome.json", *(f"events/{event}.json" for event in EVENTS)]

every_event = pytest.mark.parametrize("event", EVENTS)


def example(event, **changes):
    return SCHEMAS[f"events/{event}.json"]["examples"][0] | changes


def test_there_is_a_schema_for_each_event_type():
    assert sorted(EVENTS) == sorted(REQUIRED)


@every_event
def test_exactly_the_required_fields_cannot_be_removed(event):
    refused = altered_fields(f"events/{event}.json", "removed", accepted=False)
    assert {field for field in refused if "." not in field} == ENVELOPE | set(REQUIRED[event].split())


@pytest.mark.parametrize(
    ("event", "holder", "members"),
    [
        ("turn_start", "origin", "kind"),
        ("turn_end", "termination", "status"),
        ("auxiliary_turn", "child", "stream turn_id"),
        ("request_start", "manifest", "request system tools messages settings"),
        ("request_start", "manifest.messages.*", "store hash bytes format status"),
        ("payload_omitted", "payload", "store hash bytes format status reason"),
        ("request_end", "usage", ""),
    ],
)
def test_required_members_of_nested_objects(event, holder, members):
    refused = [field.rpartition(".") for field in altered_fields(f"events/{event}.json", "removed", accepted=False)]
    assert {member for parent, _, member in refused if parent == holder} == set(members.split())


@every_event
def test_a_mistyped_field_is_rejected(event):
    accepted = altered_fields(f"events/{event}.json", "mistyped", accepted=True)
    assert {field for field in accepted if not field.startswith(("raw_usage.", "request_headers."))} <= FREE_FORM


@pytest.mark.parametrize("name", AUDIT_SCHEMAS)
def test_fields_that_no_example_shows_are_typed_too(name):
    untyped = {pointer for pointer, _ in fields(SCHEMAS[name]) if validator(name + pointer).is_valid([7])}
    allowed = FREE_FORM | ({"result"} if name == "job-outcome.json" else set())
    assert {pointer.rpartition("/")[2] for pointer in untyped} <= allowed


@every_event
def test_only_closed_vocabularies_refuse_a_new_value(event):
    def has_a_fixed_form(field):
        of_a_ref = field.startswith(PAYLOAD_REFS) and field.endswith((".format", ".status"))
        return of_a_ref or field in ENVELOPE or field.endswith(("hash", "_ts", "_failure"))

    refused = altered_fields(f"events/{event}.json", "respelt", accepted=False)
    assert {field for field in refused if not has_a_fixed_form(field)} == set(
        CLOSED_VOCABULARIES.get(event, "").split()
    )


@every_event
def test_the_root_dispatches_on_type(event):
    record = example(event, a_field_from_the_future={"any": ["thing"]})
    validator("record.json").validate(record)
    assert not validator("record.json").is_valid({key: record[key] for key in ENVELOPE})


def test_an_unknown_type_needs_only_the_envelope():
    record = {key: example("gap", type="host_note")[key] for key in ENVELOPE}
    validator("record.json").validate(record | {"turn_id": 7})
    for missing in ENVELOPE:
        assert not validator("record.json").is_valid({key: record[key] for key in ENVELOPE - {missing}})


@pytest.mark.parametrize(
    "record",
    [
        example("gap", ts="2026-03-14T09:26:53Z"),
        example("gap", ts="2026-03-14T09:26:53.123456789Z"),
        example("gap", lost_records=1e5),
        example("turn_start", turn_id="w1:t1e+05"),
        example("turn_end", reported_usage=[], route=[], elapsed_ms=82.0000000000001),
        example("request_end", request_headers=[], raw_usage=[]),
        example("request_end", usage={"cache_creation": 500, "cost": None}),
        example("delivery_end", event_ids=[]),
    ],
)
def test_unusual_spellings_are_valid(record):
    validator("record.json").validate(record)


@pytest.mark.parametrize(
    "record",
    [
        example("gap", version=2),
        example("gap", stream_id=""),
        example("gap", ts="2026-03-14T09:26:53+00:00"),
        example("gap", ts="2026-03-14T09:26:53.Z"),
        example("gap", ts="\N{ARABIC-INDIC DIGIT TWO}026-03-14T09:26:53Z"),
        example("gap", lost_records=0),
        example("gap", lost_records=1.5),
        example("payload_expiry", hash="A" * 64),
        example("payload_expiry", hash="a" * 63),
        example("payload_expiry", hash="a" * 64 + "\n"),
        example("payload_omitted", payload=example("payload_omitted")["payload"] | {"reason": None}),
        example("tool_call", arguments=example("tool_call")["arguments"] | {"status": "pending"}),
        example("tool_call", arguments=example("tool_call")["arguments"] | {"bytes": -1}),
        example("request_end", usage=None),
        example("request_end", request_headers=["request-id"]),
        example("request_end", usage_source="canonical"),
        example("turn_end", usage={"input_tokens": -1}),
        example("turn_end", usage={"cost": "NA"}),
        example("turn_end", request_coverage="available"),
    ],
)
def test_near_misses_are_invalid(record):
    assert not validator("record.json").is_valid(record)


def test_known_usage_in_other_files_must_be_marked_derived():
    assert altered_fields("transcript.json", "removed", accepted=False) >= {
        "usage_format",
        "usage_source",
        "usage_turns",
    }
    assert altered_fields("job-outcome.json", "removed", accepted=False) >= {"usage_source", "usage_turns"}
    for name in ("transcript.json", "job-outcome.json"):
        assert "usage_source" in altered_fields(name, "respelt", accepted=False)


def test_every_record_that_corteza_wrote_is_valid(corteza_trees, shared_data):
    types = []
    for stream in corteza_trees.rglob("*.jsonl"):
        for line in stream.read_bytes().split(b"\n"):
            try:
                record = json.loads(line)
            except ValueError:
                continue
            validator("record.json").validate(record)
            types.append(record["type"])
    trees = json.loads((shared_data / "corteza-trees.json").read_bytes())
    assert len(types) == sum(tree["summary"]["records"] for tree in trees.values())
    assert set(types) == set(EVENTS)


def test_a_transcript_that_corteza_wrote_is_valid(shared_data):
    lines = (shared_data / "transcript-sample.jsonl").read_bytes().splitlines()
    assert lines
    for line in lines:
        validator("transcript.json").validate(json.loads(line))
