"""Requirements and rules account for each other, on the page that users read."""

import re
from collections import Counter

from corteza_conformance.rules.catalogue import CATALOGUE
from tests.specification.pages import PAGES, REQUIREMENTS, ROOT

ROWS = re.findall(r"^\| ([A-Z]+-[0-9]+) \|(.*)\|(.*)\|$", PAGES["judging.md"], re.MULTILINE)
RULES = {requirement: re.findall(r"`([^`]+)`", rules) for requirement, rules, _ in ROWS}
REASONS = {requirement: note.strip() for requirement, _, note in ROWS if not RULES[requirement]}
NAMED = {rule for rules in RULES.values() for rule in rules}


def test_ids_are_unique_and_every_mention_names_one():
    assert [name for name, uses in Counter(REQUIREMENTS).items() if uses > 1] == []
    topics = "|".join({name.partition("-")[0] for name in REQUIREMENTS})
    assert set(re.findall(rf"\b(?:{topics})-[0-9]+", "\n".join(PAGES.values()))) == set(REQUIREMENTS)


def test_each_requirement_has_one_row():
    assert REQUIREMENTS
    assert sorted(requirement for requirement, *_ in ROWS) == sorted(REQUIREMENTS)


def test_every_named_rule_exists():
    assert NAMED - CATALOGUE.keys() == set()


def test_a_requirement_with_rules_can_fail_a_writer():
    levels = {requirement: {CATALOGUE[rule].level for rule in rules} for requirement, rules in RULES.items() if rules}
    assert [requirement for requirement, found in levels.items() if "error" not in found] == []


def test_a_requirement_without_rules_says_why():
    stated = re.compile(r"Not observable: \w|Reference only: `")
    assert [requirement for requirement, reason in REASONS.items() if not stated.match(reason)] == []


def test_the_tests_that_stand_in_for_rules_exist():
    for reason in REASONS.values():
        for test in re.findall(r"`([^`]+)`", reason) if reason.startswith("Reference only") else ():
            path, name = test.split("::")
            assert f"\ndef {name}(" in (ROOT / "tests" / path).read_text("utf-8"), test


def test_no_writer_is_failed_for_what_the_specification_does_not_say():
    assert {rule.id for rule in CATALOGUE.values() if rule.level == "error"} - NAMED == set()
