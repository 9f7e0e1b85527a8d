"""`corteza-conformance` and the light `corteza-ref`: what they declare, and that each works outside the checkout."""

import ast
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]
WHOLE, LIGHT = (tomllib.loads((ROOT / each / "pyproject.toml").read_text())["project"] for each in ("", "corteza_ref"))
# No import statement names these: they are loaded by name, or read as data.
LOADED_BY_NAME = {"backports-zstd", "pytest-xdist", "tzdata"}
# The recorder wraps the HTTP library that the host's SDK already has.
THE_HOSTS = {"httpx", "httpx2"}

HOST = """
from corteza_ref import Writer
with Writer() as writer, writer.turn(provider="anthropic", model="claude-sonnet-4-5") as turn:
    request = turn.request(provider="anthropic", model="claude-sonnet-4-5", wire="messages")
    request.attempt("password=hunter2").end(raw_usage={"input_tokens": 21, "output_tokens": 5})
"""
LIBRARY_USE = """
python host.py
corteza-ref read audit
corteza-ref usage audit --format json | python -c 'import json, sys; assert "0.000138" in sys.stdin.read()'
corteza-ref payload show audit "$(printf password=hunter2 | sha256sum | cut -c1-12)" | grep REDACTED
corteza-ref models audit
corteza-ref expire audit
corteza-ref backup audit copy
if corteza-ref read --no-such-option; then exit 1; fi
"""
SUITE_USE = """
corteza-conformance check audit --report-dir report
corteza-conformance generate sample --turns 20 --secrets
corteza-conformance check sample/audit
corteza-conformance run --scenario 'gap.*' --jobs 2
corteza-conformance explore --budget 2 --seed 1
corteza-conformance init --language python adapter
printf 'def test_it(audit_dir): exec(open("host.py").read())' > test_host.py
pytest -n 1 test_host.py
"""


def declared(project):
    return {canonicalize_name(Requirement(line).name) for line in project["dependencies"]}


def imported(*packages):
    modules = set()
    for path in (path for package in packages for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    modules -= {*sys.stdlib_module_names, "compression", "corteza_ref", "corteza_conformance", *THE_HOSTS}
    owners = packages_distributions() | {"backports": ["backports.zstd"]}
    return {canonicalize_name(owners.get(module, [module])[0]) for module in modules}


@pytest.mark.parametrize(("project", "packages"), [(LIGHT, ["corteza_ref"]), (WHOLE, ["corteza_ref", "conformance"])])
def test_each_declares_what_it_imports_and_no_more(project, packages):
    assert declared(project) - LOADED_BY_NAME == imported(*packages) - LOADED_BY_NAME


def test_the_two_agree_on_the_library():
    assert set(LIGHT["dependencies"]) <= set(WHOLE["dependencies"])
    assert declared(WHOLE) & LOADED_BY_NAME - declared(LIGHT) == {"pytest-xdist"}
    assert LIGHT["scripts"].items() <= WHOLE["scripts"].items()
    assert LIGHT["requires-python"] == WHOLE["requires-python"]
    assert (ROOT / "corteza_ref/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """The light wheel and the whole one, each built from its sdist."""
    folder = tmp_path_factory.mktemp("wheels")
    leftovers = shutil.ignore_patterns(".git", ".tox", ".venv", "node_modules", "build", "*.egg-info", ".*_cache")
    source = shutil.copytree(ROOT, folder / "source", ignore=leftovers)
    for project in (source / "corteza_ref", source):
        run(sys.executable, "-m", "build", project)
    return [next(project.glob("dist/*.whl")) for project in (source / "corteza_ref", source)]


@pytest.mark.full
def test_both_wheels_hold_the_same_library(wheels):
    light, whole = (set(zipfile.ZipFile(wheel).namelist()) for wheel in wheels)
    assert {name for name in light if ".dist-info/" not in name} == {
        name for name in whole if name.startswith("corteza_ref/")
    }


@pytest.mark.full
@pytest.mark.parametrize("bounds", ["lowest", "newest"])
@pytest.mark.parametrize("project", [LIGHT, WHOLE], ids=["light", "whole"])
def test_it_works_outside_the_checkout(project, bounds, wheels, tmp_path):
    pins = [line.replace(">=", "==", 1) for line in project["dependencies"] if bounds == "lowest"]
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--no-compile", wheels[project is WHOLE], *pins)
    assert (tmp_path / "venv/bin/pytest").exists() == (project is WHOLE)

    (tmp_path / "host.py").write_text(HOST)
    environment = {"PATH": f"{tmp_path / 'venv/bin'}{os.pathsep}{os.defpath}", "HOME": str(tmp_path)}
    script = "CORTEZA_AUDIT_DIR=audit " + LIBRARY_USE.lstrip() + SUITE_USE * (project is WHOLE)
    run("bash", "-ex", "-o", "pipefail", "-c", script, cwd=tmp_path, env=environment)
