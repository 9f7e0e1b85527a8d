"""Requirements and rules account for each other, on the page that users read."""

import re
from collections import Counter

from corteza_conformance.rules.catalogue import CATALOGUE
from tests.specification.pages import PAGES, REQUIREMENTS, ROOT

LIMITS = re.findall(r"^\| ([A-Z]+-[0-9]+) \| (.*) \|$", PAGES["judging.md"], re.MULTILINE)
RULES = {name: [rule for rule in CATALOGUE.values() if name in rule.requirements.split()] for name in REQUIREMENTS}
REASONS = {name: note for name, note in LIMITS if note.startswith(("Not observable: ", "Reference only: `"))}


def test_ids_are_unique_and_every_mention_names_one():
    assert [name for name, uses in Counter(REQUIREMENTS).items() if uses > 1] == []
    topics = "|".join({name.partition("-")[0] for name in REQUIREMENTS})
    assert set(re.findall(rf"\b(?:{topics})-[0-9]+", "\n".join(PAGES.values()))) == set(REQUIREMENTS)


def test_every_requirement_that_a_rule_names_exists():
    assert {name for rule in CATALOGUE.values() for name in rule.requirements.split()} <= set(REQUIREMENTS)


def test_a_requirement_can_fail_a_writer_or_says_why_not():
    unenforced = {name for name, rules in RULES.items() if not any(rule.level == "error" for rule in rules)}
    assert unenforced == REASONS.keys()


def test_the_tests_that_stand_in_for_rules_exist():
    for reason in REASONS.values():
        for test in re.findall(r"`([^`]+)`", reason) if reason.startswith("Reference only") else ():
            path, name = test.split("::")
            assert f"\ndef {name}(" in (ROOT / "tests" / path).read_text("utf-8"), test


def test_no_writer_is_failed_for_what_the_specification_does_not_say():
    assert [rule.id for rule in CATALOGUE.values() if rule.level == "error" and not rule.requirements] == []
