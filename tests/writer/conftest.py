import pytest

from tests.writer.support import Bench


@pytest.fixture(autouse=True)
def _no_outer_audit_directory(monkeypatch):
    monkeypatch.delenv("CORTEZA_AUDIT_DIR", raising=False)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "audit"


@pytest.fixture
def bench(root):
    return Bench(root)
