"""The judge of one stream. It hands each record to the handler of its type."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from corteza_ref.format.lines import Batch

from ...evidence import records
from ...evidence.decoding import Invalid, Item, Malformed, OtherVersion
from ...model.results import Lane
from . import damage, requests, spans, tools, turns
from .holes import Hole
from .rows import StreamTotals
from .state import Stream

MAX_OPEN = 20_000

_IN_TURN = ("turn.start-first",)
_IN_CALL = ("tool.call-first", "tool.identity")
_AT_END = (
    *("turn.start-first", "turn.ended-once", "turn.closed", "turn.same-role", "turn.late-record", "request.listed"),
    *("usage.coverage", "usage.basis", "usage.canonical", "usage.coverage-label", "usage.zero-total"),
)
_AT_REQUEST_END = ("request.paired", "usage.normalised", "usage.request-sum", "usage.cost-sum", "effect.unresolved")
_AT_DELIVERY_END = ("delivery.paired", "delivery.same-message", "delivery.acknowledgement", "effect.unresolved")
_IN_ANY_STREAM = (
    *("record.schema", "record.json", "record.version", "record.unknown-type", "record.limit", "record.repeated"),
    *("stream.one-id", "stream.renamed", "tail.glued", "tail.torn", "tail.fragment", "tail.blank-line", "gap.recorded"),
)

# Each type's handler, and the rules whose situation has arisen once a record of that type is met.
_TABLE: dict[type, tuple[Callable[[Stream, Any, int], object], tuple[str, ...]]] = {
    records.TurnStart: (turns.on_start, ("turn.started-once", "turn.unresolved")),
    records.TurnMetadata: (turns.on_metadata, _IN_TURN),
    records.TurnConfig: (turns.turn_of, _IN_TURN),
    records.TurnEnd: (turns.on_end, _AT_END),
    records.RequestStart: (requests.on_start, (*_IN_TURN, "payload.foreign-store", "quota.omitted")),
    records.RequestEnd: (requests.on_ending, _AT_REQUEST_END),
    records.RequestError: (requests.on_ending, ("request.paired",)),
    records.ToolCall: (tools.on_call, ("tool.once",)),
    records.Policy: (tools.on_policy, _IN_CALL),
    records.ToolEvent: (tools.on_event, (*_IN_CALL, "tool.sequence")),
    records.ToolPayload: (tools.on_payload, ("tool.truncated",)),
    records.ToolCaptureStart: (spans.on_capture_start, ()),
    records.ToolCaptureEnd: (spans.on_capture_end, ("evaluator.paired",)),
    records.ToolCaptureChild: (tools.on_capture_child, ("evaluator.identity",)),
    records.DeliveryStart: (spans.on_delivery_start, ()),
    records.DeliveryEnd: (spans.on_delivery_end, _AT_DELIVERY_END),
    records.AuxiliaryTurn: (turns.on_auxiliary_turn, ("auxiliary.lineage",)),
    records.AuxiliaryDispatch: (spans.on_dispatch, ()),
    records.AuxiliaryExit: (spans.on_exit, ("auxiliary.paired",)),
    records.MonitorVerdict: (spans.on_derived_usage, ()),
    records.Gap: (damage.on_gap, ("gap.covers-missing", "usage.counts-lost-record")),
    records.PayloadOmitted: (tools.on_omitted, ("quota.omission-agrees",)),
    records.PayloadExpiry: (spans.on_expiry, ("expiry.paired", "expiry.unresolved")),
    records.Envelope: (damage.on_unknown_type, ()),
    Invalid: (damage.on_invalid, ()),
    OtherVersion: (damage.on_other_version, ()),
}
_HANDLERS = {kind: handler for kind, (handler, _) in _TABLE.items()}


class StreamJudge:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._tear = damage.Tear(stream)
        self._seen: set[type] = set()
        self._intruder: str | None = None

    def take_clean(self, batch: Batch, clean: Sequence[records.Record]) -> None:
        """Take a batch in which every line is a valid record."""
        stream = self._stream
        if self._tear.pending:
            self.take(batch, clean)
            return
        self._enter(batch, clean)
        stream.totals.records += len(clean)
        stream_id, handlers = stream.totals.stream_id, _HANDLERS
        for line, record in enumerate(clean, batch.first_line):
            if record.stream_id != stream_id:
                stream_id = self._identify(record.stream_id, line)
            handlers[type(record)](stream, record, line)

    def take(self, batch: Batch, items: Sequence[Item]) -> None:
        stream, tear = self._stream, self._tear
        self._enter(batch, items)
        for line, item in enumerate(items, batch.first_line):
            if isinstance(item, Malformed):
                tear.add(item, line, terminated=batch.terminated)
                continue
            stream.totals.records += 1
            if tear.pending:
                tear.resolve(item, line)
            if not isinstance(item, Invalid | OtherVersion) and item.stream_id != stream.totals.stream_id:
                self._identify(item.stream_id, line)
            _HANDLERS[type(item)](stream, item, line)

    def _enter(self, batch: Batch, items: Sequence[Item]) -> None:
        stream = self._stream
        stream.enter(batch, items)
        self._seen.update(map(type, items))
        if len(stream.turns) + len(stream.spans) > MAX_OPEN:
            message = f"Over {MAX_OPEN} turns and effects are open at once, so the oldest were not judged to their end."
            stream.fail("record.limit", batch.first_line, message)
            self._abandon(len(stream.turns) // 2, len(stream.spans) // 2)
            stream.holes.add(Hole(batch.first_line, "opaque", math.inf))

    def _abandon(self, turn_count: int, span_count: int) -> None:
        stream = self._stream
        for turn in list(islice(stream.turns.values(), turn_count)):
            turns.retire(stream, turn)
        for key in list(islice(stream.spans, span_count)):
            spans.abandon(stream, key)

    def _identify(self, stream_id: str, line: int) -> str:
        """The first record names the stream. Each run of another writer's records is reported once."""
        stream, own = self._stream, self._stream.totals.stream_id
        if own is None:
            stream.totals.stream_id = stream_id
            name = os.path.basename(stream.path)
            if name != f"{stream_id}.jsonl":
                message = "The file is not named after its stream id."
                stream.fail("stream.renamed", line, message, expected=f"{stream_id}.jsonl", found=name)
        elif stream_id != self._intruder:
            self._intruder = stream_id
            stream.fail("stream.one-id", line, "This record has another stream's id.", expected=own, found=stream_id)
        return own or stream_id

    def finish(self, *, early: bool = False) -> StreamTotals:
        """`early` says that the rest of the stream was left unread, so that nothing can be called unfinished."""
        stream, totals = self._stream, self._stream.totals
        if not early:
            self._tear.finish()
        self._abandon(len(stream.turns), 0 if early else len(stream.spans))
        arisen = set(_IN_ANY_STREAM if totals.records > totals.other_versions else ())
        arisen.update(*(_TABLE[kind][1] for kind in self._seen - {Malformed}))
        stream.judgement.exercise(*arisen - stream.judgement.exercised)
        declared = [quota for quota in stream.quotas if quota is not None]
        if declared:
            stream.judgement.exercise("quota.within-limits")
        totals.has_holes = stream.holes.last_line > 0
        totals.quota = max(declared) if declared and len(declared) == len(stream.quotas) else None
        if stream.marks is not None:
            totals.lane = Lane(stream.path, tuple(sorted(stream.marks, key=lambda mark: mark.line)), stream.undrawn)
        return totals
