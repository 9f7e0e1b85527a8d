import pytest

from tests.reading.support import record_turn


@pytest.fixture
def root(tmp_path):
    return tmp_path / "audit"


@pytest.fixture
def recorded(root):
    return record_turn(root)


@pytest.fixture
def stream(recorded):
    return recorded[0].stream.path


@pytest.fixture
def ref(recorded):
    return recorded[1]["request"]
