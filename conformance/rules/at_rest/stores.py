"""Payload stores: each file by itself, then the merge of files with the references and expiries that name them."""

from __future__ import annotations

import math
import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ...evidence.decoding import plain
from ...evidence.inventory import Inventory
from ...evidence.trees import Node
from ..judgement import Judgement
from .rows import CitationRow, ExpiryRow, FileRow, PayloadTable, Row, StreamTotals

_ENTRY = re.compile(r"([0-9a-f]{64})(\.pin)?")


def judge_entry(judgement: Judgement, store: int, store_id: str, node: Node) -> FileRow | None:
    """Judge a store's entry by its name. A row whose state is `unread` stands for a payload."""
    match = _ENTRY.fullmatch(node.name)
    if match is None:
        kinds = {".tmp": "a staging file", ".lock": "a lock"}
        what = kinds.get(os.path.splitext(node.name)[1], "something that is neither a payload nor a pin")
        judgement.fail("payload.leftover", f"The store holds {what}.", path=node.path)
        return None
    if not match[2] and not stat.S_ISREG(node.mode):
        judgement.fail("layout.irregular-file", "This payload is not a regular file, and was not read.", path=node.path)
    return FileRow(f"{plain(store_id)}/{match[1]}", store, "pin" if match[2] else "unread")


def judge_content(judgement: Judgement, node: Node, row: FileRow, digest: str, size: int) -> None:
    row.state, row.size = "intact" if digest == node.name else "damaged", size
    if row.state == "damaged":
        message = f"The {size} bytes of this payload do not have the hash that names it."
        judgement.fail("payload.hash", message, path=node.path, expected=node.name, found=digest)


class Stores:
    """`unseen_upkeep` names the documents whose maintenance streams were not given."""

    def __init__(
        self, judgement: Judgement, inventory: Inventory, streams: Sequence[StreamTotals], unseen_upkeep: frozenset[int]
    ) -> None:
        self._judgement = judgement
        self._documents = inventory.documents
        self._stores = inventory.stores
        self._streams = streams
        self._unseen_upkeep = unseen_upkeep
        self._by_id: dict[str, dict[str, int]] = {}  # by stream id, then by the audit directory that holds it
        for index, node in enumerate(self._stores):
            self._by_id.setdefault(plain(node.name), {})[os.path.dirname(node.folder)] = index
        self._absent: set[tuple[int, str]] = set()
        self._cited: Counter[int] = Counter()  # the bytes in each store that records refer to
        self._held: defaultdict[int | None, float] = defaultdict(int)  # the most that each can ever have held

    def _fail(self, rule: str, source: int, line: int | None, message: str, **details: Any) -> None:
        self._judgement.fail(rule, message, path=self._documents[source].path, line=line, **details)

    def _locate(self, source: int, store_id: str) -> int | None:
        """Find a store by its stream id. Of several copies, take the one beside the stream that names it."""
        copies = self._by_id.get(store_id, {})
        if len(copies) > 1:
            folder = self._documents[source].folder
            for root in (folder, os.path.dirname(folder)):  # A maintenance stream lies one level down.
                if root in copies:
                    return copies[root]
        return next(iter(copies.values()), None)

    def judge_payloads(self, groups: Iterable[list[PayloadTable]]) -> None:
        """Take the rows of each payload. There is more than one file only where a store was copied."""
        for group in groups:
            store_id = group[0].key[:-65]
            files: dict[int | None, FileRow] = {}
            pinned: set[int | None] = set()
            citations: list[CitationRow] = []
            expiries: dict[int | None, list[ExpiryRow]] = {}
            for row in group:
                if isinstance(row, CitationRow):
                    citations.append(row)
                elif isinstance(row, ExpiryRow):
                    expiries.setdefault(self._locate(row.source, store_id), []).append(row)
                elif row.state == "pin":
                    pinned.add(row.store)
                else:
                    files[row.store] = row
                    self._held[row.store] += row.size if row.state == "intact" else math.inf
            for store, rows in expiries.items():
                self._judge_expiries(rows, store, is_lost_pin=store in pinned and store not in files)
            counted = set()
            for row in citations:
                store = self._locate(row.source, store_id)
                if store not in files:
                    self._judge_absence(row, store, expiries.get(store, ()))
                elif files[store].state == "intact":
                    self._judge_size(row, files[store], is_first=store not in counted)
                    counted.add(store)
        if self._cited:
            self._judgement.exercise("payload.size", "payload.missing", "payload.expired")

    def _judge_size(self, row: CitationRow, file: FileRow, *, is_first: bool) -> None:
        if is_first:
            self._cited[file.store] += file.size
        if row.size != file.size:
            message = f"The reference to payload {_short_hash(row)} gives the wrong size."
            self._fail("payload.size", row.source, row.line, message, expected=file.size, found=row.size)

    def _judge_expiries(self, rows: list[ExpiryRow], store: int | None, *, is_lost_pin: bool) -> None:
        self._held[store] = math.inf
        for row in rows:
            if row.status == "removed":
                self._judgement.exercise("expiry.pinned")
                if is_lost_pin:
                    self._fail(
                        "expiry.pinned", row.source, row.line, f"Payload {_short_hash(row)} was removed, but has a pin."
                    )

    def _judge_absence(self, row: CitationRow, store: int | None, expiries: Iterable[ExpiryRow]) -> None:
        store_id = row.key[:-65]
        statuses = Counter(expiry.status for expiry in expiries)
        self._held[store] = math.inf
        if statuses["removed"] or statuses["intent"] > statuses["failed"]:
            self._fail("payload.expired", row.source, row.line, f"Payload {_short_hash(row)} has expired.")
        elif row.source in self._unseen_upkeep:
            return
        elif store is not None:
            self._fail("payload.missing", row.source, row.line, f"Payload {_short_hash(row)} is not in its store.")
        elif (row.source, store_id) not in self._absent:
            self._absent.add((row.source, store_id))
            self._fail("payload.missing", row.source, row.line, f"The store payloads/{store_id} is not in the tree.")

    def judge_quotas(self) -> None:
        for totals in self._streams:
            if totals.stream_id is None or (totals.quota is None and totals.refusal is None):
                continue
            store = self._locate(totals.source, totals.stream_id)
            if store is None:
                continue
            if totals.quota is not None and self._cited[store] > totals.quota:
                message, expected = "The store holds more than `quota_bytes`.", f"at most {totals.quota:.0f} bytes"
                path, found = self._stores[store].path, self._cited[store]
                self._judgement.fail("quota.within-limits", message, path=path, expected=expected, found=found)
            refusal, held = totals.refusal, self._held[store]
            if refusal and held <= refusal.room:
                quota = refusal.room + refusal.size
                message = f"{refusal.size} bytes are omitted as quota, but the store holds only {held} of {quota:.0f}."
                self._fail("quota.reason-justified", totals.source, refusal.line, message)


def _short_hash(row: Row) -> str:
    return row.key[-64:-52]
