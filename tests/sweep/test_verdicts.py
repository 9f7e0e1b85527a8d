"""Broken writers are caught, on the rule meant for them, and correct ones are never accused."""

import pytest

from corteza_conformance.mutants.registry import host_command
from corteza_conformance.rules.catalogue import CATALOGUE
from tests.sweep.hosts import broken, examine, passed, reference, report_on, toy

pytestmark = pytest.mark.usefixtures("seccomp")

# The quirks, a fault that shows them, and the rule that they break.
DEFECTS = [
    ("no-reservation", "clean", None, "reservation.before-stream"),
    ("takes-over", "name-taken", None, "reservation.exclusive"),
    ("adopts", "stream-taken", None, "reservation.leftovers-untouched"),
    ("adopts", "store-taken", None, "reservation.leftovers-untouched"),
    ("releases-early", "clean", None, "reservation.kept-until-written"),
    ("keeps-reservation", "clean", None, "reservation.removed"),
    ("releases-at-exit", "clean", None, "reservation.removed"),
    ("tidies-up", "crash", "stream:open:1", "reservation.leftovers-untouched"),
    ("truncates", "tear-once", "stream:write:3", "tail.append-only"),
    ("overwrites", "error-once", "stream:write:3", "tail.append-only"),
    ("glues", "tear-once", "stream:write:3", "tail.glued"),
    ("glues", "tear-newline-once", "stream:write:3", "tail.glued"),
    ("trusts-short-writes", "short-write", "stream:write:3", "tail.glued"),
    ("gives-up", "error-once", "stream:write:3", "gap.recovery"),
    ("gives-up", "error-once", "reservation:mkdir:1", "gap.recovery"),
    ("late-gap", "error-once", "stream:write:3", "gap.comes-first"),
    ("late-gap reopens", "error-once", "stream:open:3", "gap.comes-first"),
    ("no-gaps", "error-once", "stream:write:turn_start:1", "gap.exact-count"),
    ("forgets-count", "error-twice", "stream:write:3", "gap.exact-count"),
    ("counts-failed-gap", "error-twice", "stream:write:3", "gap.exact-count"),
    ("counts-failed-gap second-writer", "error-twice", "stream:write:8", "gap.exact-count"),
    ("ignores-lost-request", "error-twice", "stream:write:2", "usage.lost-request"),
    ("ignores-lost-request reopens", "error-twice", "stream:open:2", "usage.lost-request"),
    ("no-staging", "crash", None, "payload.hash"),
    ("commits-short", "short-write", "store:write:1", "payload.hash"),
    ("claims-stored", "error-once", "store:rename:1", "quota.capture-failure"),
    ("blames-quota", "error-once", "store:write:1", "quota.capture-failure"),
    ("store-gives-up", "error-once", "store:open:1", "quota.store-recovery"),
    ("silent", "error-once", "stream:write:12", "notice.write-failure"),
    ("silent", "error-once", "store:write:1", "notice.write-failure"),
    ("one-notice-flag small-quota", "error-once", "stream:write:9", "notice.write-failure"),
    ("chatty", "error-twice", "stream:write:1", "notice.write-failure-once"),
    ("notices-each-outage", "two-outages", "stream:write:1", "notice.write-failure-once"),
    ("silent small-quota", "clean", None, "notice.quota"),
    ("chatty small-quota", "clean", None, "notice.quota-once"),
    ("false-alarm", "clean", None, "notice.without-cause"),
    ("loose-modes", "clean", None, "privacy.loose-mode"),
    ("late-chmod", "clean", None, "privacy.loose-mode"),
    ("raises", "error-once", "stream:write:3", "host.exit-status"),
    ("cleanup-escapes", "error-once", "reservation:rmdir:1", "host.exit-status"),
    ("knows-few-errnos", "errno-emfile", "stream:open:1", "host.exit-status"),
    ("notice-escapes", "stderr-full", "stream:write:3", "host.exit-status"),
    ("notice-escapes prints-to-stderr", "stderr-once", "stream:write:3", "host.exit-status"),
    ("leaks-on-failure", "disk-full", "stream:write:3", "host.descriptors"),
    ("notice-on-stdout", "error-once", "stream:write:3", "host.output"),
]

UNUSUAL = ["retries threads", "reopens pieces syncs", "buffers", "writes-again second-writer", "small-quota pieces"]


@pytest.mark.parametrize(("quirks", "kind", "point", "rule"), DEFECTS)
def test_a_defect_is_caught(quirks, kind, point, rule):
    assert rule in broken(report_on(toy(*quirks.split()), kind, point=point))


