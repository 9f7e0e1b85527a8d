"""The whole suite as items of a host's own pytest run."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from os import PathLike, fspath

import pytest
from msgspec import structs

from ..drivers.adapter_process import STEP_TIMEOUT, AdapterConfig
from ..gate.grading import grade
from ..gate.settings import Settings
from ..model.results import Case, Examination
from ..run.runner import ScenarioRunner
from ..run.suite import examine
from ..scenarios.library import LIBRARY
from ..scenarios.model import Scenario
from .verdicts import insist_on, settings_for


def suite(*adapter: str | PathLike[str], step_timeout: float = STEP_TIMEOUT) -> Callable[..., None]:
    """Make a test with one item for each scenario: `test_conformance = suite("node", "adapter.js")`.

    The project's settings and baseline apply. A scenario that this machine cannot play fails, unless they allow a
    partial verdict. One that does not apply to the writer is skipped.
    """
    config = AdapterConfig(command=tuple(fspath(word) for word in adapter) or None, step_timeout=step_timeout)

    @cache
    def greeting() -> tuple[ScenarioRunner | None, Examination]:
        """Kept even when it fails, so that a mute adapter is waited for once."""
        runners: list[ScenarioRunner] = []
        examination = examine(config, lambda runner, _: runners.append(runner))
        return next(iter(runners), None), examination

    @pytest.mark.parametrize("scenario", LIBRARY)
    def test_conformance(scenario: str, pytestconfig: pytest.Config) -> None:
        __tracebackhide__ = True
        settings = settings_for("run", pytestconfig.rootpath)
        if scenario not in settings.selection.pick_scenarios(LIBRARY):
            pytest.skip("the project's settings do not select it")
        settings = structs.replace(settings, selection=structs.replace(settings.selection, scenarios=(scenario,)))
        runner, examination = greeting()
        if runner:
            case = _play(runner, LIBRARY[scenario], settings)
            examination = structs.replace(examination, cases=[case])
        insist_on(grade(examination, settings, known_keys=LIBRARY))
        if reason := examination.cases[0].skipped:
            pytest.skip(reason)

    return test_conformance


def _play(runner: ScenarioRunner, scenario: Scenario, settings: Settings) -> Case:
    __tracebackhide__ = True
    if not runner.applies(scenario):
        pytest.skip(f"the adapter does not declare {', '.join(scenario.profiles)}")
    if (obstacle := runner.obstacle(scenario)) and not settings.allow_partial:
        pytest.fail(f"Not judged: {obstacle}. Set `allow-partial = true` to skip such scenarios.", pytrace=False)
    case = runner.judge(scenario)
    if not (case.problem or case.exercised & settings.rules("run")):
        pytest.skip(case.skipped or "it exercised none of the selected rules")
    return case
