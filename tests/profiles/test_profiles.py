"""The profiles beyond `core` and `tools`. That each rule can fail is shown by the mutants."""

import re
from pathlib import Path

import pytest

from corteza_conformance.evidence.schemas import load_schema, violation
from corteza_conformance.rules.catalogue import CATALOGUE
from corteza_conformance.rules.rule import PROFILES
from corteza_conformance.scenarios.library import LIBRARY
from corteza_conformance.scenarios.model import Send, Together
from corteza_conformance.scenarios.placeholders import Values
from corteza_conformance.scenarios.referee import Referee
from corteza_conformance.scenarios.rig import Rig

MANUAL = Path(__file__).parents[2] / "docs" / "adapter-profiles.md"
every_profile = pytest.mark.parametrize("profile", [name for name in PROFILES if name not in ("core", "tools")])


def commands_of(scenario):
    lanes = [lane for step in scenario.steps for lane in (step.lanes if isinstance(step, Together) else [[step]])]
    return [step for lane in lanes for step in lane if isinstance(step, Send)]


def schema_of(name, profiles):
    """A profile's own definition comes first, since it may extend one of `core`."""
    files = (f"adapter/{profile}.json" for profile in (*profiles, "core"))
    return next(f"{file}#/$defs/{name}" for file in files if name in load_schema(file)["$defs"])


@pytest.mark.full
@pytest.mark.usefixtures("seccomp")
@every_profile
def test_a_profile_alone_beside_core_exercises_all_its_rules(profile):
    referee = Referee(Rig())
    cases = [referee.judge(scenario) for scenario in LIBRARY.values() if scenario.profiles == (profile,)]

    assert [(case.name, case.findings, case.problem) for case in cases if case.findings or case.problem] == []
    rules = {rule.id for rule in CATALOGUE.values() if rule.profile == profile and "run" in rule.commands}
    assert rules - set().union(*(case.exercised for case in cases)) == set()


@every_profile
def test_the_runner_keeps_to_the_published_commands(profile, tmp_path):
    scenarios = [scenario for scenario in LIBRARY.values() if profile in scenario.profiles]
    assert scenarios
    for scenario in scenarios:
        values = Values(tmp_path, {})
        for step in commands_of(scenario):
            assert violation(schema_of(step.command["cmd"], scenario.profiles), values.fill(step.command)) is None
            for effect in step.effects:
                assert violation(schema_of(f"{effect.name}.outcome", scenario.profiles), effect.outcome) is None


@every_profile
def test_the_manual_names_every_command_and_field(profile):
    named = set(re.findall(r"`(\w+)\??`", MANUAL.read_text()))
    for name, definition in load_schema(f"adapter/{profile}.json")["$defs"].items():
        assert {name.partition(".")[0], *definition.get("properties", ())} - {"cmd"} <= named


def test_stated_answers_cite_rules_of_their_scenario():
    for scenario in LIBRARY.values():
        for expectation in (each for step in commands_of(scenario) for each in step.expect):
            assert CATALOGUE[expectation.rule].profile in scenario.profiles
