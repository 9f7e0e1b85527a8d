"""The order of a check: the layout, the documents, the stores, then the merge."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any, Protocol

from corteza_ref.format.inventory import Inventory
from corteza_ref.format.spill import Spool
from corteza_ref.format.tree import Node

from ..model.results import Summary
from ..rules.judgement import Judgement
from ..rules.layout import judge_layout
from ..rules.payload import Stores
from ..rules.reservation import judge_remaining
from ..rules.rows import ShareRow, TreeScan
from ..rules.usage.derived import judge_shares
from .merge import merge_streams, merge_turns
from .reading import Reading
from .stores import Run, all_entries, judge_entries

Step = Callable[[Reading, Any], None]


class Schedule(Protocol):
    """Has a step of `Reading` applied to all of the items, and the results added to `whole`."""

    def __call__(self, whole: Reading, step: Step, items: Iterable[tuple[Any, Node]], /) -> None: ...


def in_one_go(whole: Reading, step: Step, items: Iterable[tuple[Any, Node]]) -> None:
    step(whole, list(items))


def examine(
    whole: Reading,
    inventory: Inventory,
    schedule: Schedule = in_one_go,
    entries: Callable[[Reading, Sequence[Node]], Iterable[Run]] = all_entries,
    unseen_upkeep: frozenset[int] = frozenset(),
) -> Summary:
    judge_layout(whole.judgement, inventory)
    judge_remaining(whole.judgement, inventory)
    for path, reason in inventory.unreadable:
        whole.unreadable(path, reason)
    schedule(whole, Reading.read_documents, enumerate(inventory.documents))
    # A live writer stores a payload before it cites it, so the stores are listed last.
    if whole.options.payloads and not whole.stopped:
        schedule(whole, Reading.read_payloads, judge_entries(whole, inventory.stores, entries(whole, inventory.stores)))
    # What is absent from a tree that was read in part proves nothing.
    stopped = whole.stopped
    tree = TreeScan(Judgement() if stopped else whole.judgement, inventory.documents, whole.streams)
    summary = merge_streams(tree)
    with closing(Spool[ShareRow](ShareRow)) as shares:
        merge_turns(tree, whole.turns.groups(), summary, shares.add)
        judge_shares(tree, shares.groups())
    if whole.options.payloads and not stopped:
        merge = Stores(tree, inventory.stores, unseen_upkeep)
        merge.judge_payloads(whole.payloads.groups())
        merge.judge_quotas()
    return summary
