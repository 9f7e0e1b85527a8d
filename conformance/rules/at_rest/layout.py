"""What the names and modes in a tree show, before any file is opened."""

from __future__ import annotations

import os
import stat

from ...evidence.inventory import Inventory
from ...evidence.trees import Node
from ..judgement import Judgement

_IRREGULAR = {stat.S_IFLNK: "a symbolic link", stat.S_IFIFO: "a FIFO", stat.S_IFDIR: "a directory"}


def judge_layout(judgement: Judgement, inventory: Inventory) -> None:
    if inventory.documents:
        judgement.exercise("layout.irregular-file", "layout.unreadable", "layout.foreign-file", "privacy.loose-mode")
    if any(not node.named for node in inventory.documents):
        judgement.exercise("reservation.leftover")
    for node in inventory.irregular:
        kind = _IRREGULAR.get(stat.S_IFMT(node.mode), "a socket or a device")
        judgement.fail("layout.irregular-file", f"This is {kind}, and was not read.", path=node.path)
    sizes = {node.path: node.size for node in inventory.documents} if inventory.reservations else {}
    for node in inventory.reservations:
        size = sizes.get(os.path.join(node.folder, f"{node.name[1:].removesuffix('.writer')}.jsonl"))
        beside = "with no stream" if size is None else f"beside {'a written' if size else 'an empty'} stream"
        judgement.fail("reservation.leftover", f"A reservation remains, {beside}.", path=node.path)


def judge_mode(judgement: Judgement, node: Node) -> bool:
    """Report a file or a store that others can reach, and say whether it is one."""
    if os.name != "posix" or not node.mode & 0o077 or not (stat.S_ISREG(node.mode) or stat.S_ISDIR(node.mode)):
        return False
    expected, found = "0700" if stat.S_ISDIR(node.mode) else "0600", f"{stat.S_IMODE(node.mode):04o}"
    judgement.fail("privacy.loose-mode", "This is open to other users.", path=node.path, expected=expected, found=found)
    return True
