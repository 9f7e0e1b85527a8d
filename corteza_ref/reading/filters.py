"""Choosing records by type, status, turn, job, role and time."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING

from ..format.lines import Record
from ..format.spill import as_blob, scratch_database
from ..providers.values import text_at

if TYPE_CHECKING:
    import sqlite3

UNRESOLVED = "unresolved"  # The status of work that has no ending, which no record can state.


def turn_of(record: Record) -> str | None:
    """The turn that a record belongs to: most name it, and deliveries and captures cite it."""
    return text_at(record, "turn_id") or text_at(record, "turn", "turn_id")


def status_of(record: Record) -> str | None:
    """How a turn, request, call, delivery or other piece of work ended. A tool that ran and failed is `error`."""
    if record["type"] != "tool_event":
        return text_at(record, "termination", "status") or text_at(record, "status")
    return "error" if record.get("outcome") == "ran" and record.get("success") is False else text_at(record, "outcome")


class Period:
    """From `since` up to, not including, `until`. A bound without a zone is in `zone`, as days are."""

    def __init__(self, since: datetime | None = None, until: datetime | None = None, zone: tzinfo = UTC) -> None:
        self.since, self.until = (end and (end if end.tzinfo else end.replace(tzinfo=zone)) for end in (since, until))
        self.zone = zone
        self.is_bounded = bool(since or until)

    def contains(self, ts: str | None) -> bool:
        moment = _moment(ts)
        return bool(moment and (not self.since or moment >= self.since) and (not self.until or moment < self.until))

    def overlaps(self, first: str | None, last: str | None) -> bool:
        """An end that cannot be read may lie anywhere."""
        start, end = _moment(first), _moment(last)
        return not (self.since and end and end < self.since) and not (self.until and start and start >= self.until)

    def day(self, ts: str | None) -> str:
        """Empty for a time that cannot be read."""
        try:
            return moment.astimezone(self.zone).date().isoformat() if (moment := _moment(ts)) else ""
        except OverflowError:
            return ""


def _moment(ts: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat((ts or "").replace(":59:60", ":59:59"))  # Python has no leap second.
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@dataclass
class RecordFilter:
    """A record must meet every kind of condition that is given. Show it the records in their order."""

    types: Collection[str] = ()
    statuses: Collection[str] = ()
    turns: Collection[str] = ()
    jobs: Collection[str] = ()
    roles: Collection[str] = ()
    period: Period = field(default_factory=Period)

    def __bool__(self) -> bool:
        return bool(self.types or self.statuses or self.turns or self.jobs or self.roles or self.period.is_bounded)

    def matches(self, record: Record) -> bool:
        """Whether it meets every condition but the status."""
        return (
            (not (self.jobs or self.roles) or self._has_job_and_role(record))
            and (not self.types or record["type"] in self.types)
            and (not self.turns or turn_of(record) in self.turns)
            and (not self.period.is_bounded or self.period.contains(text_at(record, "ts")))
        )

    def has_status(self, record: Record) -> bool:
        return not self.statuses or status_of(record) in self.statuses

    def close(self) -> None:
        if self.jobs or self.roles:
            self._chosen_turns.close()

    @cached_property
    def _chosen_turns(self) -> "sqlite3.Connection":
        return scratch_database("CREATE TABLE turns (id PRIMARY KEY) WITHOUT ROWID")

    def _has_job_and_role(self, record: Record) -> bool:
        # Most records name no role and some no job, so they go with their turn's start.
        turn = as_blob(turn_of(record) or "")
        job, role = (text_at(record, key) or text_at(record, "origin", key) for key in ("job_id", "role"))
        if (not self.jobs or job in self.jobs) and (not self.roles or role in self.roles):
            if turn and record["type"] == "turn_start":
                self._chosen_turns.execute("INSERT OR IGNORE INTO turns VALUES (?)", (turn,))
            return True
        return bool(turn and self._chosen_turns.execute("SELECT 1 FROM turns WHERE id = ?", (turn,)).fetchone())
