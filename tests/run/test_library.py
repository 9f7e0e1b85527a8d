from pathlib import Path

import msgspec
import pytest

from corteza_conformance.evidence.schemas import load_schema, violation
from corteza_conformance.rules.rule import PROFILES
from corteza_conformance.scenarios.library import LIBRARY
from corteza_conformance.scenarios.model import Scenario, Send, Together
from corteza_conformance.scenarios.placeholders import MEASURED, Values

CORE = [scenario for scenario in LIBRARY.values() if set(scenario.profiles) <= {"tools"}]


def test_scenarios_are_plain_data():
    for scenario in LIBRARY.values():
        encoded = msgspec.json.encode(scenario)
        assert msgspec.json.encode(msgspec.json.decode(encoded, type=Scenario)) == encoded
        assert set(scenario.profiles) <= set(PROFILES)


@pytest.mark.parametrize("scenario", CORE, ids=lambda scenario: scenario.id)
def test_the_runner_keeps_to_the_published_protocol(scenario):
    schemas = {
        name: f"adapter/{profile}.json#/$defs/{name}"
        for profile in ("core", *scenario.profiles)
        for name in load_schema(f"adapter/{profile}.json")["$defs"]
    }
    values = Values(Path("/audit"), dict.fromkeys(MEASURED, 100))
    lanes = [lane for step in scenario.steps for lane in (step.lanes if isinstance(step, Together) else [[step]])]
    for step in (step for lane in lanes for step in lane if isinstance(step, Send)):
        assert violation(schemas[step.command["cmd"]], values.fill(step.command)) is None
        for effect in step.effects:
            assert violation(schemas[f"{effect.name}.outcome"], values.fill(effect.outcome)) is None
