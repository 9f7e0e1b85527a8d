"""The merge of turns: each counts once, begins and ends once, and is where references say that it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any

from ...evidence.trees import Node
from ...model.results import Summary
from ..judgement import Judgement
from .rows import LinkRow, ShareRow, StreamLinkRow, StreamTotals, Tokens, TurnRow, TurnTable


class Links:
    def __init__(self, judgement: Judgement, documents: Sequence[Node], streams: Sequence[StreamTotals]) -> None:
        self.summary = Summary(streams=len(streams))
        self._judgement = judgement
        self._documents = documents
        self._streams = streams
        self._ids = {totals.source: totals.stream_id or self._stem(totals.source) for totals in streams}
        self._present = {*self._ids.values(), *map(self._stem, self._ids)}
        self._holed = {self._ids[totals.source] for totals in streams if totals.has_holes}

    def _stem(self, source: int) -> str:
        return self._documents[source].name.removesuffix(".jsonl")

    def _fail(self, rule: str, source: int, line: int | None, message: str, **details: Any) -> None:
        self._judgement.fail(rule, message, path=self._documents[source].path, line=line or None, **details)

    def judge_streams(self) -> None:
        originals: dict[str, int] = {}
        lost: dict[str, int] = {}
        for totals in self._streams:
            self.summary.records += totals.records
            self.summary.malformed_lines += totals.malformed_lines
            stream_id = self._ids[totals.source]
            lost[stream_id] = max(lost.get(stream_id, 0), totals.lost_records)
            if totals.stream_id and (original := originals.setdefault(stream_id, totals.source)) != totals.source:
                message = f"Stream {stream_id} is also in {self._documents[original].path}."
                self._fail("stream.copied", totals.source, None, message)
        self.summary.lost_records = sum(lost.values())
        if originals:
            self._judgement.exercise("stream.copied")

    def judge_turns(self, groups: Iterable[list[TurnTable]], share: Callable[[ShareRow], None]) -> None:
        """Take the rows of each turn id. Shares of derived totals go to `share`, to be grouped in their turn."""
        summary = self.summary
        for group in groups:
            turn = group[0]
            if len(group) > 1 or type(turn) is not TurnRow:
                merged = self._judge_group(group, share)
                if merged is None:
                    continue
                turn = merged
            summary.turns += 1
            tokens_in, tokens_out = turn.tokens
            if tokens_in is not None:
                summary.input_tokens = (summary.input_tokens or 0) + tokens_in
            if tokens_out is not None:
                summary.output_tokens = (summary.output_tokens or 0) + tokens_out
            if not turn.end:
                summary.unresolved_turns += 1
                self._fail("turn.unresolved", turn.source, turn.start, f"Turn {turn.key} has no turn_end.")

    def _judge_group(self, group: list[TurnTable], share: Callable[[ShareRow], None]) -> TurnRow | None:
        lives = [row for row in group if type(row) is TurnRow]
        starts = sorted((life for life in lives if life.start), key=attrgetter("source", "start"))
        ends = sorted((life for life in lives if life.end), key=attrgetter("source", "end"))
        self._judge_once(starts, "turn.started-once", "start")
        self._judge_once(ends, "turn.ended-once", "end")
        homes = {name for life in lives for name in (self._ids[life.source], self._stem(life.source))}
        for row in group:
            if type(row) is LinkRow:
                self._judge_link(row, homes, starts[0] if starts else None)
                if row.derived:
                    tokens = ends[0].tokens if ends else None
                    share(ShareRow(f"{row.source}:{row.line}", row.source, row.line, row.derived, tokens))
            elif type(row) is StreamLinkRow and row.key not in self._present:
                self._fail("link.dangling", row.source, row.line, f"Stream {row.key} is not in the tree.")
        return next(iter(ends or starts), None)

    def _judge_once(self, lives: list[TurnRow], rule: str, edge: str) -> None:
        """A copy of the stream may hold the same start or end again."""
        for before, life in pairwise(lives):
            is_copy = before.source != life.source and self._ids[before.source] == self._ids[life.source]
            if not is_copy or (edge == "end" and before.tokens != life.tokens):
                place = f"line {getattr(before, edge)}"
                if before.source != life.source:
                    place += f" of {self._documents[before.source].path}"
                self._fail(rule, life.source, getattr(life, edge), f"Turn {life.key} was already {edge}ed on {place}.")

    def _judge_link(self, link: LinkRow, homes: set[str], start: TurnRow | None) -> None:
        if not self._streams:
            return  # a transcript or an outcome was given by itself
        self._judgement.exercise("link.dangling")
        if link.stream not in homes and (homes or link.stream not in self._holed):
            where = f"is not in stream {link.stream}" if link.stream in self._present else "is not in the tree"
            self._fail("link.dangling", link.source, link.line, f"Turn {link.key} {where}.")
        for relation in ("parent", "dispatch"):
            claimed, own = getattr(link, relation), getattr(start, relation, None)
            if claimed and own and claimed != own:
                message = f"The origin of child turn {link.key} names another {relation}."
                self._fail("auxiliary.lineage", link.source, link.line, message, expected=claimed, found=own)

    def judge_derived(self, groups: Iterable[list[ShareRow]]) -> None:
        for group in groups:
            shares = [row.share for row in group if row.share is not None]
            if len(shares) == len(group):
                claim = group[0]
                self._judgement.exercise("usage.derived")
                expected = _add([share[0] for share in shares]), _add([share[1] for share in shares])
                if claim.derived != expected:
                    message = "Derived usage is not the canonical usage of the turns in `usage_turns`."
                    details = {"expected": _named(expected), "found": _named(claim.derived)}
                    self._fail("usage.derived", claim.source, claim.line, message, **details)


def _add(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _named(tokens: Tokens) -> dict[str, int | None]:
    return {"input_tokens": tokens[0], "output_tokens": tokens[1]}
