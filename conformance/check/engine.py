"""The order of a check: the layout, the documents, the stores, then the merge."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from ..evidence.inventory import Inventory
from ..evidence.spool import Spool
from ..evidence.trees import Node
from ..model.results import Summary
from ..rules.at_rest import layout, stores
from ..rules.at_rest.links import Links
from ..rules.at_rest.rows import FileRow, ShareRow
from ..rules.judgement import Judgement
from .reading import Reading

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
    scratch: Callable[[], str] | None = None,
    unseen_upkeep: frozenset[int] = frozenset(),
) -> Summary:
    layout.judge_layout(whole.judgement, inventory)
    for path, reason in inventory.unreadable:
        whole.unreadable(path, reason)
    schedule(whole, Reading.read_documents, enumerate(inventory.documents))
    # A live writer stores a payload before it cites it, so the stores are listed last.
    if whole.options.payloads and not whole.stopped:
        schedule(whole, Reading.read_payloads, _store_entries(whole, inventory))
    # What is absent from a tree that was read in part proves nothing.
    stopped = whole.stopped
    links = Links(Judgement("check") if stopped else whole.judgement, inventory.documents, whole.streams)
    links.judge_streams()
    shares: Spool[ShareRow] = Spool(ShareRow, scratch)
    links.judge_turns(whole.turns.groups(), shares.add)
    links.judge_derived(shares.groups())
    if whole.options.payloads and not stopped:
        merge = stores.Stores(whole.judgement, inventory, whole.streams, unseen_upkeep)
        merge.judge_payloads(whole.payloads.groups())
        merge.judge_quotas()
    return links.summary


def _store_entries(whole: Reading, inventory: Inventory) -> Iterator[tuple[FileRow, Node]]:
    for index, store in enumerate(inventory.stores):
        is_loose = layout.judge_mode(whole.judgement, store)
        try:
            for node in whole.tree.children(store.path):
                if row := stores.judge_entry(whole.judgement, index, store.name, node):
                    is_loose = is_loose or layout.judge_mode(whole.judgement, node)
                    yield row, node
        except FileNotFoundError:
            continue
        except OSError as error:
            whole.unreadable(store.path, error.strerror or str(error))
