"""The profiles beyond `core` and `tools`. That each rule can fail is shown by the mutants."""

import re
from pathlib import Path

import pytest

from corteza_conformance.drivers.adapter_process import AdapterConfig
from corteza_conformance.evidence.schemas import load_schema
from corteza_conformance.rules.catalogue import CATALOGUE
from corteza_conformance.rules.rule import PROFILES
from corteza_conformance.run.runner import ScenarioRunner
from corteza_conformance.scenarios.library import LIBRARY

MANUAL = Path(__file__).parents[2] / "docs" / "adapter-profiles.md"
every_profile = pytest.mark.parametrize("profile", [name for name in PROFILES if name not in ("core", "tools")])


@pytest.mark.full
@pytest.mark.usefixtures("seccomp")
@every_profile
def test_a_profile_alone_beside_core_exercises_all_its_rules(profile):
    runner = ScenarioRunner(AdapterConfig())
    cases = [runner.judge(scenario) for scenario in LIBRARY.values() if scenario.profiles == (profile,)]

    assert [(case.name, case.findings, case.problem) for case in cases if case.findings or case.problem] == []
    rules = {rule.id for rule in CATALOGUE.values() if rule.profile == profile and "run" in rule.commands}
    assert rules
    assert rules - set().union(*(case.exercised for case in cases)) == set()


@every_profile
def test_the_manual_names_every_command_and_field(profile):
    named = set(re.findall(r"`(\w+)\??`", MANUAL.read_text()))
    for name, definition in load_schema(f"adapter/{profile}.json")["$defs"].items():
        assert {name.partition(".")[0], *definition.get("properties", ())} - {"cmd"} <= named
