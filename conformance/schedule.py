"""Runs work as pytest items, over cores and machines, out of reach of the user's own pytest set-up.

This module is also the plugin that makes the items. An item always passes, and its result travels back in the report.
"""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import pytest

from . import fingerprint
from .model.results import INTERRUPTED, Problem

T = TypeVar("T")
R = TypeVar("R")

_RESULT = "corteza-result"
_SAME_VERSION = "With --tx, each machine needs this very version of corteza-conformance, and the program to be judged."
_ISOLATION = (
    f"--config-file={os.devnull}",
    "--noconftest",
    "--disable-plugin-autoload",
    "--assert=plain",
    "--capture=no",
    *(f"-pno:{plugin}" for plugin in ("cacheprovider", "faulthandler", "warnings", "logging")),
)
_USER_SETTINGS = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_CURRENT_TEST")


def schedule(
    work: Callable[[T], R],
    items: Mapping[str, T],
    on_result: Callable[[str, R], bool],
    *,
    jobs: int,
    gateways: Sequence[str],
) -> list[Problem]:
    """Hand each name and result to `on_result`, which says whether to go on. Returns what kept it from finishing."""
    arguments = [*_ISOLATION, f"-p{__name__}", f"--corteza-work={_pack((work, items))}"]
    if not gateways:
        arguments.append(f"--corteza-scratch={tempfile.gettempdir()}")
    if workers := gateways or (["popen"] * jobs if jobs > 1 else []):
        arguments += ["-pxdist.plugin", "--dist=load", "--maxschedchunk=1", "--max-worker-restart=0"]
        arguments += [f"--tx={spec}" for spec in workers]
    listener = _Listener(on_result)
    plugins = [listener, *[_VersionCheck(listener.problems)] * bool(gateways)]
    output = io.StringIO()
    with _without_user_settings(), contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = pytest.main(arguments, plugins=plugins)
    if listener.error:
        raise listener.error
    if listener.problems or listener.stopped or status == pytest.ExitCode.OK:
        return listener.problems
    if status == pytest.ExitCode.INTERRUPTED:
        return [INTERRUPTED]
    return [Problem("scheduler-failed", "The work could not be scheduled.", _SAME_VERSION, _tail(output.getvalue()))]


def _pack(value: object) -> str:
    """Pickled, since both ends are the same code, and findings can quote text that execnet cannot encode."""
    return b64encode(pickle.dumps(value)).decode()


def _unpack(text: str) -> Any:
    return pickle.loads(b64decode(text))


_unpack_once = cache(_unpack)  # so that the work keeps what it learns from one item to the next


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--corteza-work")
    parser.addoption("--corteza-scratch")


def pytest_configure(config: pytest.Config) -> None:
    """Workers use the command's own temporary folder, so that one that is killed leaves nothing."""
    tempfile.tempdir = config.getoption("corteza_scratch") or tempfile.tempdir


def pytest_unconfigure() -> None:
    _unpack_once.cache_clear()


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport:
    """No file is collected, so every machine has the same items wherever the suite is installed."""
    _, names = _unpack_once(collector.config.getoption("corteza_work"))
    items: list[Any] = [WorkItem.from_parent(collector, name=name, nodeid=name) for name in names]
    return pytest.CollectReport(collector.nodeid, "passed", None, items)


class WorkItem(pytest.Item):
    def runtest(self) -> None:
        work, items = _unpack_once(self.config.getoption("corteza_work"))
        self.user_properties.append((_RESULT, _pack(work(items[self.name]))))


class _VersionCheck:
    """Asks each worker before it is given anything, in code that needs nothing of the suite there."""

    def __init__(self, problems: list[Problem]) -> None:
        self._problems = problems

    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        theirs, ours = gateway.remote_exec(fingerprint).receive(), fingerprint.of_installed_suite()
        if theirs != ours:
            message = f"The worker {gateway.spec} has corteza-conformance {theirs}, and this machine has {ours}."
            self._problems.append(Problem("worker-version", message, _SAME_VERSION))
            gateway.exit()
            pytest.exit(message)


class _Listener:
    def __init__(self, on_result: Callable[[str, Any], bool]) -> None:
        self.problems: list[Problem] = []
        self.stopped = False
        self.error: Exception | None = None
        self._on_result = on_result

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session.config.pluginmanager.get_plugin("dsession") or session

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.stopped:
            return
        if report.failed:
            message = f"The runner itself failed in {report.nodeid}."
            self.problems.append(Problem("runner-failed", message, "Please report this.", _tail(report.longreprtext)))
        elif report.when == "call":
            try:
                goes_on = self._on_result(report.nodeid, _unpack(str(dict(report.user_properties)[_RESULT])))
            except Exception as error:  # it is the caller's, and pytest would only print it
                goes_on, self.error = False, error
            if not goes_on:
                self.stopped = True
                self._session.shouldstop = "enough"


@contextlib.contextmanager
def _without_user_settings() -> Iterator[None]:
    hidden = {name: os.environ.pop(name) for name in _USER_SETTINGS if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _tail(text: str) -> str:
    return "\n".join(text.strip().splitlines()[-8:])
