"""The whole suite as items of a host's own pytest run."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from os import PathLike, fspath

import pytest
from msgspec import structs

from ..gate.grading import grade
from ..results import Examination
from ..testing.verdicts import insist_on, settings_for
from .library import LIBRARY
from .referee import Referee
from .rig import STEP_TIMEOUT, Rig


def suite(*adapter: str | PathLike[str], step_timeout: float = STEP_TIMEOUT) -> Callable[..., None]:
    """Make a test with one item for each scenario: `test_conformance = suite("node", "adapter.js")`.

    The project's settings and baseline apply. A scenario that could not be exercised is skipped, with the reason.
    """
    rig = Rig(command=tuple(fspath(word) for word in adapter) or None, step_timeout=step_timeout)

    @cache
    def referee() -> Referee:
        return Referee(rig)

    @pytest.mark.parametrize("scenario", LIBRARY)
    def test_conformance(scenario: str, pytestconfig: pytest.Config) -> None:
        __tracebackhide__ = True
        settings = settings_for("run", pytestconfig.rootpath)
        if scenario not in settings.selection.pick_scenarios(LIBRARY):
            pytest.skip("the project's settings do not select it")
        if not referee().applies(LIBRARY[scenario]):
            pytest.skip(f"the adapter does not declare {', '.join(LIBRARY[scenario].profiles)}")
        case = referee().judge(LIBRARY[scenario])
        if case.problem or case.exercised & settings.rules("run"):
            hello = referee().hello
            examination = Examination(
                command="run", subject=hello.name, cases=[case], tier=referee().tier, profiles=hello.profiles
            )
            selection = structs.replace(settings.selection, scenarios=(scenario,))
            insist_on(grade(examination, structs.replace(settings, selection=selection), known_keys=LIBRARY))
        if case.skipped or not case.exercised & settings.rules("run"):
            pytest.skip(case.skipped or "it exercised none of the selected rules")

    return test_conformance
