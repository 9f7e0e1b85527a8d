"""What the names in a tree show, before any file is opened."""

from __future__ import annotations

import stat

from corteza_ref.format.inventory import Inventory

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
    statement="A file that only looks like a stream, by its name or its first line, is passed over.",
    hint="To have it judged as a stream all the same, name it on the command line.",
    source="reading",
    level="note",
    explained_by=("fault", "death"),
)
LAYOUT_MOVED_AWAY = Rule(
    "layout.moved-away",
    statement="A stream that was archived elsewhere, or a rotated part that is gone, is named and not judged.",
    hint="Add the pack or the part to the command's paths.",
    source="reading",
    level="note",
)

_IRREGULAR = {stat.S_IFLNK: "a symbolic link", stat.S_IFIFO: "a FIFO", stat.S_IFDIR: "a directory"}


def judge_layout(judgement: Judgement, inventory: Inventory) -> None:
    if inventory.documents:
        judgement.exercise(LAYOUT_IRREGULAR_FILE, LAYOUT_UNREADABLE, LAYOUT_FOREIGN_FILE, LAYOUT_MOVED_AWAY)
    for node in inventory.irregular:
        kind = _IRREGULAR.get(stat.S_IFMT(node.mode), "a socket or a device")
        judgement.fail(LAYOUT_IRREGULAR_FILE, f"This is {kind}, and was not read.", path=node.path)
    for node in inventory.lookalikes:
        judgement.fail(LAYOUT_FOREIGN_FILE, "This may hold records, and was not read.", path=node.path)
    for trace in inventory.archived:
        message = f"Stream {trace.stream_id} was archived to {trace.pack or 'a pack elsewhere'}, and was not judged."
        judgement.fail(LAYOUT_MOVED_AWAY, message, path=trace.path)
    for part in (part for node in inventory.documents for part in node.parts if part.follows_loss):
        judgement.fail(LAYOUT_MOVED_AWAY, "The rotated part before this one is not in the tree.", path=part.path)
