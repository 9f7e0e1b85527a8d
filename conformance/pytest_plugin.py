"""The `audit_dir` fixture. pytest loads this module into every session, so the suite is imported only on use."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import pytest

_VERIFY = pytest.StashKey[Callable[[], None]]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "corteza(fail_on=None, expect=(), allow_empty=False): how the `audit_dir` fixture judges this test's records",
    )


@pytest.fixture
def audit_dir(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Iterator[Path]:
    """An empty audit directory, also named by CORTEZA_AUDIT_DIR. The test fails unless what it leaves conforms."""
    from .testing import assert_conforms

    directory = tmp_path_factory.mktemp("audit")
    monkeypatch.setenv("CORTEZA_AUDIT_DIR", str(directory))
    markers = reversed(list(request.node.iter_markers("corteza")))  # the closest comes last, and wins
    options = {name: value for marker in markers for name, value in marker.kwargs.items()}
    conformed = False

    def verify() -> None:
        nonlocal conformed
        __tracebackhide__ = True
        try:
            assert_conforms(directory, project=request.config.rootpath, **options)
        except AssertionError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        conformed = True

    request.node.stash[_VERIFY] = verify
    yield directory
    if conformed:
        verify()  # a fixture that owns the writer may have written more while closing it


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Judge as part of the test itself: a failure in a fixture's teardown would leave the test marked as passed."""
    result = yield
    if _VERIFY in item.stash:
        item.stash[_VERIFY]()
    return result
