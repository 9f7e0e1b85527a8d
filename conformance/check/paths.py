"""From the paths that a user gave to an inventory."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence

from msgspec import Struct, field

from ..evidence.inventory import Inventory
from ..evidence.trees import Disk, Node
from ..model.results import Problem


class Survey(Struct):
    inventory: Inventory = field(default_factory=Inventory)
    problems: list[Problem] = field(default_factory=list)
    unseen_upkeep: set[int] = field(default_factory=set)  # lone streams whose expiry records were not given


def survey(paths: Sequence[str]) -> Survey:
    """A path that lies inside another, or is given twice, is taken once."""
    found = Survey()
    nodes: dict[str, Node] = {}
    for path in paths:
        try:
            status = os.stat(path)
        except OSError as error:
            found.problems.append(Problem("unreadable", f"{path} could not be read: {error.strerror}."))
            continue
        if stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
            node = Node(path, os.path.basename(path), status.st_mode, status.st_size, named=True)
            nodes.setdefault(os.path.realpath(path), node)
        else:
            hint = "Save what comes through a pipe to a file, and check that."
            found.problems.append(Problem("not-a-file", f"{path} is neither a regular file nor a directory.", hint))
    for real, node in nodes.items():
        is_walked = stat.S_ISDIR(node.mode) or real.endswith((".jsonl", f"{os.sep}outcome.json"))
        if is_walked and _has_ancestor(real, nodes):
            continue
        if stat.S_ISDIR(node.mode):
            found.inventory.walk(Disk(), node.path.rstrip(os.sep) or os.sep)
        else:
            _add_lone_file(found, node)
    return found


def _has_ancestor(path: str, given: dict[str, Node]) -> bool:
    while (parent := os.path.dirname(path)) != path:
        if parent in given:
            return True
        path = parent
    return False


def _add_lone_file(found: Survey, node: Node) -> None:
    """A stream that is given by itself brings its own store along, and nothing else."""
    if os.path.isdir(os.path.join(node.folder, "maintenance")):
        found.unseen_upkeep.add(len(found.inventory.documents))
    found.inventory.documents.append(node)
    name = node.name.removesuffix(".jsonl")
    folder = os.path.join(node.folder, "payloads")
    store = os.path.join(folder, name)
    if name.strip(".") and os.path.isdir(store) and not os.path.islink(store) and not os.path.islink(folder):
        found.inventory.stores.append(Node(store, name, os.stat(store).st_mode, 0))
