"""Each skeleton, run by its real interpreter or compiler."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from corteza_conformance.evidence.schemas import load_schema
from corteza_conformance.onboarding.skeleton import LANGUAGES
from corteza_conformance.rules.rule import PROFILES
from tests.commands import invoke, shell
from tests.onboarding.callback_libraries import CALLBACK_LIBRARY
from tests.onboarding.support import CHECKOUT, PATIENT, connect

PROBES = {
    "python": ["python3", "--version"],
    "node": ["node", "--version"],
    "go": ["go", "version"],
    "r": ["Rscript", "-e", "library(jsonlite)"],
}
# The line that refuses, and one that logs the function's name instead.
LOGGING = {
    "python": (r"raise NotImplementedError.*", "print(name)\n    return {} if name == 'end_turn' else 'x'"),
    "node": (r"throw new Error\(`\$\{name\} in.*", "console.log(name); return name === 'endTurn' ? {} : 'x';"),
    "go": (r'panic\(name \+ " in.*', 'fmt.Println(name); value, _ := any("x").(T); return value'),
    "r": (r'stop\(name, " in.*', 'message(name); if (name != "end_turn") "x"'),
}


def ruling(approval):
    return {"decision": {"approval": approval}, "message": "No."}


BODY = "é\u2028" * 100_000
CALL = {"cmd": "tool_call", "turn": "t", "tool": "ls", "arguments": {}}
RAN = ("tool", {"output": "a", "admitted": "a", "success": True})
RETRIED = ("provider", {"status": "error", "retry": True})
ODD_REPLY = ("provider", {"status": "complete", "usage": {"input_tokens": 1}, "unserialisable": True})
# A command, its effects with their outcomes, and the user's functions that it calls.
CONVERSATION = [
    ({"cmd": "open", "writer": "w", "dir": "unused"}, [], "openwriter"),
    ({"cmd": "begin_turn", "writer": "w", "turn": "t"}, [], "beginturn turnid"),
    (
        {"cmd": "request", "turn": "t", "body": BODY},
        [RETRIED, ODD_REPLY],
        "beginrequest" + " beginattempt endattempt" * 2,
    ),
    ({"cmd": "checkpoint", "turn": "t", "usage": {}}, [], "checkpoint"),
    (CALL, [("policy", ruling("deny"))], "begincall" + " callstep" * 2),
    (CALL, [("policy", ruling("allow")), RAN], "begincall" + " callstep" * 3),
    (CALL, [("policy", ruling("ask")), ("approval", {"approved": False})], "begincall" + " callstep" * 3),
    (CALL, [("policy", ruling("ask")), ("approval", {"approved": True}), RAN], "begincall" + " callstep" * 4),
    ({"cmd": "end_turn", "turn": "t", "status": "done"}, [], "endturn"),
]


def require(language):
    probe = PROBES[language]
    if not shutil.which(probe[0]) or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip(f"`{shlex.join(probe)}` does not work here")


@pytest.fixture(params=["python", "node", *(pytest.param(name, marks=pytest.mark.full) for name in ("go", "r"))])
def language(request):
    require(request.param)
    return request.param


@pytest.fixture
def next_command(language, tmp_path):
    return invoke("init", "--language", language, tmp_path).output.splitlines()[-1]


def test_it_answers_the_hello_and_says_that_it_is_not_connected(next_command, tmp_path):
    result = shell(next_command.replace(" smoke ", f" smoke {shlex.join(PATIENT)} "), tmp_path)
    assert result.returncode == 1, result.stdout + result.stderr
    assert "✓ handshake  my-writer (core)" in result.stdout
    assert "does not call your writer yet" in " ".join(result.stdout.split())


def test_its_loop_asks_for_each_effect_and_calls_each_function(language, next_command, tmp_path):
    source = tmp_path / LANGUAGES[language].source
    refusal, log = LOGGING[language]
    text, edits = re.subn(refusal, lambda _: log, source.read_text())
    assert edits == 1
    source.write_text(text)
    sent, expected = [], []
    for number, (command, effects, _) in enumerate(CONVERSATION, 1):
        sent += [{"id": number, **command}, *({"id": number, "outcome": outcome} for _, outcome in effects)]
        expected += [{"id": number, "effect": name} for name, _ in effects]
        expected.append({"id": number, "result": {"turn_id": "x"} if command["cmd"] == "begin_turn" else {}})
    sent.append({"id": 99, "cmd": "dance"})
    lines = "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in sent)
    (tmp_path / "input").write_bytes(lines.encode())

    result = shell(next_command.replace("corteza-conformance smoke -- ", "") + " < input", tmp_path)

    assert result.returncode == 0, result.stderr
    *answers, last = map(json.loads, result.stdout.splitlines())
    assert answers == expected
    assert "unknown command dance" in last["error"]
    called = " ".join(calls for *_, calls in CONVERSATION).split()
    assert result.stderr.lower().replace("_", "").split()[: len(called)] == called


def converse(next_command, folder, messages):
    (folder / "input").write_text("".join(json.dumps(message) + "\n" for message in messages))
    result = shell(next_command.replace("corteza-conformance smoke -- ", "") + " < input", folder)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def test_each_command_of_each_profile_has_a_place_and_a_crash_keeps_its_stack(next_command, tmp_path):
    schemas = (load_schema(f"adapter/{profile}.json") for profile in PROFILES if profile not in ("core", "tools"))
    shapes = {name: shape.get("properties", ()) for each in schemas for name, shape in each.get("$defs", {}).items()}
    names = [name for name, shape in shapes.items() if "cmd" in shape]
    assert len(names) > 20
    commands = [{"cmd": "open", "writer": "w"}, *({"cmd": name} for name in names)]
    (crash, *answers), stderr = converse(next_command, tmp_path, [{"id": 1, **each} for each in commands])
    assert [re.search(r"(\w+) in adapter", answer["error"])[1] for answer in answers] == names
    for text in (crash["error"], stderr):
        assert re.search(r"(in|at|main\.) ?open_?[wW]riter\b(?! in adapter)", text), text


def test_a_library_whose_turns_take_a_callback_can_be_wrapped(language, next_command, tmp_path):
    source = tmp_path / LANGUAGES[language].source
    if language == "go":
        stubs = r"(?ms)^func (openWriter|beginTurn|turnID|checkpoint|endTurn)\(.*?^}\n"
        source.write_text(re.sub(stubs, "", source.read_text()))
    connect(source, CALLBACK_LIBRARY[language])
    order = "ba" if language == "r" else "ab"  # R has no threads, so its callbacks nest
    commands = [{"cmd": "open", "writer": "w"}]
    commands += [{"cmd": "begin_turn", "writer": "w", "turn": name} for name in "ab"]
    commands += [{"cmd": "checkpoint", "turn": name, "usage": {}} for name in "aab"]
    commands += [{"cmd": "end_turn", "turn": name, "status": "done"} for name in order]
    answers, _ = converse(next_command, tmp_path, [{"id": n, **each} for n, each in enumerate(commands)])
    ends = [{"usage_coverage": f"{name} done {2 if name == 'a' else 1}"} for name in order]
    results = [{}, {"turn_id": "a"}, {"turn_id": "b"}, {}, {}, {}, *ends]
    assert answers == [{"id": n, "result": result} for n, result in enumerate(results)]


def test_no_scenario_passes_before_it_is_connected(tmp_path):
    invoke("init", "--language", "python", tmp_path)
    result = invoke(
        "run", "--scenario", "turn.*", "--format", "json", "-j", 1, "--", "python3", tmp_path / "adapter.py"
    )
    assert result.exit_code == 1
    assert {case["outcome"] for case in json.loads(result.stdout)["cases"]} == {"fail"}


@pytest.mark.parametrize("module_type", ["module", "commonjs"])
def test_the_node_skeleton_carries_a_real_writer(tmp_path, module_type):
    require("node")
    invoke("init", "--language", "node", tmp_path)
    (tmp_path / "package.json").write_text(json.dumps({"type": module_type}))
    library = json.dumps((CHECKOUT / "examples/node-writer/src/writer.js").as_uri())
    code = f"""
        openWriter = async (command) => new (await import({library})).Writer(command.dir);
        beginTurn = (writer, command) => writer.beginTurn(command);
        turnId = (turn) => turn.id;
        beginRequest = (turn, command) => turn.request(command);
        beginAttempt = (request) => request.attempt();
        endAttempt = (attempt, outcome) =>
          attempt.end({{ ...outcome, stopReason: outcome.stop_reason, httpStatus: outcome.http_status }});
        endTurn = (turn, command) => turn.end({{ ...command, reportedUsage: command.reported_usage }});
    """
    connect(tmp_path / "adapter.js", code)
    result = invoke("smoke", *PATIENT, "--", "node", tmp_path / "adapter.js")
    assert result.exit_code == 0, result.output
