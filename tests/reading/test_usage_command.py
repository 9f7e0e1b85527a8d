import csv
import json
import shutil

import pytest

from tests.reading.support import FAKE, cli, event, write_stream

USAGE = {"input_tokens": 10, "output_tokens": 1, "cost": 0.1}


def turn(turn_id, usage=USAGE, **fields):
    return [event("turn_start", turn_id=turn_id, **fields), event("turn_end", turn_id=turn_id, usage=usage)]


def usage_of(*arguments):
    report = json.loads(cli("usage", "--format", "json", *arguments).stdout)
    return report | {"lacks": {name: count for name, count in report["lacks"].items() if count}}


def test_totals_match_cortezas_trees(corteza_trees, shared_data):
    expected = json.loads((shared_data / "corteza-trees.json").read_bytes())
    assert expected
    for name, tree in expected.items():
        report = json.loads(cli("usage", "--format", "json", corteza_trees / name).stdout)
        found = report | report["total"] | report["lacks"]
        summary = {key: value for key, value in tree["summary"].items() if key != "records"}
        assert {key: found[key] for key in summary} == summary, name


def test_only_canonical_usage_counts_and_only_once(tmp_path):
    others = [event(kind, turn_id="t1", usage=USAGE) for kind in ("request_end", "auxiliary_exit", "novel") * 2]
    stream = write_stream(
        tmp_path / "b.jsonl", turn("t1")[0], *others, turn("t1")[1], event("gap", lost_records=4), *turn("t2")
    )
    shutil.copy(stream, tmp_path / "c.jsonl")
    for name in ("a.jsonl", "d.jsonl"):
        write_stream(tmp_path / name, turn("t1")[0])
    report = usage_of(tmp_path)
    assert [report["total"][name] for name in ("turns", "input_tokens", "cost")] == [2, 20, 0.2]
    assert report["lacks"] == {"lost_records": 4}


@pytest.mark.parametrize(
    ("usage", "input_tokens", "lacks"),
    [
        (None, None, {"unknown_usage_turns", "unknown_cost_turns"}),
        ([], None, {"unknown_usage_turns", "unknown_cost_turns"}),
        (USAGE | {"input_tokens": 0}, 0, set()),
        (USAGE | {"input_tokens": 1e5}, 100_000, set()),
        (USAGE | {"input_tokens": "5"}, None, {"unknown_usage_turns"}),
        (USAGE | {"input_tokens": -5}, None, {"unknown_usage_turns"}),
        (USAGE | {"input_tokens": 10**400}, None, {"unknown_usage_turns"}),
        (USAGE | {"cost": "NA"}, 10, {"unknown_cost_turns"}),
        ({"prompt_tokens": 3, "completion_tokens": 1, "cost": 0}, 3, set()),
    ],
    ids=range(9),
)
def test_unknown_is_not_zero(tmp_path, usage, input_tokens, lacks):
    report = usage_of(write_stream(tmp_path / "w.jsonl", *turn("t", usage)))
    assert (report["total"]["input_tokens"], set(report["lacks"])) == (input_tokens, lacks)


@pytest.mark.parametrize(
    ("lines", "lacks"),
    [
        ([turn("u")[0]], {"unresolved_turns": 1}),
        ([b'{"ver'], {"malformed_lines": 1, "streams_with_unknown_loss": 1}),
        ([b"{x\n", event("note")], {"malformed_lines": 1, "streams_with_unknown_loss": 1}),
        ([b'{"ver\n', event("note")], {"malformed_lines": 1}),
        ([b"{x\n", event("gap", lost_records=1)], {"malformed_lines": 1, "lost_records": 1}),
        ([b"\n"], {"malformed_lines": 1}),
        ([b'{"type":"turn_start","turn_id":"t","x":"\xff"}\n'], {"malformed_lines": 1, "streams_with_unknown_loss": 1}),
        ([event("turn_end", turn_id="u", usage=USAGE, version=2)], {"other_version_records": 1}),
        ([event("turn_end", usage=USAGE)], {"turns_without_id": 1}),
        (turn("t", USAGE | {"input_tokens": 9}), {"conflicting_turns": 1}),
    ],
    ids=range(10),
)
def test_the_total_says_what_it_lacks(tmp_path, lines, lacks):
    report = usage_of(write_stream(tmp_path / "w.jsonl", *turn("t"), *lines))
    assert (report["total"]["input_tokens"], report["lacks"]) == (10, lacks)


def test_groups_follow_the_route_and_fall_back_on_the_start(tmp_path):
    start, end = turn("t1", model="asked", job_id="j", role="doer")
    end |= {"route": {"model": "served"}, "ts": "2027-01-03T00:00:00Z"}
    write_stream(tmp_path / "w.jsonl", start, end, *turn("t2\ud800", model="asked"))
    groups = usage_of(tmp_path, "--by", "model", "--by", "job", "--by", "role", "--by", "day")["groups"]
    assert [list(group.values())[:5] for group in groups] == [
        ["asked", None, None, "2027-01-02", 1],
        ["served", "j", "doer", "2027-01-03", 1],
    ]


def test_the_table_shows_cache_beside_input(tmp_path):
    write_stream(tmp_path / "w.jsonl", *turn("t", USAGE | {"cache_read_input_tokens": 1200}, model="m"), turn("u")[0])
    lines = cli("usage", tmp_path).stdout.splitlines()
    assert lines[3].split() == ["total", "2", "10", "1,200", "-", "1", "$0.100000"]
    assert "unresolved turns" in lines[-1]


def test_no_cell_is_a_formula_or_a_credential(tmp_path):
    models = ["=1+1", " @SUM(A1)", "-2", "\t=x", "a;=b", f"token={FAKE}"]
    write_stream(tmp_path / "w.jsonl", *(line for model in models for line in turn(model, model=model)))
    rows = list(csv.DictReader(cli("usage", tmp_path, "--format", "csv").stdout.splitlines()))
    assert {row["model"] for row in rows} == {"'=1+1", "' @SUM(A1)", "'-2", r"\t=x", "a;'=b", "token=[REDACTED]"}
    assert {(row["input_tokens"], row["cache_read_input_tokens"]) for row in rows} == {("10", "")}


def test_exit_status_shows_what_could_not_be_read(tmp_path):
    assert cli("usage", tmp_path).exit_code == 1
    assert "absent: No such file" in cli("usage", tmp_path / "absent").stderr
    write_stream(tmp_path / "w.jsonl", *turn("t"))
    (tmp_path / "x.jsonl").symlink_to("w.jsonl")
    result = cli("usage", tmp_path)
    assert (result.exit_code, "x.jsonl" in result.stderr, "not read: 1" in result.stdout) == (3, True, True)


@pytest.mark.parametrize("command", [["usage"], ["models"], ["read"], ["read", "--format", "jsonl"]], ids=" ".join)
def test_messages_hide_secrets_as_the_output_does(tmp_path, command):
    write_stream(tmp_path / f"{FAKE}.jsonl", event("note"), b"{torn")
    (tmp_path / f"{FAKE}.link").symlink_to("nowhere")
    for path in (tmp_path, tmp_path / FAKE):
        output = cli(*command, path, "--secret", FAKE).output
        assert "[REDACTED]" in output
        assert FAKE not in output
