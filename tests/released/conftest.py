import tarfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _in_the_samples(tmp_path, monkeypatch):
    """Each test starts in its own copy of what `write_samples.py` wrote with release 0.1.0."""
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="tar")
    monkeypatch.chdir(tmp_path)
