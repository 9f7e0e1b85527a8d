from pathlib import Path

import msgspec
import pytest

from corteza_conformance.evidence.schemas import load_schema, violation
from corteza_conformance.rules.catalogue import CATALOGUE
from corteza_conformance.rules.rule import PROFILES
from corteza_conformance.scenarios.library import LIBRARY
from corteza_conformance.scenarios.model import MEASURED, Scenario, Send, Together, Values


def commands_of(scenario):
    lanes = [lane for step in scenario.steps for lane in (step.lanes if isinstance(step, Together) else [[step]])]
    return [step for lane in lanes for step in lane if isinstance(step, Send)]


def schema_of(name, profiles):
    """A profile's own definition comes first, since it may extend one of `core`."""
    files = (f"adapter/{profile}.json" for profile in (*profiles, "core"))
    return next(f"{file}#/$defs/{name}" for file in files if name in load_schema(file)["$defs"])


def test_scenarios_are_plain_data():
    for scenario in LIBRARY.values():
        encoded = msgspec.json.encode(scenario)
        assert msgspec.json.encode(msgspec.json.decode(encoded, type=Scenario)) == encoded
        assert set(scenario.profiles) <= set(PROFILES)


@pytest.mark.parametrize("scenario", LIBRARY.values(), ids=LIBRARY)
def test_the_runner_keeps_to_the_published_protocol(scenario):
    values = Values(Path("/audit"), dict.fromkeys(MEASURED, 100))
    for step in commands_of(scenario):
        assert violation(schema_of(step.command["cmd"], scenario.profiles), values.fill(step.command)) is None
        for effect in step.effects:
            outcome = values.fill(effect.outcome)
            assert violation(schema_of(f"{effect.name}.outcome", scenario.profiles), outcome) is None


def test_stated_answers_cite_rules_of_their_scenario():
    for scenario in LIBRARY.values():
        for expectation in (each for step in commands_of(scenario) for each in step.expect):
            assert CATALOGUE[expectation.rule].profile in scenario.profiles
