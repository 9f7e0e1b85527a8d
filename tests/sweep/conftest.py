import pytest

from corteza_conformance.faults.tiers import best_tier


@pytest.fixture
def seccomp():
    if best_tier() != "seccomp":
        pytest.skip("a sweep needs the seccomp tier")
