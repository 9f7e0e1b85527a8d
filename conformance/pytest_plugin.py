"""The fixtures. pytest loads this module into every session, so the suite is imported only on use."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .testing.model_provider import ModelProvider

_VERIFY = pytest.StashKey[Callable[[], None]]()
_PROVIDER = pytest.StashKey["ModelProvider"]()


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
    from .testing.writers import redirect_default_writers

    directory = tmp_path_factory.mktemp("audit")
    monkeypatch.setenv("CORTEZA_AUDIT_DIR", str(directory))
    substitutes = redirect_default_writers(directory, monkeypatch)
    markers = reversed(list(request.node.iter_markers("corteza")))  # the closest comes last, and wins
    options = {name: value for marker in markers for name, value in marker.kwargs.items()}
    conformed = False

    def verify() -> None:
        nonlocal conformed
        __tracebackhide__ = True
        try:
            _judge(directory, request.node.stash.get(_PROVIDER, None), project=request.config.rootpath, **options)
        except AssertionError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        conformed = True

    request.node.stash[_VERIFY] = verify
    yield directory
    for writer in substitutes:
        writer.close()
    if conformed:
        verify()  # a fixture that owns the writer may have written more while closing it


@pytest.fixture
def model_provider(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator[ModelProvider]:
    """A provider on the loopback address, named by ANTHROPIC_BASE_URL and OPENAI_BASE_URL, with dummy keys.

    If the test also has `audit_dir`, its records must agree with what this provider served.
    """
    from .provider.environment import variables_for
    from .testing.model_provider import ModelProvider

    directory = request.getfixturevalue("audit_dir") if "audit_dir" in request.fixturenames else None
    with ModelProvider(audit_dir=directory) as provider:
        for name, value in variables_for(provider.url, os.environ, leave_chosen=False).items():
            monkeypatch.setenv(name, value)
        request.node.stash[_PROVIDER] = provider
        yield provider


def _judge(
    directory: Path, provider: ModelProvider | None, *, expect: Any = (), allow_empty: bool = False, **options: Any
) -> None:
    from .testing import assert_conforms

    __tracebackhide__ = True
    expected = [expect] if isinstance(expect, str) else list(expect)
    of_provider = [rule for rule in expected if provider and rule.startswith("provider.")]
    if provider and (provider.calls or of_provider):
        provider.assert_recorded(directory, expect=of_provider, **options)
    others = [rule for rule in expected if rule not in of_provider]
    assert_conforms(directory, expect=others, allow_empty=allow_empty, **options)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Judge as part of the test itself: a failure in a fixture's teardown would leave the test marked as passed."""
    result = yield
    if _VERIFY in item.stash:
        item.stash[_VERIFY]()
    return result
