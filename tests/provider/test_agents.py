"""Agents on real SDKs, with no stub of their own. `tox -e frameworks` has the packages."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from corteza_conformance.provider.script import DEFAULT_TEXT
from tests.commands import judged, shell
from tests.pages import DOCS, code_blocks

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("seccomp")]

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
# What each needs, and its command.
AGENTS = {
    "openai": ("openai", [sys.executable, HERE / "agents" / "on_openai.py"]),
    "pydantic-ai": ("pydantic_ai", [sys.executable, HERE / "agents" / "on_pydantic_ai.py"]),
    "node": ("node", ["node", EXAMPLES / "node-agent" / "agent.js"]),
    "fastapi": ("uvicorn", [sys.executable, EXAMPLES / "fastapi-host" / "drive.py", "{port}"]),
    "totals": ("pydantic_ai", [sys.executable, HERE / "agents" / "totals_on_pydantic_ai.py"]),
}
DEFECTS = {
    "misreport": ("provider.usage", ["--scenario", "clean"]),
    "unrecorded": ("provider.call-recorded", ["--scenario", "clean"]),
    "hide_retry": ("provider.call-recorded", ["--scenario", "provider-429", "--point", "provider:call:1"]),
    "ask_twice": ("provider.calls-once", ["--scenario", "error-once", "--point", "stream:write:request_start:1"]),
}


def require(package):
    has_it = (EXAMPLES / "node-agent" / "node_modules").is_dir() if package == "node" else find_spec(package)
    if not has_it and os.environ.get("TOX_ENV_NAME") != "frameworks":
        pytest.skip("runs under `tox -e frameworks`")


def swept(agent, *options, variables=()):
    package, command = AGENTS[agent]
    require(package)
    status, report = judged("sweep", "--tool", "high_water", *options, "--", "env", *variables, *command)
    assert not report["problems"]
    return status, {rule["id"]: rule["outcome"] for rule in report["rules"] if rule["outcome"] in ("pass", "fail")}


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_passes_each_fault_of_the_provider(agent):
    status, outcomes = swept(agent, "--scenario", "provider-*", "--point", "provider:call:2")
    assert (status, set(outcomes.values())) == (0, {"pass"})
    judged_rules = ["turn-totals"] if agent == "totals" else ["start-first", "body-bytes", "usage", "model", "coverage"]
    assert {f"provider.{rule}" for rule in ("call-recorded", *judged_rules)} <= outcomes.keys()


@pytest.mark.parametrize("defect", DEFECTS)
@pytest.mark.parametrize("agent", [name for name in AGENTS if name != "totals"])
def test_a_defect_fails_on_its_rule(agent, defect):
    rule, options = DEFECTS[defect]
    loaders = f"PYTHONPATH={HERE / 'defects'}", f"NODE_OPTIONS=--import={(HERE / 'defects' / 'defects.mjs').as_uri()}"
    status, outcomes = swept(agent, *options, variables=(f"DEFECT={defect}", *loaders))
    assert (status, outcomes[rule]) == (1, "fail")


def test_the_guides_server_passes_a_sample():
    require("uvicorn")
    [command] = code_blocks(DOCS / "guides" / "host-owners.md", "bash")
    done = shell(command.replace(" -- ", " --scenario 'error-*' --scenario 'tear-*' --max-runs 6 -- "), EXAMPLES.parent)
    assert (done.returncode, done.stdout.split()[0]) == (0, "CONFORMS"), done.stdout


def test_the_node_sdks_read_every_wire(model_provider):
    require("node")
    model_provider.script(tools=["tide"])
    printed = subprocess.check_output(["node", HERE / "agents" / "node_sdks.mjs"], text=True)
    served = [call.counts[-1] for call in model_provider.calls]
    expected = [[said, *counts[:2]] for said, counts in zip([DEFAULT_TEXT] * 6 + ["test"] * 6, served, strict=True)]
    assert [json.loads(line) for line in printed.splitlines()] == expected
