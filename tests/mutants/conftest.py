import os

import pytest

from corteza_conformance.drivers.adapter_process import AdapterConfig
from corteza_conformance.run.runner import ScenarioRunner


@pytest.fixture(scope="session")
def bytecode_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture(autouse=True)
def _cached_bytecode(monkeypatch, bytecode_folder):
    """These tests start some thousand processes, which would otherwise spend most of their time compiling."""
    if os.environ.get("PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE")
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(bytecode_folder))


@pytest.fixture(scope="session")
def hello():
    """The reference's, which spares each mutant a greeting."""
    return ScenarioRunner(AdapterConfig()).hello
