import signal
import tarfile
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from corteza_conformance.faults.tiers import best_tier

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the children that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """Data recorded from the real Corteza, which is kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def corteza_trees(shared_data, tmp_path_factory):
    """A folder of audit directories that Corteza wrote. Copy one before changing it."""
    folder = tmp_path_factory.mktemp("corteza-trees")
    with tarfile.open(shared_data / "corteza-trees.tar.gz") as archive:
        archive.extractall(folder, filter="tar")
    return folder


@pytest.fixture
def open_folder():
    """Unlike `tmp_path`, it can be reached by other users."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder).resolve()


@pytest.fixture
def seccomp():
    if best_tier() != "seccomp":
        pytest.skip("this needs the seccomp tier")


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    """`run` and `sweep` note their failures there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _no_outer_audit_directory_or_provider(monkeypatch):
    for name in ("CORTEZA_AUDIT_DIR", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
