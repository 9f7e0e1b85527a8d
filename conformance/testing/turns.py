"""The turns in an audit directory, and assertions on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from corteza_ref.format.documents import Lines, classify
from corteza_ref.format.events import types_of
from corteza_ref.format.inventory import take_inventory
from corteza_ref.format.lines import is_current, record_or_none
from corteza_ref.format.tree import Disk, given, raise_error
from corteza_ref.terminal import printable

from ..gate.redaction import redact
from ..rules.usage import arithmetic

Record = dict[str, Any]

_EDGES = types_of("turn")


class Turn(Struct, frozen=True, kw_only=True):
    """`status` is `unresolved` without an end. `usage` and `basis` are the end's, and None where it has none."""

    id: str
    stream: str
    role: str | None
    status: str
    usage: Record | None
    basis: str | None
    records: tuple[Record, ...]  # exact, and so not redacted

    def __repr__(self) -> str:
        counts = {key: arithmetic.count(self.usage, key) for key in ("input_tokens", "output_tokens")}
        return printable(redact(f"<Turn {self.id} role={self.role} status={self.status} basis={self.basis} {counts}>"))


def read_turns(directory: str | Path, *, role: str | None = None) -> list[Turn]:
    """Every turn with a start or an end, nested streams included, in the order in which they began."""
    if not Path(directory).is_dir():
        raise NotADirectoryError(f"{directory} is not an audit directory")
    turns: dict[str, Turn] = {}
    for stream, records in _streams(Path(directory)):
        by_id: dict[str, list[Record]] = {}
        for record in records:
            if isinstance(turn_id := record.get("turn_id"), str):
                by_id.setdefault(turn_id, []).append(record)
        for turn_id, own in by_id.items():
            if any(record["type"] in _EDGES for record in own):
                turn = _turn(turn_id, stream, own)
                # A copy of the stream may stop before the turn's end.
                if turn_id not in turns or turns[turn_id].status == "unresolved" != turn.status:
                    turns[turn_id] = turn
    chosen = (turn for turn in turns.values() if role in (None, turn.role))
    return sorted(chosen, key=lambda turn: str(turn.records[0].get("ts")))


def assert_turns(directory: str | Path, statuses: Sequence[str], *, role: str | None = None) -> list[Turn]:
    """Assert how each turn ended, in order, as in `["done", "error", "unresolved"]`. Returns the turns."""
    __tracebackhide__ = True
    turns = read_turns(directory, role=role)
    if [turn.status for turn in turns] != list(statuses):
        raise AssertionError(_among(f"Expected turns that ended {list(statuses)}.", turns))
    return turns


def assert_usage(
    directory: str | Path, *, role: str | None = None, basis: str | None = None, **counts: int | None
) -> None:
    """Assert the canonical usage, summed over the turns, as in `input_tokens=31`. None asserts that it is unknown.

    With `basis`, every turn that ended must have that `usage_basis`.
    """
    __tracebackhide__ = True
    if counts.keys() - arithmetic.SOURCES.keys() or not (counts or basis):
        raise TypeError(f"assert_usage takes `basis` or any of {', '.join(arithmetic.SOURCES)}; got {sorted(counts)}")
    turns = read_turns(directory, role=role)
    ended = [turn for turn in turns if turn.status != "unresolved"]
    if not ended:
        raise AssertionError(_among("Expected a turn that ended.", turns))
    total = arithmetic.add_up(arithmetic.normalise(turn.usage) for turn in ended)
    found = {key: arithmetic.count(total, key) for key in counts}
    if found != counts:
        raise AssertionError(_among(f"Expected usage {counts}, found {found}.", turns))
    if basis and any(turn.basis != basis for turn in ended):
        raise AssertionError(_among(f"Expected every turn's usage to have the basis {basis!r}.", turns))


def _streams(directory: Path) -> Iterator[tuple[str, list[Record]]]:
    with Disk() as disk:
        found = take_inventory(disk, [given(directory)])
        for path, reason in found.unreadable:
            raise OSError(f"{path} could not be read: {reason}")
        for node in found.documents:
            batches = list(Lines(disk, node, raise_error))
            if classify(node, batches[0] if batches else None) == "stream":
                records = (record_or_none(line) for batch in batches for line in batch.lines)
                yield Path(node.path).relative_to(directory).as_posix(), list(filter(is_current, filter(None, records)))


def _turn(turn_id: str, stream: str, records: list[Record]) -> Turn:
    end = next((record for record in records if record["type"] == "turn_end"), {})
    termination, usage = end.get("termination"), end.get("usage")
    status = termination.get("status") if isinstance(termination, dict) else None
    return Turn(
        id=turn_id,
        stream=stream,
        role=next((record.get("role") for record in records if record["type"] in _EDGES), None),
        status=str(status) if end else "unresolved",
        usage=usage if isinstance(usage, dict) else None,
        basis=end.get("usage_basis"),
        records=tuple(records),
    )


def _among(message: str, turns: list[Turn]) -> str:
    return "\n  ".join([f"{message} The turns are:" if turns else f"{message} There is no turn.", *map(repr, turns)])
