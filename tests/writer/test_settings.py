import json

import pytest

from corteza_ref import Job, Journal, Limits, Writer
from tests.writer.support import USAGE, Bench, attempt, payload


def test_where_the_root_is(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    journal = tmp_path / "s.journal"
    assert Writer.from_config({}, journal_directory=journal).root == journal / "audit"
    without_journal = Writer.from_config({"journal_enabled": False}, journal_directory=journal)
    assert without_journal.enabled
    assert without_journal.root.relative_to(tmp_path).parts[-2:] == ("corteza", "audit")
    monkeypatch.setenv("CORTEZA_AUDIT_DIR", str(tmp_path / "env"))
    assert Writer.from_config({}, journal_directory=journal).root == tmp_path / "env"
    (tmp_path / "link").symlink_to(tmp_path / "real")
    assert Writer.from_config({"audit": {"dir": "~/link"}}).root == tmp_path / "real"


def test_a_disabled_writer_and_its_children_write_nothing(root):
    writer = Writer.from_config({"audit": {"enabled": False, "dir": root}})
    with writer, writer.turn() as turn:
        attempt(turn).end(raw_usage=USAGE)
        with turn.tool_call("t") as call:
            call.output("text")
            context = call.context()
            evaluation = Writer.for_evaluator(context).evaluate(context)
            evaluation.output("text")
            call.adopt(evaluation.end())
            Writer.for_child(context).turn(parent=context).end()
        writer.deliver("room", "text", turn=turn).end()
        writer.dispatch("archival", timeout_seconds=1, parent=turn).end()
        turn.report({"input_tokens": 1})
    assert (turn.result.audit, turn.result.usage, root.exists()) == (None, {"input_tokens": 1}, False)


@pytest.mark.parametrize(
    ("given", "expected"),
    [(0, 0), (1e3, 1000), (float("inf"), None), *((bad, 2**24) for bad in (-1, "5", True, None, float("nan")))],
)
def test_a_limit_that_is_no_size_means_the_default(root, given, expected):
    writer = Writer.from_config({"audit": {"dir": root, "limits": {"result_bytes": given}}})
    assert writer.limits == Limits(result_bytes=expected, turn_bytes=2**28, quota_bytes=2**31)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"audit": {"enabled": "false"}}, "audit.enabled must be true or false"),
        ({"audit": False}, "audit must be a mapping"),
        ({"audit": {"limits": {"quota": 1}}}, "no setting 'quota'"),
        ({"audit": {"dir": 5}}, "audit.dir must be a path"),
    ],
)
def test_a_setting_that_cannot_be_followed_is_refused(config, cause):
    with pytest.raises(ValueError, match=cause):
        Writer.from_config(config)


def test_manifests_outlive_the_history_that_they_were_taken_from(tmp_path):
    sent = []
    for change in (lambda j: j.append("a", "b"), lambda j: j.rewrite(["a", "B"]), lambda j: j.compact(["summary"])):
        journal = Journal(tmp_path)
        change(journal)
        bench = Bench(None, journal=journal)
        attempt(bench.writer.turn(), {"messages": journal.messages})
        sent.append(bench.only("request_start"))
    assert [[json.loads(payload(ref)) for ref in start["manifest"]["messages"]] for start in sent] == [
        *(["a", "b"], ["a", "B"], ["summary"])
    ]
    assert [(start["journal"]["seq"], start["journal"]["length"]) for start in sent] == [(1, 2), (1, 2), (2, 1)]
    assert json.loads((tmp_path / "segment-0001.json").read_text())["messages"] == ["a", "B"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"version": 2}', "version 2"), ("{", "not valid JSON"), ('{"version": 1}', "not a journal")],
)
def test_a_journal_that_cannot_be_resumed_is_refused(tmp_path, content, cause):
    (tmp_path / "live.json").write_text(content)
    with pytest.raises(ValueError, match=cause):
        Journal(tmp_path)


def test_an_approval_is_committed_once(tmp_path):
    job = Job.create(tmp_path, "task")
    job.commit_approval("r1", False)
    with pytest.raises(FileExistsError):
        job.commit_approval("r1", True)
    with pytest.raises(ValueError, match="file name"):
        job.commit_approval("../outcome", True)
    assert Job(job.directory).approval("r1")["approved"] is False
