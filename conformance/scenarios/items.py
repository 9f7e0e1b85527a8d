"""A pytest plugin that makes each scenario an item. pytest and xdist only schedule them: an item always passes, and
its judged case travels back in the report."""

from __future__ import annotations

import json
from functools import cache
from typing import Any, TypeVar

import msgspec
import pytest

from .library import LIBRARY
from .referee import Referee
from .rig import Rig

CASE = "corteza-case"

T = TypeVar("T")


def pack(value: object) -> str:
    """ASCII, because findings can quote lone surrogates, which neither msgspec nor execnet can encode."""
    return json.dumps(msgspec.to_builtins(value))


def unpack(text: str, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--corteza-rig")
    parser.addoption("--corteza-scenarios")


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport:
    """No file is collected, so every machine has the same items wherever the suite is installed."""
    names = collector.config.getoption("corteza_scenarios").split(",")
    items: list[Any] = [ScenarioItem.from_parent(collector, name=name, nodeid=name) for name in names]
    return pytest.CollectReport(collector.nodeid, "passed", None, items)


class ScenarioItem(pytest.Item):
    def runtest(self) -> None:
        case = _referee(self.config.getoption("corteza_rig")).judge(LIBRARY[self.name])
        self.user_properties.append((CASE, pack(case)))


@cache
def _referee(rig: str) -> Referee:
    return Referee(unpack(rig, Rig))
