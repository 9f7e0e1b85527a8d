import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corteza_ref.cli import SUBCOMMANDS
from tests.reading.support import FAKE, cli, event, write_stream


def child_of(parent):
    return {"kind": "job", "parent_turn": {"stream": "/elsewhere/w.jsonl", "turn_id": parent}}


@pytest.fixture
def root(tmp_path):
    later = {"ts": "2027-01-03T00:00:00Z"}
    write_stream(
        tmp_path / "a-child.jsonl",
        event("turn_start", turn_id="child", origin=child_of("parent"), job_id="j", role="doer", **later),
        event("turn_metadata", turn_id="child", **later),
    )
    write_stream(
        tmp_path / "b-parent.jsonl",
        event("turn_start", turn_id="parent", role="talker"),
        event("request_start", turn_id="parent", attempt_id="r1"),
        event("request_error", turn_id="parent", attempt_id="r1", condition_message=f"plugh ?key={FAKE}"),
        event("tool_call", turn_id="parent", call_id="c1", tool="\x1b[2J\n::error::x"),
        event("tool_event", turn_id="parent", call_id="c1", outcome="ran"),
        event("turn_end", turn_id="parent", termination={"status": "done"}),
        b'{"torn',
    )
    return tmp_path


def skeleton(output):
    """Each line's indent and first two words."""
    return [(len(line) - len(line.lstrip()), *line.split()[:2]) for line in output.splitlines()]


def test_the_tree_joins_streams_and_shows_damage(root):
    output = cli("read", root).stdout
    assert skeleton(output)[1:-1] == [
        (0, "stream", "b-parent.jsonl"),
        (2, "turn", "parent"),
        (4, "request", "r1"),
        (4, "call", "c1"),
        (4, "turn", "child"),
        (2, "!", "line"),
    ]
    assert ["unresolved" in line for line in output.splitlines()[2:6]] == [False, False, False, True]
    assert "line 7: torn tail" in output
    assert output.endswith("2 streams, 8 records, 1 malformed line\n")


def test_a_filtered_tree_keeps_ancestors_and_damage(root):
    shown = [words for _, *words in skeleton(cli("read", root, "--job", "j").stdout)[:-1]]
    assert shown == [["stream", "b-parent.jsonl"], ["turn", "parent"], ["turn", "child"], ["!", "line"]]


@pytest.mark.parametrize(
    ("options", "types"),
    [
        (["--job", "j"], ["turn_start", "turn_metadata"]),
        (["--role", "talker", "--type", "turn_end", "--type", "turn_metadata"], ["turn_end"]),
        (["--turn", "child", "--type", "turn_start"], ["turn_start"]),
        (["--since", "2027-01-03"], ["turn_start", "turn_metadata"]),
        (["--until", "2027-01-03T01:00+01:00", "--turn", "child"], []),
    ],
)
def test_filters_choose_lines(root, options, types):
    result = cli("read", root, "--format", "jsonl", *options)
    assert [json.loads(line)["type"] for line in result.stdout.splitlines()] == types
    assert "line 7: torn tail" in result.stderr


@pytest.mark.parametrize("output_format", ["tree", "jsonl"])
def test_output_is_redacted_and_inert(root, output_format):
    (root / "secrets").write_bytes("\ufeffplugh\r\n\r\n".encode())
    output = cli("read", root, "--format", output_format, "--secrets-file", root / "secrets").stdout
    assert "[REDACTED] ?key=[REDACTED]" in output
    assert all(line.isprintable() and not line.lstrip().startswith("::") for line in output.split("\n"))
    assert FAKE in cli("read", root, "--format", output_format, "--exact").stdout
    assert cli("read", root, "--exact", "--secret", "plugh").exit_code == 2


def test_json_lines_stay_json():
    line = rb'{"type":"x","token":"t","n":-1e999,"s":"Infinity \ud800"}' + b"\n"
    output = cli("read", "-", "--format", "jsonl", input=line).stdout_bytes
    assert output == line.replace(b'"t"', b'"[REDACTED]"')


def test_turns_in_a_cycle_or_without_their_parent_are_shown(tmp_path):
    parents = {"a": "b", "b": "a", "c": "c", "d": "absent", "e": "a"}
    starts = (event("turn_start", turn_id=turn, origin=child_of(parent)) for turn, parent in parents.items())
    shown = skeleton(cli("read", write_stream(tmp_path / "w.jsonl", *starts)).stdout)
    assert sorted(name for _, kind, name in shown if kind == "turn") == list(parents)


FIELDS = "version ts turn_id call_id attempt_id origin turn usage route outcome status event_ids hash lost_records"
TYPES = "turn_start turn_end request_start request_end tool_event tool_payload delivery_end gap payload_expiry"
JUNK = st.sampled_from([None, True, 1, -1.5, 10**30, "", "a", "\ud800\0", [], [{}], {}, {"turn_id": "a", "model": []}])
RECORDS = st.builds(
    lambda kind, fields: event(kind, **fields),
    st.sampled_from(TYPES.split()),
    st.dictionaries(st.sampled_from(FIELDS.split()), JUNK),
)


@given(st.lists(RECORDS, min_size=1, max_size=5))
def test_records_of_any_shape_are_survived(records):
    data = "".join(json.dumps(record) + "\n" for record in [event("note"), *records])
    for arguments in (["read"], ["read", "--job", "j", "--since", "2027-01-01"], ["usage", "--by", "day"], ["usage"]):
        assert cli(*arguments, "-", input=data).exit_code == 0


def test_every_turn_of_cortezas_trees_is_shown_once(corteza_trees, shared_data):
    for name, tree in json.loads((shared_data / "corteza-trees.json").read_bytes()).items():
        lines = [line.strip() for line in cli("read", corteza_trees / name).stdout.splitlines()]
        turns = [line for line in lines if line.startswith("turn ") and "no start recorded  ! unresolved" not in line]
        assert len(turns) == tree["summary"]["turns"], name


@pytest.mark.parametrize("output_format", ["tree", "jsonl"])
def test_a_closed_pipe_is_quiet(tmp_path, output_format):
    write_stream(tmp_path / "w.jsonl", *(event("turn_start", turn_id=f"t{number}") for number in range(4000)))
    command = [sys.executable, "-m", "corteza_ref", "read", tmp_path, "--format", output_format]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@pytest.mark.parametrize("words", ["", *SUBCOMMANDS, "payload show", "payload pin", "payload unpin"])
def test_help_has_an_example(words):
    assert "Example" in cli(*words.split(), "--help").stdout


@pytest.mark.parametrize(
    ("status", "shown"),
    [("done", ["parent", "r1", "c1", "child"]), ("ran", ["parent", "c1"]), ("unresolved", ["parent", "child"])],
)
def test_the_tree_is_filtered_by_status(root, status, shown):
    result = cli("read", root, "--status", status)
    assert [name for _, kind, name in skeleton(result.stdout)[:-1] if kind not in ("stream", "!")] == shown
    assert "(1 matching)" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize("output_format", ["tree", "jsonl"])
def test_a_filter_that_matches_nothing_says_so(root, output_format):
    assert "no record matches" in cli("read", root, "--format", output_format, "--status", "eror").stderr
