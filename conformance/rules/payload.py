"""Payload stores: each file by itself, and then the files against the references and expiries that name them."""

from __future__ import annotations

import math
import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256

from corteza_ref.format.layout import PAYLOADS
from corteza_ref.format.tree import Node

from ..evidence import records
from ..evidence.activity import Activity
from ..evidence.decoding import plain
from ..faults.places import is_payload
from .expiry import judge_removals
from .judgement import Judgement
from .layout import LAYOUT_IRREGULAR_FILE
from .quota.omissions import judge_omitted_ref, judge_store_size
from .rows import CitationRow, ExpiryRow, FileRow, PayloadTable, Row, TreeScan, base_name
from .rule import Rule, on_process
from .scan import OpenTurn, StreamScan

PAYLOAD_HASH = Rule(
    "payload.hash",
    statement="At every instant, a file named by a hash holds the bytes that have that hash.",
    hint="Write to a staging name, check that every byte was written and that close (or fsync) succeeded, and only "
    "then rename. If the writer does so, the file was damaged later.",
    requirements="PAYLOAD-3 REQUEST-6",
    formerly="quota.whole-payloads",
    leads_to="payload.size request.manifest tool.captured",
)
PAYLOAD_SIZE = Rule(
    "payload.size",
    statement="A reference's `bytes` is the size of its payload.",
    hint="Count the UTF-8 bytes that were hashed, not characters.",
    requirements="PAYLOAD-1",
    source="behaviour",
    leads_to="request.manifest tool.captured quota.omission-agrees",
)
PAYLOAD_MISSING = Rule(
    "payload.missing",
    statement="A payload whose reference says `stored` is in its store, unless its expiry is on record.",
    hint="Store the payload before writing its reference. Copy `payloads/` and `maintenance/` along with the streams.",
    requirements="REQUEST-6 PAYLOAD-2",
    level="warning",
    explained_by=("fault", "death", "planted"),
)
PAYLOAD_FOREIGN_STORE = Rule(
    "payload.foreign-store",
    statement="A reference names its own stream's store, `payloads/<stream_id>`. Nothing outside the given tree is "
    "opened.",
    hint="Give each writer its own store, named after its stream.",
    requirements="PAYLOAD-2",
    source="behaviour",
    level="warning",
    exercised_by=("request_start",),
)
PAYLOAD_LEFTOVER = Rule(
    "payload.leftover",
    statement="A store holds only payloads and pins. Staging files and locks remain when a writer dies while "
    "capturing.",
    hint="Remove the staging file and the lock when a capture fails. Leftovers may be deleted once their writer is "
    "gone.",
    requirements="PAYLOAD-7",
    source="behaviour",
    level="warning",
    explained_by=("fault", "death", "planted"),
)
PAYLOAD_EXPIRED = Rule(
    "payload.expired",
    statement="A payload that was expired on record can no longer be read.",
    hint="Pin the payloads that must outlive expiry.",
    level="note",
    profile="maintenance",
    explained_by=("script",),
)


_ENTRY = re.compile(r"([0-9a-f]{64})(\.pin)?")


def note_refs(stream: StreamScan, turn: OpenTurn, refs: Iterable[records.PayloadRef], line: int) -> None:
    """Take note of the references that a record holds."""
    stored, store, rows, cited = turn.stored, stream.store, stream.payload_rows, stream.cited
    for ref in refs:
        if ref.store != store:
            store = stream.store = ref.store
            _change_store(stream, ref, line)
        if ref.reason is not None:
            judge_omitted_ref(stream, turn, ref, line)
            continue
        stored[ref.hash] = ref
        if rows is not None and cited.get(ref.hash) != ref.bytes:
            cited[ref.hash] = ref.bytes
            rows.append(CitationRow(f"{stream.store_id}/{ref.hash}", stream.source, line, ref.bytes))


def _change_store(stream: StreamScan, ref: records.PayloadRef, line: int) -> None:
    store_id = base_name(ref.store)
    if store_id != stream.store_id:
        stream.store_id = store_id
        stream.cited.clear()
    if store_id != stream.totals.stream_id:
        expected = f"…/payloads/{stream.totals.stream_id}"
        message = "A payload reference names a store that is not this stream's."
        stream.fail(PAYLOAD_FOREIGN_STORE, line, message, expected=expected, found=ref.store)


