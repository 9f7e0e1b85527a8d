"""The whole suite as items of a host's own pytest run."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from os import PathLike, fspath

import pytest
from msgspec import structs

from ..gate.grading import grade
from ..gate.settings import Settings
from ..model.results import Case, Examination
from ..scenarios.library import LIBRARY
from ..scenarios.model import Scenario
from ..scenarios.referee import Referee
from ..scenarios.rig import STEP_TIMEOUT, Rig
from ..scenarios.suite import examine
from .verdicts import insist_on, settings_for


def suite(*adapter: str | PathLike[str], step_timeout: float = STEP_TIMEOUT) -> Callable[..., None]:
    """Make a test with one item for each scenario: `test_conformance = suite("node", "adapter.js")`.

    The project's settings and baseline apply. A scenario that this machine cannot play fails, unless they allow a
    partial verdict. One that does not apply to the writer is skipped.
    """
    rig = Rig(command=tuple(fspath(word) for word in adapter) or None, step_timeout=step_timeout)

    @cache
    def greeting() -> tuple[Referee | None, Examination]:
        """Kept even when it fails, so that a mute adapter is waited for once."""
        referees: list[Referee] = []
        examination = examine(rig, lambda referee, _: referees.append(referee))
        return next(iter(referees), None), examination

    @pytest.mark.parametrize("scenario", LIBRARY)
    def test_conformance(scenario: str, pytestconfig: pytest.Config) -> None:
        __tracebackhide__ = True
        settings = settings_for("run", pytestconfig.rootpath)
        if scenario not in settings.selection.pick_scenarios(LIBRARY):
            pytest.skip("the project's settings do not select it")
        settings = structs.replace(settings, selection=structs.replace(settings.selection, scenarios=(scenario,)))
        referee, examination = greeting()
        if referee:
            case = _play(referee, LIBRARY[scenario], settings)
            examination = structs.replace(examination, cases=[case])
        insist_on(grade(examination, settings, known_keys=LIBRARY))
        if reason := examination.cases[0].skipped:
            pytest.skip(reason)

    return test_conformance


def _play(referee: Referee, scenario: Scenario, settings: Settings) -> Case:
    __tracebackhide__ = True
    if not referee.applies(scenario):
        pytest.skip(f"the adapter does not declare {', '.join(scenario.profiles)}")
    if (obstacle := referee.obstacle(scenario)) and not settings.allow_partial:
        pytest.fail(f"Not judged: {obstacle}. Set `allow-partial = true` to skip such scenarios.", pytrace=False)
    case = referee.judge(scenario)
    if not (case.problem or case.exercised & settings.rules("run")):
        pytest.skip(case.skipped or "it exercised none of the selected rules")
    return case
