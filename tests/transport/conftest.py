import threading

import pytest

from corteza_ref import Runtime, Writer
from tests.transport.checking import PRICES
from tests.transport.server import Provider


@pytest.fixture
def server():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()
    assert not server.stalled


@pytest.fixture
def writer(tmp_path):
    with Writer(tmp_path / "audit", runtime=Runtime(prices=PRICES)) as writer:
        yield writer
