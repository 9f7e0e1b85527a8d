"""Choosing records by type, turn, job, role and time."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ..format.lines import Record
from ..providers.values import text_at
from .spill import SpillingMap


def turn_of(record: Record) -> str | None:
    """The turn that a record belongs to: most name it, and deliveries and captures cite it."""
    return text_at(record, "turn_id") or text_at(record, "turn", "turn_id")


def parse_time(text: str) -> datetime:
    """Read an ISO 8601 date or time, which is UTC unless it says otherwise."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@dataclass
class RecordFilter:
    """A record must meet every kind of condition that is given. Show it the records in their order."""

    types: Collection[str] = ()
    turns: Collection[str] = ()
    jobs: Collection[str] = ()
    roles: Collection[str] = ()
    since: datetime | None = None
    until: datetime | None = None  # Exclusive.
    _chosen_turns: SpillingMap = field(default_factory=SpillingMap, init=False)

    def __bool__(self) -> bool:
        return bool(self.types or self.turns or self.jobs or self.roles or self.since or self.until)

    def matches(self, record: Record) -> bool:
        return (
            (not (self.jobs or self.roles) or self._has_job_and_role(record))
            and (not self.types or record["type"] in self.types)
            and (not self.turns or turn_of(record) in self.turns)
            and (not (self.since or self.until) or self._is_in_period(record))
        )

    def close(self) -> None:
        self._chosen_turns.close()

    def _has_job_and_role(self, record: Record) -> bool:
        # Most records name no role and some no job, so they go with their turn's start.
        turn = turn_of(record)
        job, role = (text_at(record, key) or text_at(record, "origin", key) for key in ("job_id", "role"))
        if (not self.jobs or job in self.jobs) and (not self.roles or role in self.roles):
            if turn and record["type"] == "turn_start":
                self._chosen_turns.add(turn, True)
            return True
        return bool(turn and self._chosen_turns.get(turn))

    def _is_in_period(self, record: Record) -> bool:
        try:
            moment = parse_time(text_at(record, "ts") or "")
        except ValueError:
            return False
        return (not self.since or moment >= self.since) and (not self.until or moment < self.until)
