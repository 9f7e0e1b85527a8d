"""The counters and drift that an audit directory implies. Each attempt is a call, and its turn's role is its route."""

import json
import sqlite3
from contextlib import closing

import msgspec

from ..format.lines import Record, is_current
from ..format.spill import scratch_database
from ..providers.endpoints import SIDE_WIRES
from ..providers.finish import finish_reason
from ..providers.model_ids import UNKNOWN, identifier
from ..providers.usage import REASONING, find_count
from ..providers.values import count_at, text_at
from ..reading.projection import read_counts
from ..reading.sources import Streams
from ..reading.streams import RecordLine, view_lines
from .counters import Counters
from .drift import DEFAULT_ROUTE, Sighting, change, logged
from .generation import Generation
from .store import Summary

# Keyed by id, so that a copied stream counts once, and on disk, so that calls can be put in order in bounded memory.
_SCRATCH = """
CREATE TABLE calls (turn, attempt, ts, ended, facts, PRIMARY KEY (turn, attempt));
CREATE TABLE turns (turn PRIMARY KEY, role, has_usage);
CREATE TABLE gaps (gap PRIMARY KEY, lost);
"""


class Lacks(msgspec.Struct):
    """Reasons why the counters may fall short of what was spent."""

    unresolved_calls: int = 0
    turns_without_request_records: int = 0
    lost_records: int = 0
    malformed_lines: int = 0
    other_version_records: int = 0


def summarise(streams: Streams) -> tuple[Summary, Lacks]:
    lacks = Lacks()
    with closing(scratch_database(_SCRATCH)) as db:
        for _, batches in streams:
            for number, line in enumerate(view_lines(batches, None)):
                if not isinstance(line, RecordLine):
                    lacks.malformed_lines += 1
                elif is_current(line.record):
                    _note(db, line.record, number)
                else:
                    lacks.other_version_records += 1
        lacks.unresolved_calls, lacks.turns_without_request_records, lost = db.execute(
            "SELECT (SELECT count(*) FROM calls WHERE NOT ended),"
            " (SELECT count(*) FROM turns WHERE has_usage AND turn NOT IN (SELECT turn FROM calls)),"
            " (SELECT total(lost) FROM gaps)"
        ).fetchone()
        lacks.lost_records = int(lost)
        return _replay(db), lacks


def _note(db: sqlite3.Connection, record: Record, number: int) -> None:
    kind = record["type"]
    if kind == "gap":
        gap = f"{_key(record, 'stream_id')} {number}"
        db.execute("REPLACE INTO gaps VALUES (?, ?)", (gap, count_at(record, "lost_records")))
    elif kind in ("turn_start", "turn_end"):
        db.execute(
            "INSERT INTO turns VALUES (?, ?, ?) ON CONFLICT (turn) DO UPDATE"
            " SET has_usage = has_usage OR excluded.has_usage",
            (_key(record, "turn_id"), identifier(record.get("role")), bool(record.get("usage"))),
        )
    elif kind in ("request_start", "request_end", "request_error"):
        ended = kind != "request_start"
        db.execute(
            f"INSERT OR {'REPLACE' if ended else 'IGNORE'} INTO calls VALUES (?, ?, ?, ?, ?)",
            (_key(record, "turn_id"), _key(record, "attempt_id"), identifier(record.get("ts")), ended, _facts(record)),
        )


def _key(record: Record, name: str) -> str:
    return ascii(record.get(name))


def _facts(record: Record) -> str:
    counts = read_counts(record.get("usage"))
    failed = record["type"] == "request_error"
    fields = {
        "finish_reason": "error" if failed else finish_reason(text_at(record, "stop_reason")),
        "model": identifier(record.get("reported_model")) or UNKNOWN,
        "provider": identifier(record.get("provider")) or UNKNOWN,
        "input_tokens": counts.input_tokens,
        "output_tokens": counts.output_tokens,
        "reasoning_tokens": find_count(record.get("raw_usage"), REASONING),
        "cache_read_tokens": counts.cache_read_input_tokens,
        "cache_write_tokens": counts.cache_creation_input_tokens,
    }
    return json.dumps([fields, counts.cost, record.get("wire") in SIDE_WIRES])


def _replay(db: sqlite3.Connection) -> Summary:
    summary = Summary()
    calls = db.execute(
        "SELECT ts, role, facts FROM calls LEFT JOIN turns USING (turn) ORDER BY julianday(ts), calls.rowid"
    )
    for ts, role, facts in calls:
        fields, cost, is_side_call = json.loads(facts)
        generation = Generation(text="", raw_chars=0, truncated_by_us=False, **fields)
        summary.families.setdefault(generation.family, Counters()).add(generation, cost, ts)
        if generation.model != UNKNOWN and not is_side_call:
            route, seen = role or DEFAULT_ROUTE, Sighting(generation.model, generation.provider)
            if entry := change(route, summary.current.get(route), seen, ts or UNKNOWN):
                summary.drift = logged(entry, summary.drift)
            summary.current[route] = seen
    summary.families = dict(sorted(summary.families.items()))
    return summary
