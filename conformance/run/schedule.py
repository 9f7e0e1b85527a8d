"""Runs scenarios as pytest items, over cores and machines, out of reach of the user's own pytest set-up.

This module is also the plugin that makes the items. An item always passes, and its case travels back in the report.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec
import pytest

from ..drivers.adapter_process import AdapterConfig
from ..model.results import INTERRUPTED, Case, Problem
from ..scenarios.library import LIBRARY
from .runner import ScenarioRunner

T = TypeVar("T")

_CASE = "corteza-case"
_ISOLATION = (
    f"--config-file={os.devnull}",
    "--noconftest",
    "--disable-plugin-autoload",
    "--assert=plain",
    "--capture=no",
    *(f"-pno:{plugin}" for plugin in ("cacheprovider", "faulthandler", "warnings", "logging")),
)
_USER_SETTINGS = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_CURRENT_TEST")

OnCase = Callable[[Case], bool]  # returns whether to go on


def schedule(
    names: Sequence[str], config: AdapterConfig, on_case: OnCase, *, jobs: int, gateways: Sequence[str]
) -> list[Problem]:
    """Hand each case to `on_case` as it comes. Returns what kept the scheduler from finishing."""
    arguments = [*_ISOLATION, f"-p{__name__}", f"--corteza-adapter={_pack(config)}"]
    arguments.append(f"--corteza-scenarios={','.join(names)}")
    if not gateways:
        arguments.append(f"--corteza-scratch={tempfile.gettempdir()}")
    if workers := gateways or (["popen"] * jobs if jobs > 1 else []):
        arguments += ["-pxdist.plugin", "--dist=load", "--maxschedchunk=1", "--max-worker-restart=0"]
        arguments += [f"--tx={spec}" for spec in workers]
    listener = _Listener(on_case)
    output = io.StringIO()
    with _without_user_settings(), contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = pytest.main(arguments, plugins=[listener])
    if listener.problems or listener.stopped or status == pytest.ExitCode.OK:
        return listener.problems
    if status == pytest.ExitCode.INTERRUPTED:
        return [INTERRUPTED]
    hint = "With --tx, each machine needs this version of corteza-conformance, and the adapter."
    return [Problem("scheduler-failed", "The scenarios could not be scheduled.", hint, _tail(output.getvalue()))]


def _pack(value: object) -> str:
    """ASCII, because findings can quote lone surrogates, which neither msgspec nor execnet can encode."""
    return json.dumps(msgspec.to_builtins(value))


def _unpack(text: str, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--corteza-adapter")
    parser.addoption("--corteza-scenarios")
    parser.addoption("--corteza-scratch")


def pytest_configure(config: pytest.Config) -> None:
    """Workers use the command's own temporary folder, so that one that is killed leaves nothing."""
    tempfile.tempdir = config.getoption("corteza_scratch") or tempfile.tempdir


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport:
    """No file is collected, so every machine has the same items wherever the suite is installed."""
    names = collector.config.getoption("corteza_scenarios").split(",")
    items: list[Any] = [ScenarioItem.from_parent(collector, name=name, nodeid=name) for name in names]
    return pytest.CollectReport(collector.nodeid, "passed", None, items)


class ScenarioItem(pytest.Item):
    def runtest(self) -> None:
        case = _runner(self.config.getoption("corteza_adapter")).judge(LIBRARY[self.name])
        self.user_properties.append((_CASE, _pack(case)))


@cache
def _runner(config: str) -> ScenarioRunner:
    return ScenarioRunner(_unpack(config, AdapterConfig))


class _Listener:
    def __init__(self, on_case: OnCase) -> None:
        self.problems: list[Problem] = []
        self.stopped = False
        self._on_case = on_case

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session.config.pluginmanager.get_plugin("dsession") or session

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            message = f"The runner itself failed in the scenario {report.nodeid}."
            self.problems.append(Problem("runner-failed", message, "Please report this.", _tail(report.longreprtext)))
        elif report.when == "call":
            case = _unpack(str(dict(report.user_properties)[_CASE]), Case)
            if not self._on_case(case):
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
