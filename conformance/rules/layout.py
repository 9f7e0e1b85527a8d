"""What the names in a tree show, before any file is opened."""

from __future__ import annotations

import stat

from ..evidence.inventory import Inventory
from .judgement import Judgement
from .rule import Rule

LAYOUT_IRREGULAR_FILE = Rule(
    "layout.irregular-file",
    statement="Streams and payloads are regular files. Symbolic links, FIFOs and devices are never opened.",
    hint="Put the file itself there. To check what a link points to, name it on the command line.",
    source="reading",
    level="warning",
    explained_by=("fault", "planted"),
)
LAYOUT_UNREADABLE = Rule(
    "layout.unreadable",
    statement="Every stream, payload and directory can be read.",
    hint="Audit files are private: run the check as their owner, or on a copy that you can read.",
    source="reading",
    level="warning",
)
LAYOUT_FOREIGN_FILE = Rule(
    "layout.foreign-file",
    statement="A `.jsonl` file that is neither a stream nor a transcript is passed over.",
    hint="To have it judged as a stream all the same, name it on the command line.",
    source="reading",
    level="note",
    explained_by=("fault", "death"),
)


_IRREGULAR = {stat.S_IFLNK: "a symbolic link", stat.S_IFIFO: "a FIFO", stat.S_IFDIR: "a directory"}


def judge_layout(judgement: Judgement, inventory: Inventory) -> None:
    if inventory.documents:
        judgement.exercise(LAYOUT_IRREGULAR_FILE, LAYOUT_UNREADABLE, LAYOUT_FOREIGN_FILE)
    for node in inventory.irregular:
        kind = _IRREGULAR.get(stat.S_IFMT(node.mode), "a socket or a device")
        judgement.fail(LAYOUT_IRREGULAR_FILE, f"This is {kind}, and was not read.", path=node.path)
