"""Examinations made by hand, and a real command line that concludes them."""

from datetime import UTC, datetime, timedelta

import click
from click.testing import CliRunner

from corteza_conformance.cli.options import gate_options
from corteza_conformance.cli.verdict import conclude
from corteza_conformance.gate.selection import rules_of
from corteza_conformance.model.results import (
    Case,
    Examination,
    Excerpt,
    Finding,
    Lane,
    Mark,
    Problem,
    SweepCell,
    SweepMap,
)
from corteza_conformance.rules.catalogue import CATALOGUE

GAP = "gap.after-torn-line"
COUNT = "gap.exact-count"
GLUED = "tail.glued"
BASIS = "usage.basis"
TOOL = "tool.once"  # of the profile `tools`
WARNING = "turn.unresolved"
NOTE = "quota.omitted"


def finding(rule=GAP, **fields):
    fields = {"message": "It is broken.", "hint": CATALOGUE[rule].hint, "path": "a.jsonl", "line": 7} | fields
    return Finding(rule=rule, level=CATALOGUE[rule].level_in("check"), **fields)


def full_finding(rule=GAP, **fields):
    lines = ('{"type":"turn_start"}', '{"type":"request_st', '{"type":"turn_end"}')
    details = {
        "expected": "a gap record",
        "found": "a turn_end record",
        "scenario": "torn-mid-line",
        "fault": "second write cut after 19 bytes",
        "replay": "corteza-conformance run --scenario torn-mid-line -- node adapter.js",
        "excerpt": Excerpt(6, lines, (7,)),
    }
    return finding(rule, **details | fields)


def case(name="one", *findings, exercised=(), **fields):
    broken = {each.rule for each in findings}
    return Case(name=name, exercised={*exercised, *broken}, findings=list(findings), **fields)


def everything(command):
    return {rule.id for rule in rules_of(command)}


def checked(*findings, exercised=(BASIS,), **fields):
    return Examination(
        command="check", subject="audit", cases=[case("audit", *findings, exercised=exercised)], **fields
    )


def ran(*cases, profiles=("core",), complete=True, **fields):
    """A run of these cases. If `complete`, one more exercises every rule."""
    rest = [case("the-rest", exercised=everything("run"))] if complete else []
    return Examination(command="run", subject="writer 1.0", cases=[*cases, *rest], profiles=profiles, **fields)


def swept():
    cells = [SweepCell(0, "tear", "pass"), SweepCell(1, "tear", "fail", (GAP,)), SweepCell(1, "error", "not_fired")]
    cells.append(SweepCell(0, "error", "fail", (GAP,)))
    cases = [case(kind, full_finding(message=f"Broken by the {kind}.")) for kind in ("error", "tear")]
    sweep = SweepMap(("mkdir .", "write a.jsonl"), ("error", "tear"), tuple(cells))
    return Examination(command="sweep", subject="host.py", cases=cases, sweep=sweep, tier="seccomp")


def moment(seconds):
    return (datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def lane(path="a.jsonl", start=0):
    marks = (
        Mark("turn", "t1", 1, moment(start), moment(start + 4), "done"),
        Mark("tear", "19 bytes", 7, None),
        Mark("gap", "2 records lost", 8, moment(start + 6)),
        Mark("turn", "t2", 9, moment(start + 7)),
    )
    return Lane(path, marks)


def gate(examination, *arguments, known_keys=None):
    """What a command that saw this examination prints and returns, given these arguments."""

    @click.command(examination.command)
    @gate_options
    def command(settings):
        conclude(examination, settings, known_keys=known_keys)

    return CliRunner().invoke(command, [str(argument) for argument in arguments], catch_exceptions=False)


def saturated(text):
    """An examination with this text in every place that a record, an adapter or a file name can reach."""
    fields = dict.fromkeys(("message", "path", "expected", "found", "scenario", "fault", "replay"), text)
    broken = case(text, finding(**fields, excerpt=Excerpt(7, (text,), (7,))), about=text, evidence={"a": b""})
    return Examination(
        command="sweep",
        subject=text,
        cases=[broken, case(text, skipped=text), case("hung", problem=Problem("adapter-hung", text, text, text))],
        profiles=("core", text),
        notes=[text],
        timeline=[Lane(text, (Mark("turn", text, 1, text, text, text),))],
        sweep=SweepMap((text,), (text,), (SweepCell(0, text, "fail", (GAP,)),)),
    )


MARKUP = (
    '</script></pre></details>"><img src=x onerror="window.ran=1"><script>window.ran=1</script>'
    "]]> ``` [link](https://example.invalid) {{ 7*7 }} &amp;\n```\n# heading\n<b>bold</b>"
)