def judge_entry(judgement: Judgement, store: int, store_id: str, node: Node) -> FileRow | None:
    """Judge a store's entry by its name. A row whose state is `unread` stands for a payload."""
    match = _ENTRY.fullmatch(node.name)
    if match is None:
        kinds = {".tmp": "a staging file", ".lock": "a lock"}
        what = kinds.get(os.path.splitext(node.name)[1], "something that is neither a payload nor a pin")
        judgement.fail(PAYLOAD_LEFTOVER, f"The store holds {what}.", path=node.path)
        return None
    if not match[2] and not stat.S_ISREG(node.mode):
        judgement.fail(LAYOUT_IRREGULAR_FILE, "This payload is not a regular file, and was not read.", path=node.path)
    return FileRow(f"{plain(store_id)}/{match[1]}", store, "pin" if match[2] else "unread")


def judge_content(judgement: Judgement, node: Node, row: FileRow, digest: str, size: int) -> None:
    row.state, row.size = "intact" if digest == node.name else "damaged", size
    if row.state == "damaged":
        message = f"The {size} bytes of this payload do not have the hash that names it."
        judgement.fail(PAYLOAD_HASH, message, path=node.path, expected=node.name, found=digest)


@on_process
def _judge_passing_files(activity: Activity, judgement: Judgement) -> None:
    """The files that stood under a hash at some instant, and were gone or different by the end."""
    final = activity.seen.after
    passing = {(path, entry): None for state in activity.seen.states for path, entry in state.items() - final.items()}
    for path, entry in passing:
        if entry.content is not None and _is_published(path) and activity.is_writers(path):
            message = f"A file stood under a payload's hash while it held {len(entry.content)} bytes with another hash."
            judgement.require(PAYLOAD_HASH, path.endswith(sha256(entry.content).hexdigest()), message, path=path)


@on_process
def _judge_publication(activity: Activity, judgement: Judgement) -> None:
    """What the calls show that no snapshot need: bytes that came under a hash before they were known to be whole."""
    emptied: set[str] = set()
    synced: set[str] = set()
    unsure: set[str] = set()
    for call in (call for _, call in activity.calls if call.place == "store"):
        if call.injected:
            if call.operation == "close" and call.flags & (os.O_WRONLY | os.O_RDWR) and call.path not in synced:
                unsure.add(call.path)
        elif call.operation == "sync":
            synced.add(call.path)
        elif call.operation == "open" and (not call.existed or call.flags & os.O_TRUNC):
            emptied.add(call.path)
            synced.discard(call.path)
            unsure.discard(call.path)
        elif call.operation == "write" and call.data and call.path in emptied and _is_published(call.path):
            message = "This payload was written under its hash, where a crash or a short write leaves part of it."
            judgement.fail(PAYLOAD_HASH, message, path=call.path)
            return
        elif call.source in unsure and _is_published(call.path):
            message = "The staging file's close failed, so its bytes may be lost, and it was put in place all the same."
            judgement.fail(PAYLOAD_HASH, message, path=call.path)
            return


def _is_published(path: str) -> bool:
    """At `payloads/<stream id>/<hash>`. A folder below that may be where a writer stages its files."""
    return is_payload(path) and path.split("/")[-3:-2] == [PAYLOADS]


