"""What follows from a rule's declaration: its commands, its level, and the ids that it had before."""

import json

from corteza_conformance.evidence.records import TYPES
from corteza_conformance.gate.baseline import read_baseline
from corteza_conformance.gate.selection import Selection, required_by
from corteza_conformance.rules.catalogue import CATALOGUE
from corteza_conformance.rules.judgement import Judgement
from corteza_conformance.rules.privacy import PRIVACY_LOOSE_MODE
from corteza_conformance.rules.tail import TAIL_TORN
from corteza_ref.format.events import EVENTS


def test_the_table_of_event_types_has_a_row_for_each_schema():
    assert EVENTS.keys() == TYPES.keys()
    assert {name for rule in CATALOGUE.values() for name in rule.exercised_by} <= {"*", *EVENTS}


def test_trouble_that_the_runner_caused_is_no_finding_and_no_pass():
    for provoked, levels in [(None, ["warning"]), (set(), ["error"]), ({"planted"}, ["error"]), ({"death"}, [])]:
        judgement = Judgement(provoked)
        judgement.require(TAIL_TORN, False, "Torn.")
        assert ([finding.level for finding in judgement.findings], bool(judgement.exercised)) == (levels, bool(levels))


def test_a_loose_mode_is_an_error_only_where_the_writer_was_watched():
    for provoked, level in [(None, "warning"), (set(), "error")]:
        judgement = Judgement(provoked)
        judgement.fail(PRIVACY_LOOSE_MODE, "Open.")
        assert judgement.findings[0].level == level
    assert "privacy.loose-mode" in required_by(["privacy"], "run")
    assert "usage.counts-lost-record" not in required_by(["usage"], "check")


def test_a_former_id_still_selects_its_rule():
    assert [rule.id for rule in Selection(rules=("tail.line-ended",)).pick_rules("run")] == ["tail.glued"]
    assert "payload.hash" in {rule.id for rule in Selection(areas=("quota",)).pick_rules("run")}
    assert required_by(["privacy.on-creation"], "sweep") == {"privacy.loose-mode"}


def test_a_baseline_with_both_ids_of_a_merged_rule_has_one_entry(tmp_path):
    rules = ("tail.glued", "tail.line-ended", "usage.written-only")
    entries = [{"rule": rule, "scenario": "tail.cut-before-newline", "reason": "Known."} for rule in rules]
    (path := tmp_path / "baseline.json").write_text(json.dumps({"version": 1, "expected_failures": entries}))
    assert [entry.rule for entry in read_baseline(str(path)).entries] == ["tail.glued", "usage.counts-lost-record"]
