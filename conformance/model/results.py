"""What a command observed. `check`, `run`, `sweep` and `explore` all produce an Examination; the gate grades it."""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal

from msgspec import Struct, field

Level = Literal["error", "warning", "note"]
Command = Literal["check", "run", "sweep"]
Sort = tuple[str, str]  # a rule, and the way in which it was broken

SEVERITY: dict[Level, int] = {"error": 0, "warning": 1, "note": 2}

# What a bug needs in order to show. A stream write that fails once with ENOSPC is `fault`, and nothing more.
Condition = Literal[
    "fault",  # something failed
    "again",  # two calls or more did
    "outage",  # three or more did
    "cut",
    "unfinished",  # the writer did not go on with the rest of a cut write
    "gap-cut",
    "other-call",  # the call that failed was no write
    "other-errno",
    "store",
    "stderr",
    "unbuildable",
    "death",
    "taken",
    "leftovers",
    "provider",
]
# These hold in most runs with a fault, so having them in common makes no two findings alike.
COMMON: frozenset[Condition] = frozenset({"fault", "again", "outage", "unfinished"})

# The first row that holds tells what happened.
_SITUATIONS: tuple[tuple[set[Condition], str], ...] = (
    ({"taken"}, "A name that the writer chose was taken"),
    ({"death"}, "The process died"),
    ({"unbuildable"}, "A record could not be built"),
    ({"stderr"}, "A write to stderr failed"),
    ({"gap-cut"}, "The write of a gap was cut short"),
    ({"store", "unfinished"}, "A short write in the store was not finished"),
    ({"unfinished"}, "A short write was not finished"),
    ({"store", "cut"}, "A write in the store was cut short"),
    ({"cut"}, "A write was cut short"),
    ({"store"}, "A call in the store failed"),
    ({"other-errno"}, "A call failed, and not for lack of space"),
    ({"again"}, "Several calls failed"),
    ({"other-call"}, "A call other than a write failed"),
    ({"fault"}, "A write failed"),
    ({"provider"}, "The provider's reply was not the usual one"),
    ({"leftovers"}, "The directory held files that the writer had not made"),
)


class Excerpt(Struct, frozen=True):
    """The lines around a finding, unredacted. A very long one lacks its long texts."""

    first_line: int
    lines: tuple[str, ...]
    damaged: tuple[int, ...] = ()


class Finding(Struct, kw_only=True):
    """One breach of one rule. Its texts are raw: reports redact and escape them."""

    rule: str
    level: Level
    message: str
    hint: str
    path: str | None = None
    line: int | None = None
    expected: str | None = None
    found: str | None = None
    scenario: str | None = None
    fault: str | None = None
    replay: str | None = None
    excerpt: Excerpt | None = None
    symptom: str = ""  # which of the ways to break the rule it is. A part in brackets can vary for one bug
    conditions: tuple[Condition, ...] = ()  # what had happened in its run; none if a clean run shows it too
    call: str | None = None  # the sort of call at which a sweep put the fault, such as `stream write`
    follows: tuple[Sort, ...] = ()  # the findings of its run that it follows from
    timeline: tuple[str, ...] = ()  # the commands and calls that led to it, a line each
    evidence: str | None = None  # its run's folder: among its case's files, and in a report, in the report directory
    occurrences: int = 1
    excused: str | None = None  # the baseline's reason

    @property
    def sort(self) -> Sort:
        return self.rule, main_part(self.symptom)


def main_part(symptom: str) -> str:
    return symptom.partition("(")[0].strip()


class Problem(Struct, frozen=True):
    """Why something could not be judged. Any problem makes the exit status 2."""

    code: str
    message: str
    hint: str = ""
    detail: str = ""


class BlindSpot(Problem, frozen=True, omit_defaults=True):
    """Part of what the writer did went unjudged. A violation outranks it, and `--allow-partial` accepts it."""

    rule: str | None = None  # if it bears on one rule alone, and so matters only where that is selected


INTERRUPTED = Problem("interrupted", "The run was interrupted, so this report is partial.")


class Case(Struct, kw_only=True):
    """One unit of judging: a scenario, a kind of fault in a sweep, or a checked path."""

    name: str  # baselines keep it, unless it is a path
    about: str = ""
    exercised: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)
    unlisted: dict[str, int] = field(default_factory=dict)  # findings past the cap, by rule
    skipped: str | None = None
    sampled: bool = False  # a kind of fault that was not tried at every point
    problem: Problem | None = None
    blind_spots: list[BlindSpot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    evidence: dict[str, bytes] = field(default_factory=dict)  # files worth keeping, by relative path


class Summary(Struct, kw_only=True):
    """Totals over the streams that were read. Tokens are None when no turn's usage is known."""

    streams: int = 0
    records: int = 0
    malformed_lines: int = 0
    turns: int = 0
    unresolved_turns: int = 0
    lost_records: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None


class Mark(Struct, frozen=True):
    """Something to draw on a stream's timeline. `end` is None for instants and unresolved turns."""

    kind: str  # a stream gives `turn`, `gap` or `tear`; the page tells turns apart, and adds findings by level
    label: str
    line: int
    start: str | None
    end: str | None = None
    status: str | None = None


class Lane(Struct, frozen=True):
    """One stream's timeline, capped so that it stays small."""

    path: str
    marks: tuple[Mark, ...]
    unlisted: int = 0


class SweepCell(Struct, frozen=True):
    """What one kind of fault did at one point."""

    point: int
    fault: str
    outcome: Literal["pass", "fail", "not_fired"]
    rules: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()  # one for each rule, from its own runs


class SweepMap(Struct, frozen=True):
    """Points by kinds of fault. `points` describes each call of the clean run; a cell indexes into it."""

    points: tuple[str, ...]
    faults: tuple[str, ...]
    cells: tuple[SweepCell, ...]
    sampled: bool = False


class Examination(Struct, kw_only=True):
    """Everything that one command saw, before selection, baselines and thresholds apply."""

    command: Command
    subject: str
    cases: list[Case] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    tier: str | None = None
    profiles: tuple[str, ...] | None = None  # as the adapter declared them; None without an adapter
    problems: list[Problem] = field(default_factory=list)
    blind_spots: list[BlindSpot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    timeline: list[Lane] = field(default_factory=list)
    sweep: SweepMap | None = None
    seconds: float = 0.0


def situation(conditions: Collection[Condition]) -> str | None:
    return next((words for needed, words in _SITUATIONS if needed.issubset(conditions)), None)
