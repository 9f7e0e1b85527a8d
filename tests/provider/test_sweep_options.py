"""What a swept program is given: variables, placeholders, stdin and a script."""

import json
import os
import shlex
import sys

import pytest

from corteza_conformance.provider import Provider
from corteza_conformance.provider.environment import DUMMY_KEY
from tests.commands import cli, invoke, judged
from tests.provider.test_rules import host
from tests.sweep.hosts import toy

pytestmark = pytest.mark.usefixtures("seccomp")

REAL = {
    name: f"real-{name.lower()}-" + "k" * 20 for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN")
}
SPY = """
import json, os, subprocess, sys, urllib.request
seen = {"env": dict(os.environ), "words": sys.argv[1:3], "stdin": sys.stdin.read()}
if sys.argv[1].startswith("http"):
    seen["reply"] = json.load(urllib.request.urlopen(sys.argv[1] + "/v1/models"))["object"]
print(*sys.argv[1:3])
json.dump(seen, open("seen.json", "w"))
subprocess.run(sys.argv[3:], check=True)
"""


def spied(folder, *options, words=("-", "-"), **variables):
    """What the program saw in its last run, and the finished sweep."""
    env = {"PATH": os.environ["PATH"], **REAL, **variables}
    done = cli(
        "sweep", "--scenario", "clean", *options, "--", sys.executable, "-c", SPY, *words, *toy(), cwd=folder, env=env
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "seen.json").read_text()), done


def test_no_real_key_reaches_the_program_and_no_proxy_stands_in_its_way(tmp_path):
    (tmp_path / "prompts.txt").write_text("Tide?\n" * 50_000)
    variables = {"MY_KEY": REAL["OPENAI_API_KEY"], "OPENAI_CUSTOM_HEADERS": "x-key: real-one", "OPENAI_BASE_URL": ""}
    with Provider() as proxy:
        variables |= {"http_proxy": proxy.url, "NO_PROXY": "example.invalid"}
        seen, done = spied(tmp_path, "--stdin", "prompts.txt", words=("{provider}", "{port}"), **variables)
    url, port = seen["words"]
    assert [name for name, value in seen["env"].items() if "real-" in value] == []
    assert (seen["env"]["ANTHROPIC_BASE_URL"], seen["env"]["OPENAI_BASE_URL"]) == (url, f"{url}/v1")
    assert seen["env"]["no_proxy"] == seen["env"]["NO_PROXY"] == "example.invalid,127.0.0.1"
    assert (url.startswith("http://127.0.0.1:"), port.isdigit(), seen["reply"]) == (True, True, "list")
    assert seen["stdin"] == "Tide?\n" * 50_000
    assert "stdout" not in done.stdout


def test_a_provider_whose_address_is_set_keeps_it_and_its_key(tmp_path):
    with Provider() as own:
        seen, done = spied(tmp_path, OPENAI_BASE_URL=own.url, OPENAI_API_KEY=REAL["ANTHROPIC_API_KEY"])
    assert (seen["env"]["OPENAI_BASE_URL"], seen["env"]["OPENAI_API_KEY"]) == (own.url, REAL["ANTHROPIC_API_KEY"])
    assert seen["env"]["ANTHROPIC_API_KEY"] == DUMMY_KEY
    assert "OPENAI_BASE_URL is set" in done.stderr


def test_no_provider_changes_no_variable(tmp_path):
    seen, _ = spied(tmp_path, "--no-provider")
    assert REAL.items() <= seen["env"].items()
    assert not [name for name in seen["env"] if name.endswith("BASE_URL")]


def test_a_finding_can_be_repeated_and_what_went_unused_is_said(tmp_path):
    (tmp_path / "steps.json").write_text('[{"text": "At six."}, {"when": "never", "text": ""}]')
    flags = ["--provider-script", "steps.json", "--tool", 'tide={"port": "Oban"}']
    aim = ["--scenario", "provider-429", "--point", "provider:call:2"]
    status, report = judged("sweep", *aim, *flags, "--report-dir", "out", "--", *host("hide-retry"), cwd=tmp_path)
    [finding] = report["findings"]
    assert (status, finding["fault"]) == (1, "second call to the provider gets HTTP 429")
    assert shlex.split(finding["replay"])[2:] == [*aim, *flags, "--", *host("hide-retry")]
    assert "The tool tide was never called. The program offers: none." in report["notes"]
    assert "No request came for 1 of the script's steps." in report["notes"]
    [log] = (tmp_path / "out").rglob("provider.jsonl")
    assert [json.loads(line)["http_status"] for line in log.read_text().splitlines()] == [200, 429, 200]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--stdin", "absent"], "cannot read absent"),
        (["--tool", "tide=[]"], "a JSON object"),
        (["--tool", ""], "neither NAME nor"),
        (["--provider-script", "absent"], "cannot read absent"),
        (["--provider-script", "both.json"], "either `text`, or `tool`"),
        (["--no-provider", "--tool", "tide"], "does not go with"),
    ],
)
def test_a_bad_option_is_refused_before_anything_runs(tmp_path, monkeypatch, options, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "both.json").write_text('[{"text": "a", "tool": "b"}]')
    result = invoke("sweep", *options, "--", "touch", "ran")
    assert (result.exit_code, said in result.output, (tmp_path / "ran").exists()) == (2, True, False)
