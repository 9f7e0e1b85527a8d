"""What a stream's own lines show of its losses."""

from __future__ import annotations

from ...evidence import records
from ...evidence.script import Ending
from ...model.results import Mark
from ...wording import count
from ..consequences import AFTER_DAMAGE
from ..rule import ANY_RECORD, Rule, on_record
from ..scan import Hole, StreamScan

GAP_AFTER_TORN_LINE = Rule(
    "gap.after-torn-line",
    statement="What follows a fragment is a `gap` or the fragment's own record written again, or the start of either.",
    hint="Compare the count that write() returns with the line's length. Count a short write as a lost record, and "
    "write an LF and a `gap` before the next record.",
    requirements="TAIL-3 TAIL-4 GAP-3",
    source="reading",
    leads_to=AFTER_DAMAGE,
    case_of="gap.exact-count gap.comes-first",
)
GAP_COVERS_MISSING = Rule(
    "gap.covers-missing",
    statement="Gaps count at least as many records as the surviving records prove to be missing.",
    hint="Add one to the pending count for every record that is not written, and clear the count only when its gap is "
    "written.",
    requirements="GAP-2",
    source="reading",
    exercised_by=("gap",),
)
GAP_RECORDED = Rule(
    "gap.recorded",
    statement="No records were lost. A `gap` is the writer's own admission that some were.",
    hint="Storage failed between `first_failure` and `last_failure`. Totals lack whatever the lost records held.",
    requirements="GAP-5",
    level_at_rest="warning",
    exercised_by=ANY_RECORD,
    explained_by=("fault",),
    leads_to="*.unresolved tail.fragment link.dangling payload.missing",
)


@on_record[records.Gap]
def _on_gap(stream: StreamScan, record: records.Gap, line: int) -> None:
    lost = record.lost_records
    label = f"{count(lost, 'record was', 'records were')} lost"
    stream.totals.lost_records += lost
    stream.fail(GAP_RECORDED, line, f"{label}.")
    stream.holes.add(Hole(line, "counted", lost))
    stream.draw(Mark("gap", label, line, record.first_failure or record.ts, record.last_failure or None))
    # The record before a gap may have landed although its write was reported as failed.
    before = (stream.record_before(line) or (None,))[0]
    if isinstance(before, records.RequestStart | Ending) and (turn := stream.turns.get(before.turn_id)):
        turn.doubtful.add((before.attempt_id, "start" if type(before) is records.RequestStart else "ending"))


def fail_unless_lost(stream: StreamScan, rule: Rule, line: int, clause: str, *, kind: str, after: int) -> None:
    """A record that must have stood between two lines is not there. Fail a rule unless a hole excuses it."""
    if stream.holes.excuse(after, kind):
        return
    holes = stream.holes.since(after, kind)
    if gaps := [hole for hole in holes if hole.cause == "counted"]:
        reason = f"the gap on line {gaps[-1].line} counts too few records to explain it"
        stream.fail(GAP_COVERS_MISSING, line, f"{clause}, and {reason}.")
    elif fragments := [hole for hole in holes if hole.cause == "retried"]:
        stream.fail(GAP_AFTER_TORN_LINE, line, f"{clause}, and no gap follows torn line {fragments[-1].line}.")
    else:
        stream.fail(rule, line, f"{clause}.")
