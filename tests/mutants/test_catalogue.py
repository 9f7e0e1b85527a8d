"""No rule is beyond failing, and every declaration names things that exist."""

import pytest

from corteza_conformance.engine.kinds import ABOUT
from corteza_conformance.mutants.patching import Swept
from corteza_conformance.mutants.registry import CONFORMING, MUTANTS, VARIANTS
from corteza_conformance.rules.catalogue import CATALOGUE
from corteza_conformance.scenarios.library import LIBRARY
from tests.check.test_breaches import BREACHES
from tests.provider.test_rules import SHOWN_TO_FAIL


def test_every_error_rule_is_shown_to_fail():
    shown = {
        *BREACHES,
        *SHOWN_TO_FAIL,
        *(rule for mutant in MUTANTS.values() for rule in (mutant.rule, mutant.sweep_rule)),
    }
    assert not [name for name, rule in CATALOGUE.items() if rule.level == "error" and name not in shown]


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_every_error_rule_of_a_live_writer_fails_under_each_command_that_judges_it(command):
    shown = {
        mutant.sweep_rule if command == "sweep" else mutant.scenario and mutant.rule for mutant in MUTANTS.values()
    }
    if command == "sweep":
        shown.add("reservation.leftovers-untouched")  # a sweep's directory starts empty
        shown.add("host.descriptors")  # a sweep does not count them
    judged = (rule for rule in CATALOGUE.values() if command in rule.commands and "check" not in rule.commands)
    assert not [
        rule.id for rule in judged if rule.level == "error" and rule.id not in {*shown, *BREACHES, *SHOWN_TO_FAIL}
    ]


def test_each_mutant_is_aimed_at_something_that_can_catch_it():
    for mutant in MUTANTS.values():
        if mutant.scenario:
            assert mutant.scenario in LIBRARY, mutant.name
            assert "run" in CATALOGUE[mutant.rule].commands, mutant.name
        if isinstance(mutant.sweep, Swept):
            assert mutant.sweep.kind in ABOUT, mutant.name
            assert "sweep" in CATALOGUE[mutant.sweep_rule].commands, mutant.name
        else:
            assert mutant.scenario, mutant.name
            assert mutant.sweep.why, mutant.name


def test_each_writer_has_its_own_name_and_a_description():
    assert len(VARIANTS) == len(MUTANTS) + len(CONFORMING)
    assert not [name for name, variant in VARIANTS.items() if not variant.about.endswith(".")]
