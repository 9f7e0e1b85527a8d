import pytest

from tests.writer.support import Bench


@pytest.fixture
def root(tmp_path):
    return tmp_path / "audit"


@pytest.fixture
def bench(root):
    return Bench(root)
