"""Payload stores: each file by itself, then the merge of files with the references and expiries that name them."""

from __future__ import annotations

import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ...evidence.decoding import plain
from ...evidence.inventory import Inventory
from ...evidence.trees import Node
from ..judgement import Judgement
from .rows import CitationRow, ExpiryRow, FileRow, PayloadTable, StreamTotals

_ENTRY = re.compile(r"([0-9a-f]{64})(\.pin)?")


def judge_entry(judgement: Judgement, store: int, store_id: str, node: Node) -> FileRow | None:
    """Judge a store's entry by its name. A row whose state is `unread` stands for a payload."""
    match = _ENTRY.fullmatch(node.name)
    if match is None:
        kinds = {".tmp": "a staging file", ".lock": "a lock"}
        what = kinds.get(os.path.splitext(node.name)[1], "something that is neither a payload nor a pin")
        judgement.fail("payload.leftover", f"the store holds {what}", path=node.path)
        return None
    if not match[2] and not stat.S_ISREG(node.mode):
        judgement.fail("layout.irregular-file", "this payload is not a regular file, and was not read", path=node.path)
    return FileRow(f"{plain(store_id)}/{match[1]}", store, "pin" if match[2] else "unread")


def judge_content(judgement: Judgement, node: Node, row: FileRow, digest: str, size: int) -> None:
    row.state, row.size = "intact" if digest == node.name else "damaged", size
    if row.state == "damaged":
        message = f"the {size} bytes of this payload do not have the hash that names it"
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
        self._by_id: dict[str, list[int]] = {}
        for index, node in enumerate(self._stores):
            self._by_id.setdefault(plain(node.name), []).append(index)
        self._located: dict[tuple[int, str], int | None] = {}
        self._absent: set[tuple[int, str]] = set()
        self._held: Counter[int] = Counter()  # bytes, by store
        self._cited: Counter[int] = Counter()
        self._changed: set[int] = set()  # stores that may once have held more than they do now

    def _fail(self, rule: str, source: int, line: int | None, message: str, **details: Any) -> None:
        self._judgement.fail(rule, message, path=self._documents[source].path, line=line, **details)

    def _locate(self, source: int, store_id: str) -> int | None:
        """Find a store by its stream id. Of several copies, take the nearest to the stream that names it."""
        if (source, store_id) not in self._located:
            folder = self._documents[source].folder
            folders = (folder, os.path.dirname(folder))  # a maintenance stream lies one level down
            near = [os.path.join(name, "payloads") for name in folders]
            candidates = self._by_id.get(store_id, [])
            beside = (index for name in near for index in candidates if self._stores[index].folder == name)
            self._located[source, store_id] = next(beside, candidates[0] if candidates else None)
        return self._located[source, store_id]

    def judge_payloads(self, groups: Iterable[list[PayloadTable]]) -> None:
        for group in groups:
            store_id = group[0].key[:-65]
            files = {row.store: row for row in group if type(row) is FileRow and row.state != "pin"}
            cited = set()
            for row in group:
                if isinstance(row, FileRow):
                    self._held[row.store] += row.size
                    if row.state in ("damaged", "unread"):
                        self._changed.add(row.store)
                    continue
                store = self._locate(row.source, store_id)
                file = None if store is None else files.get(store)
                if isinstance(row, ExpiryRow):
                    self._judge_expiry(row, store, group, is_gone=file is None)
                elif file is None:
                    self._judge_absence(row, store, group)
                elif file.state == "intact":
                    if store not in cited:
                        cited.add(store)
                        self._cited[file.store] += file.size
                    if row.size != file.size:
                        message = f"the reference to payload {row.key[-64:-52]} gives the wrong size"
                        self._fail("payload.size", row.source, row.line, message, expected=file.size, found=row.size)
        if self._cited:
            self._judgement.exercise("payload.size", "payload.missing", "payload.expired")

    def _judge_expiry(self, row: ExpiryRow, store: int | None, group: list[PayloadTable], *, is_gone: bool) -> None:
        if store is None:
            return
        self._changed.add(store)
        if row.status == "removed":
            self._judgement.exercise("expiry.pinned")
            if is_gone and FileRow(row.key, store, "pin") in group:
                self._fail("expiry.pinned", row.source, row.line, f"payload {row.key[-64:-52]} is pinned")

    def _judge_absence(self, row: CitationRow, store: int | None, group: list[PayloadTable]) -> None:
        store_id, name = row.key[:-65], f"payload {row.key[-64:-52]}"
        statuses = Counter(
            other.status
            for other in group
            if type(other) is ExpiryRow and self._locate(other.source, store_id) == store
        )
        if store is not None:
            self._changed.add(store)
        if statuses["removed"] or statuses["intent"] > statuses["failed"]:
            self._fail("payload.expired", row.source, row.line, f"{name} has expired")
        elif row.source in self._unseen_upkeep:
            return
        elif store is not None:
            self._fail("payload.missing", row.source, row.line, f"{name} is not in its store")
        elif (row.source, store_id) not in self._absent:
            self._absent.add((row.source, store_id))
            self._fail("payload.missing", row.source, row.line, f"the store payloads/{store_id} is not in the tree")

    def judge_quotas(self) -> None:
        for totals in self._streams:
            if totals.stream_id is None or (totals.quota is None and totals.refusal is None):
                continue
            store = self._locate(totals.source, totals.stream_id)
            if store is None:
                continue
            if totals.quota is not None and self._cited[store] > totals.quota:
                message, expected = "the store holds more than quota_bytes", f"at most {totals.quota:.0f} bytes"
                path, found = self._stores[store].path, self._cited[store]
                self._judgement.fail("quota.within-limits", message, path=path, expected=expected, found=found)
            refusal, held = totals.refusal, self._held[store]
            if refusal and store not in self._changed and held <= refusal.room:
                quota = refusal.room + refusal.size
                message = f"{refusal.size} bytes are omitted as quota, but the store holds only {held} of {quota:.0f}"
                self._fail("quota.reason-justified", totals.source, refusal.line, message)
