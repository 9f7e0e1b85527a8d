"""The merge of turns: each counts once, and the rules that span streams get all of its rows together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter

from ..model.results import Summary
from ..rules import auxiliary, link, stream, turn
from ..rules.rows import LinkRow, ShareRow, StreamLinkRow, TreeScan, TurnRow, TurnTable


def merge_streams(tree: TreeScan) -> Summary:
    stream.judge_copies(tree)
    summary = Summary(streams=len(tree.streams))
    lost: dict[str, int] = {}
    for totals in tree.streams:
        summary.records += totals.records
        summary.malformed_lines += totals.malformed_lines
        stream_id = tree.ids[totals.source]
        lost[stream_id] = max(lost.get(stream_id, 0), totals.lost_records)
    summary.lost_records = sum(lost.values())
    return summary


def merge_turns(
    tree: TreeScan, groups: Iterable[list[TurnTable]], summary: Summary, share: Callable[[ShareRow], None]
) -> None:
    """Take the rows of each turn id. Shares of derived totals go to `share`, to be grouped in their turn."""
    for group in groups:
        row = group[0] if len(group) == 1 and type(group[0]) is TurnRow else _judge_group(tree, group, share)
        if row is None:
            continue
        summary.turns += 1
        tokens_in, tokens_out = row.tokens
        if tokens_in is not None:
            summary.input_tokens = (summary.input_tokens or 0) + tokens_in
        if tokens_out is not None:
            summary.output_tokens = (summary.output_tokens or 0) + tokens_out
        if not row.end:
            summary.unresolved_turns += 1
            turn.fail_unresolved(tree, row)


def _judge_group(tree: TreeScan, group: list[TurnTable], share: Callable[[ShareRow], None]) -> TurnRow | None:
    rows = [row for row in group if type(row) is TurnRow]
    starts = sorted((row for row in rows if row.start), key=attrgetter("source", "start"))
    ends = sorted((row for row in rows if row.end), key=attrgetter("source", "end"))
    turn.judge_once(tree, starts, ends)
    homes = {name for row in rows for name in (tree.ids[row.source], tree.stem(row.source))}
    for row in group:
        if type(row) is StreamLinkRow:
            link.judge_stream_link(tree, row)
        elif type(row) is LinkRow:
            if tree.streams:  # or else a transcript or an outcome was given by itself
                link.judge_turn_link(tree, row, homes)
            if starts:
                auxiliary.judge_claims(tree, row, starts[0])
            if row.derived:
                tokens = ends[0].tokens if ends else None
                share(ShareRow(f"{row.source}:{row.line}", row.source, row.line, row.derived, tokens))
    return next(iter(ends or starts), None)