@pytest.mark.parametrize("quirks", UNUSUAL)
def test_an_unusual_writer_passes_a_sample(quirks):
    report = report_on(toy(*quirks.split()), max_runs=60)
    assert broken(report) == set()
    assert {"gap.exact-count", "tail.glued", "notice.write-failure"} <= passed(report)


def test_a_sweep_exercises_every_live_rule():
    report = report_on(toy("small-quota"), "clean", "error-once", "tear-once", "*-taken")
    assert broken(report) == set()
    live = {rule.id for rule in CATALOGUE.values() if rule.needs in ("process", "program")}
    assert live <= passed(report)


@pytest.mark.parametrize("point", ["reservation:mkdir:1", "stream:open:1"])
def test_a_failed_claim_of_the_name_may_fail_captures_too(point):
    assert broken(report_on(toy("claims-name-to-store", "small-quota"), "error-*", point=point)) == set()


def test_rules_whose_fault_was_not_tried_do_not_pass():
    unproven = {"tail.glued", "gap.exact-count", "gap.recovery", "notice.write-failure", "reservation.exclusive"}
    assert not unproven & passed(report_on(toy(), "crash"))


def test_the_reference_passes_a_sample():
    assert broken(report_on(reference("tools", "quota", "child"), max_runs=24)) == set()


def test_a_forked_child_gives_no_notice_for_closing_its_parents_stream():
    assert broken(report_on(host_command(), "errno-mix-1", point="stream:close:1")) == set()


def test_a_failed_close_of_a_payload_accuses_no_correct_writer():
    assert broken(report_on(toy(), "errno-*", point="store:close:1")) == set()


def test_expiry_may_fail_visibly():
    assert broken(report_on(reference("expiry"), "error-once", point="store:mkdir:3")) == set()


def test_a_program_that_dies_of_its_own_print_or_its_own_reading_is_not_accused():
    assert broken(report_on(toy("prints-to-stderr", "retries"), "stderr-*", point="stream:write:3")) == set()
    assert broken(report_on(toy("prints-to-stderr"), "stderr-*", point="stream:write:3")) == set()
    assert broken(report_on(toy("reads-back"), "errno-eio", point="stream:read:1")) == set()


def test_retries_without_end_are_a_hang_long_before_the_timeout():
    [finding] = report_on(toy("retries-for-ever"), "error-lasting", point="stream:write:3", timeout=3600).findings
    assert (finding.rule, "retrying" in finding.message) == ("host.finishes", True)


@pytest.mark.full
def test_a_stall_is_a_warning():
    report = report_on(toy("stalls"), "error-once", point="stream:write:3")
    assert (report.verdict, broken(report)) == ("pass", {"host.not-held-up"})


def test_a_program_that_falls_over_is_not_also_blamed_for_what_it_then_left_unwritten():
    assert broken(report_on(toy("raises"), "error-once", point="stream:write:1")) == {"host.exit-status"}


@pytest.mark.full
def test_a_hang_is_a_finding_and_stops_the_sweep():
    report = report_on(toy("hangs"), timeout=3)
    assert broken(report) == {"host.finishes"}
    assert "The sweep stopped at the first hang." in report.notes


@pytest.mark.full
@pytest.mark.parametrize("quirks", ["", *UNUSUAL])
def test_an_unusual_writer_passes_every_fault(quirks):
    assert broken(report_on(toy(*quirks.split()), exhaustive=True, jobs=2)) == set()


@pytest.mark.full
@pytest.mark.parametrize("options", ["tools quota child", "threads expiry"])
def test_the_reference_passes_every_fault(options):
    assert broken(report_on(reference(*options.split()), exhaustive=True, jobs=2)) == set()


@pytest.mark.full
@pytest.mark.parametrize(("quirks", "rule"), sorted({(quirks, rule) for quirks, _, _, rule in DEFECTS}))
def test_a_default_sweep_finds_the_defect_unaided(quirks, rule):
    assert rule in broken(report_on(toy(*quirks.split()), jobs=2))


def test_expiry_may_fail_visibly_when_it_cannot_look_at_its_last_payload():
    host = reference("expiry")
    points = examine(host, "clean").sweep.points
    looks = sum(point.startswith("store:stat:") for point in points)
    for occurrence in range(looks - 2, looks + 1):
        assert broken(report_on(host, "errno-eacces", point=f"store:stat:{occurrence}")) == set()