class Stores:
    """`unseen_upkeep` names the documents whose maintenance streams were not given."""

    def __init__(self, tree: TreeScan, stores: Sequence[Node], unseen_upkeep: frozenset[int]) -> None:
        self._tree = tree
        self._stores = stores
        self._unseen_upkeep = unseen_upkeep
        self._by_id: dict[str, dict[str, int]] = {}  # by stream id, then by the audit directory that holds it
        for index, node in enumerate(self._stores):
            self._by_id.setdefault(plain(node.name), {})[os.path.dirname(node.folder)] = index
        self._absent: set[tuple[int, str]] = set()
        self._cited: Counter[int] = Counter()  # the bytes in each store that records refer to
        self._held: defaultdict[int | None, float] = defaultdict(int)  # the most that each can ever have held

    def _locate(self, source: int, store_id: str) -> int | None:
        """Find a store by its stream id. Of several copies, take the one beside the stream that names it."""
        copies = self._by_id.get(store_id, {})
        if len(copies) > 1:
            folder = self._tree.documents[source].folder
            for root in (folder, os.path.dirname(folder)):  # A maintenance stream lies one level down.
                if root in copies:
                    return copies[root]
        return next(iter(copies.values()), None)

    def judge_payloads(self, groups: Iterable[list[PayloadTable]]) -> None:
        """Take the rows of each payload. There is more than one file only where a store was copied."""
        plain_bytes = [0] * len(self._stores)
        is_alone = [len(self._by_id[plain(store.name)]) == 1 for store in self._stores]
        for group in groups:
            if (file := _cited_once(group)) and is_alone[file.store]:
                plain_bytes[file.store] += file.size
            else:
                self._judge_payload(group)
        for store, size in enumerate(plain_bytes):
            if size:
                self._held[store] += size
                self._cited[store] += size
        if self._cited:
            self._tree.judgement.exercise(PAYLOAD_SIZE, PAYLOAD_MISSING, PAYLOAD_EXPIRED)

    def _judge_payload(self, group: list[PayloadTable]) -> None:
        store_id = group[0].key[:-65]
        files: dict[int | None, FileRow] = {}
        pinned: set[int | None] = set()
        citations: list[CitationRow] = []
        expiries: dict[int | None, list[ExpiryRow]] = {}
        for row in group:
            if isinstance(row, CitationRow):
                # A stream's reader remembers only so many references, and may give the same one again.
                if not citations or (citations[-1].source, citations[-1].size) != (row.source, row.size):
                    citations.append(row)
            elif isinstance(row, ExpiryRow):
                expiries.setdefault(self._locate(row.source, store_id), []).append(row)
            elif row.state == "pin":
                pinned.add(row.store)
            else:
                files[row.store] = row
                self._held[row.store] += row.size if row.state == "intact" else math.inf
        for store, rows in expiries.items():
            self._held[store] = math.inf
            judge_removals(self._tree, rows, is_lost_pin=store in pinned and store not in files)
        counted = set()
        for row in citations:
            store = self._locate(row.source, store_id)
            if store not in files:
                self._judge_absence(row, store, expiries.get(store, ()))
            elif files[store].state == "intact":
                self._judge_size(row, files[store], is_first=store not in counted)
                counted.add(store)

    def _judge_size(self, row: CitationRow, file: FileRow, *, is_first: bool) -> None:
        if is_first:
            self._cited[file.store] += file.size
        if row.size != file.size:
            message = f"The reference to payload {_short_hash(row)} gives the wrong size."
            self._tree.fail(PAYLOAD_SIZE, row.source, row.line, message, expected=file.size, found=row.size)

    def _judge_absence(self, row: CitationRow, store: int | None, expiries: Iterable[ExpiryRow]) -> None:
        store_id = row.key[:-65]
        statuses = Counter(expiry.status for expiry in expiries)
        self._held[store] = math.inf
        if statuses["removed"] or statuses["intent"] > statuses["failed"]:
            self._tree.fail(PAYLOAD_EXPIRED, row.source, row.line, f"Payload {_short_hash(row)} has expired.")
        elif row.source in self._unseen_upkeep:
            return
        elif store is not None:
            self._tree.fail(PAYLOAD_MISSING, row.source, row.line, f"Payload {_short_hash(row)} is not in its store.")
        elif (row.source, store_id) not in self._absent:
            self._absent.add((row.source, store_id))
            self._tree.fail(PAYLOAD_MISSING, row.source, row.line, f"The store payloads/{store_id} is not in the tree.")

    def judge_quotas(self) -> None:
        for totals in self._tree.streams:
            declares = totals.quota is not None or totals.refusal is not None
            store = self._locate(totals.source, totals.stream_id) if totals.stream_id and declares else None
            if store is not None:
                judge_store_size(self._tree, totals, self._stores[store], self._cited[store], self._held[store])


def _cited_once(group: list[PayloadTable]) -> FileRow | None:
    """The common case: an intact file that is not empty, and one reference that gives its size."""
    cited, file = group[0], group[-1]
    if len(group) == 2 and type(cited) is CitationRow and type(file) is FileRow:
        return file if file.state == "intact" and cited.size == file.size > 0 else None
    return None


def _short_hash(row: Row) -> str:
    return row.key[-64:-52]
