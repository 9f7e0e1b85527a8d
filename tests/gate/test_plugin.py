"""The plugin in a host's project, under a pytest of its own."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.gate import hosts
from tests.pages import DOCS, code_blocks

TESTS = """
import pytest
from host import glue, serve

def test_sound(audit_dir):
    serve()

def test_glued(audit_dir):
    serve()
    glue(audit_dir)

def test_silent(audit_dir):
    pass

def test_own_failure(audit_dir):
    assert 1 == 2

@pytest.mark.corteza(allow_empty=True)
def test_silent_on_purpose(audit_dir):
    pass

@pytest.mark.corteza(fail_on="warning")
def test_strict(audit_dir):
    serve().turn(role="chat", provider="openai", model="m")

@pytest.mark.xfail(strict=True)
def test_known(audit_dir):
    serve()
    glue(audit_dir)

@pytest.fixture
def closes_badly(audit_dir):
    yield serve()
    glue(audit_dir)

def test_late(closes_badly):
    pass
"""


def run_pytest(folder, *arguments):
    """Each test's failures, errors and skips, by its name."""
    plugins = ["-p", "corteza_conformance.pytest_plugin", "-p", "xdist.plugin", "--strict-markers"]
    command = [sys.executable, "-m", "pytest", *plugins, "--junitxml=out.xml", "--basetemp=scratch", *arguments]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    results = {}
    for case in ElementTree.parse(folder / "out.xml").iter("testcase"):
        results.setdefault(case.get("name"), {}).update({result.tag: result.text for result in case})
    return results


@pytest.mark.parametrize("arguments", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_the_fixture_fails_the_test_that_left_bad_records(tmp_path, arguments):
    hosts.install()
    Path("test_host.py").write_text(TESTS)
    results = run_pytest(tmp_path, *arguments)
    assert {name.removeprefix("test_"): list(result) for name, result in results.items()} == {
        "sound": [],
        "glued": ["failure"],
        "silent": ["failure"],
        "own_failure": ["failure"],
        "silent_on_purpose": [],
        "strict": ["failure"],
        "known": ["skipped"],
        "late": ["error"],
    }
    assert all(text in results["test_glued"]["failure"] for text in ("tail.glued", ".jsonl:1", "hint"))
    assert "allow_empty" in results["test_silent"]["failure"]
    assert "allow_empty" not in results["test_own_failure"]["failure"]
    assert "turn.unresolved" in results["test_strict"]["failure"]


def test_the_documented_example_passes(tmp_path, seccomp):
    hosts.install()
    Path("test_host.py").write_text(code_blocks(DOCS / "ci.md", "python")[0])
    assert list(run_pytest(tmp_path, "-n", "2").values()) == [{}, {}]


def test_one_line_makes_an_item_of_each_scenario(tmp_path):
    Path("test_suite.py").write_text(
        "from corteza_conformance.testing import suite\ntest_reference = suite()\ntest_mute = suite('true')\n"
    )
    results = run_pytest(tmp_path, "-n", "2", "-k", "quota.store-of-nothing")
    assert results.pop("test_reference[quota.store-of-nothing]") == {}
    assert {name: list(result) for name, result in results.items()} == {
        "test_mute[quota.store-of-nothing]": ["failure"]
    }


def test_loading_the_plugin_imports_nothing_but_pytest():
    program = (
        "import pytest, sys; a = {*sys.modules}; import corteza_conformance.pytest_plugin; print(*{*sys.modules} - a)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) == {"corteza_conformance", "corteza_conformance.pytest_plugin"}
