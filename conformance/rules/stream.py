"""A stream has one id and is named after it, and its records are there by the time that the writer returns."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import PurePath

from corteza_ref.format.layout import PAYLOADS, STREAM_SUFFIX
from corteza_ref.format.rotation import is_named_after

from ..evidence.conversation import Exchange
from ..evidence.script import Script
from ..evidence.streams import AnyLine
from ..faults.places import place_of
from .judgement import Judgement
from .rows import TreeScan
from .rule import ANY_RECORD, Rule, on_script
from .scan import StreamScan

STREAM_ONE_ID = Rule(
    "stream.one-id",
    statement="All the records of a stream carry one `stream_id`.",
    hint="Give each writer, a forked child included, a new id and its own file. Never append to another writer's "
    "stream.",
    requirements="LAYOUT-2 LAYOUT-5 RECORD-3",
    exercised_by=ANY_RECORD,
)
STREAM_RENAMED = Rule(
    "stream.renamed",
    statement="A stream's file is named `<stream_id>.jsonl`.",
    hint="Keep the name when copying a stream: references and payload stores are found by it.",
    requirements="LAYOUT-1 RECORD-3",
    source="behaviour",
    level="warning",
    exercised_by=ANY_RECORD,
)
STREAM_COPIED = Rule(
    "stream.copied",
    statement="Each stream is in the tree once. The turns and gaps of a copy count once.",
    hint="Remove the copy, or make sure that whatever sums these files counts each turn id once.",
    source="reading",
    level="warning",
)
STREAM_NAMED = Rule(
    "stream.named",
    statement="A stream is `<stream id>.jsonl`, and its refs name the absolute path of `payloads/<stream id>`.",
    hint="Derive both paths from the audit directory and the id that the records carry. Make a relative directory "
    "absolute when the writer is opened.",
    requirements="LAYOUT-1 LAYOUT-4 RECORD-3 PAYLOAD-2 AUX-1",
    source="behaviour",
    needs="script",
    leads_to="stream.renamed payload.foreign-store payload.missing",
)
STREAM_WRITTEN_ON_RETURN = Rule(
    "stream.written-on-return",
    statement="When a call into the writer returns with no fault in force, its records are with the kernel.",
    hint="Write each record before returning: a buffer or a background queue dies with the process.",
    requirements="HOST-3 HOST-4 TURN-1 TURN-2 REQUEST-1 QUOTA-4 DELIVERY-1 AUX-5 JOB-8",
    source="reading",
    needs="script",
    leads_to="*.unresolved effect.announced turn.reference clock.on-time gap.recorded usage.returned",
)


def identify(stream: StreamScan, stream_id: str, line: int) -> str:
    """The first record names the stream. Each run of another writer's records is reported once."""
    own = stream.totals.stream_id
    if own is None:
        stream.totals.stream_id = stream_id
        name = os.path.basename(stream.path)
        if not is_named_after(name, stream_id):
            message = "The file is not named after its stream id."
            stream.fail(STREAM_RENAMED, line, message, expected=f"{stream_id}.jsonl", found=name)
    elif stream_id != stream.other_id:
        stream.other_id = stream_id
        stream.fail(STREAM_ONE_ID, line, "This record has another stream's id.", expected=own, found=stream_id)
    return own or stream_id


def judge_copies(tree: TreeScan) -> None:
    originals: dict[str, int] = {}
    for totals in tree.streams:
        if totals.stream_id:
            tree.judgement.exercise(STREAM_COPIED)
            if (original := originals.setdefault(totals.stream_id, totals.source)) != totals.source:
                message = f"Stream {totals.stream_id} is also in {tree.documents[original].path}."
                tree.fail(STREAM_COPIED, totals.source, None, message)


@on_script
def _judge_names(script: Script, judgement: Judgement) -> None:
    for line in script.lines:
        folder, _, name = line.path.rpartition("/")
        stream_id = line.record.stream_id
        if line.number == 1 and line.type != "gap":
            expected, message = f"{stream_id}{STREAM_SUFFIX}", "The stream's file is not named after its id."
            judgement.require_equal(STREAM_NAMED, expected, name, message, **line.place)
        for found in {ref.store for ref in line.refs}:
            if PurePath(os.path.normpath(found)) != (store := PurePath(script.root, folder, PAYLOADS, stream_id)):
                message = "A ref names another store."
                judgement.fail(STREAM_NAMED, message, expected=str(store), found=found, symptom="store", **line.place)


@on_script
def _judge_roots(script: Script, judgement: Judgement) -> None:
    for turn in script.turns:
        if turn.stream and (opening := script.openings.get(turn.writer)):
            root = script.root_given(opening)
            found = PurePath(script.root, turn.stream).parent
            message = "The stream is not in the directory that its writer was given."
            details = {"expected": root, "found": str(found), "path": turn.stream}
            judgement.require(STREAM_NAMED, found == PurePath(root), message, **details)


def require_written(judgement: Judgement, exchange: Exchange, found: Sequence[AnyLine], due: int, what: str) -> bool:
    """Whether a command that met no fault left the records that were due from it."""
    message = f"`{exchange.name}` was answered, and the stream had {len(found)} of its {due} {what} records."
    if not found and not any(place_of(path) == "stream" for path in exchange.after):
        message = f"`{exchange.name}` was answered, and the audit directory had no stream."
    return judgement.require(STREAM_WRITTEN_ON_RETURN, len(found) >= due, message, symptom="")
