"""Which row a token is listed under."""

import csv
import json

import pytest

from corteza_ref.format import spill
from corteza_ref.reading import totals
from tests.reading.support import cli, event, write_stream
from tests.reading.test_usage_command import turn, usage_of


def counts(tokens, cost, **more):
    return {"input_tokens": tokens, "output_tokens": tokens // 10, "cost": cost, **more}


def served(turn_id, usage, *requests, **fields):
    start, end = turn(turn_id, usage, model="asked", **fields)
    endings = [
        event("request_end", turn_id=turn_id, attempt_id=f"{turn_id}:{n}", **request)
        for n, request in enumerate(requests)
    ]
    return [start, *endings, end]


SMALL = {"requested_model": "small", "provider": "openai", "wire": "responses", "usage": counts(100, 0.1)}
LARGE = {"requested_model": "large", "reported_model": "large-1", "provider": "anthropic", "usage": counts(20, 2.0)}


def rows(report, *names):
    return [tuple(group[name] for name in (*report["by"], *names)) for group in report["groups"]]


def test_each_request_goes_to_the_model_that_served_it_and_the_turn_counts_once(tmp_path):
    lines = served("t", counts(220, 2.2), SMALL, LARGE, SMALL)
    write_stream(tmp_path / "w.jsonl", *lines[:2], *lines[1:])  # The first request is written twice.
    write_stream(tmp_path / "copy/w.jsonl", *lines)
    report = usage_of(tmp_path, "--by", "model", "--by", "provider")
    assert rows(report, "turns", "input_tokens", "cost") == [
        ("large-1", "anthropic", 0, 20, 2.0),
        ("small", "openai", 1, 200, 0.2),
    ]
    assert (report["lacks"], len(report["notes"])) == ({}, 1)
    assert "mixes providers" in report["notes"][0]


def test_a_divided_turn_is_counted_under_its_own_model(tmp_path):
    lines = served("t", counts(120, 2.1), LARGE | {"requested_model": "asked"}, SMALL)
    assert rows(usage_of(write_stream(tmp_path / "w.jsonl", *lines)), "turns") == [("large-1", 1), ("small", 0)]


@pytest.mark.parametrize("usage", [counts(500, 2.1), counts(120, 9.0)], ids=["tokens", "cost"])
def test_requests_that_do_not_add_up_divide_nothing(tmp_path, usage):
    report = usage_of(write_stream(tmp_path / "w.jsonl", *served("t", usage, SMALL, LARGE)))
    assert rows(report, "input_tokens", "cost") == [("asked", usage["input_tokens"], usage["cost"])]
    assert "do not add up" in report["notes"][-1]


def test_a_request_after_its_turn_is_named_and_not_added(tmp_path):
    start, first, late, end = served("t", counts(100, 0.1), SMALL, LARGE)
    report = usage_of(write_stream(tmp_path / "w.jsonl", start, first, end, late))
    assert (report["total"]["input_tokens"], report["lacks"]) == (100, {"turns_with_stray_requests": 1})
    assert report["notes"] == []


@pytest.mark.parametrize(
    ("raw_usage", "extra"),
    [
        ({"candidatesTokenCount": 10, "thoughtsTokenCount": 900}, 900),
        ({"candidatesTokenCount": 4, "thoughtsTokenCount": 6}, None),  # This writer added them to its output.
        ({"total_tokens": 1010, "completion_tokens_details": {"reasoning_tokens": 900}}, 900),
        ({"total_tokens": 110, "completion_tokens_details": {"reasoning_tokens": 9}}, None),
        ({"total_tokens": 160}, None),  # The cached tokens.
        ([], None),
    ],
)
def test_reasoning_is_shown_where_output_leaves_it_out(tmp_path, raw_usage, extra):
    usage = counts(100, 1, cache_read_input_tokens=50)
    stream = write_stream(tmp_path / "w.jsonl", *served("t", usage, {"usage": usage, "raw_usage": raw_usage}))
    total = usage_of(stream)["total"]
    assert (total["output_tokens"], total["extra_reasoning_tokens"]) == (10, extra)
    assert ("900" in cli("usage", stream).stdout) == bool(extra)


@pytest.fixture
def dated(tmp_path):
    times = ["2027-01-01T03:00:00Z", "2027-03-14T07:59:60Z", "2027-03-15T07:00:00.5Z", "soon"]
    lines = [
        line | {"ts": ts}
        for n, ts in enumerate(times)
        for line in served(f"t{n}", counts(120, 2.1), SMALL, LARGE, owner=f"o{n % 2}", session_id=f"s{n // 2}")
    ]
    gap = event("gap", lost_records=3, first_failure="2027-01-02T05:00:00Z")
    return write_stream(tmp_path / "w.jsonl", *lines, gap)


def test_days_months_and_bounds_are_in_the_zone(dated):
    west = (dated, "--timezone", "America/Los_Angeles")
    assert rows(usage_of(*west, "--by", "day")) == [(None,), ("2026-12-31",), ("2027-03-13",), ("2027-03-15",)]
    assert rows(usage_of(dated, "--by", "month"), "turns") == [(None, 1), ("2027-01", 1), ("2027-03", 2)]
    report = usage_of(*west, "--by", "turn", "--since", "2027-03-01", "--until", "2027-03-15")
    assert (rows(report), report["lacks"]) == ([("t1",)], {"undated_turns": 1})
    assert usage_of(*west, "--until", "2027-01-02T05:30Z")["lacks"]["lost_records"] == 3
    assert "no turn falls" in cli("usage", dated, "--since", "2030-01-01").stderr


@pytest.mark.parametrize(
    "options",
    [["--timezone", zone] for zone in ("Mars/Base", "../etc", "America", "")]
    + [["--since", "soon"], ["--since", "2027-01-02", "--until", "2027-01-02"]],
)
def test_a_bad_period_is_refused(dated, options):
    assert cli("usage", dated, *options).exit_code == 2


@pytest.mark.parametrize("by", [*totals.DIMENSIONS, "turn model day"])
def test_every_column_of_the_csv_sums_to_the_total(dated, by):
    options = [word for name in by.split() for word in ("--by", name)]
    table = list(csv.DictReader(cli("usage", dated, "--format", "csv", *options).stdout.splitlines()))
    assert len(table) > 1 or by in ("job", "role")
    for name, expected in {"turns": 4, "input_tokens": 480, "cost": 8.4}.items():
        assert sum(float(row[name]) for row in table) == pytest.approx(expected)


@pytest.mark.parametrize("command", [["usage"], ["usage", "--by", "turn", "--by", "owner"], ["models"]], ids=" ".join)
def test_spilling_to_disk_changes_nothing(dated, monkeypatch, command):
    def answer():
        output = cli(*command, dated, dated.with_name("a.jsonl"), "--format", "json").stdout
        return json.loads(output, parse_float=lambda text: round(float(text), 9))

    write_stream(dated.with_name("a.jsonl"), *(turn(f"t{n}\ud800", owner="o")[0] for n in range(9)))
    expected = answer()
    monkeypatch.setattr(spill, "MAX_ROWS_HELD", 1)
    monkeypatch.setattr(totals, "MAX_OPEN_TURNS", 2)
    assert answer() == expected
