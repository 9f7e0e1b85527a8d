"""What records refer to is where they say that it is."""

from __future__ import annotations

from .rows import LinkRow, StreamLinkRow, TreeScan
from .rule import Rule

LINK_DANGLING = Rule(
    "link.dangling",
    statement="The turns and streams that records refer to are in the tree, unless a gap explains their absence.",
    hint="Check the whole audit directory, with the streams of child processes. A reference holds the turn's id and "
    "its own stream's path.",
    level="warning",
    explained_by=("fault", "death", "planted"),
)


def judge_turn_link(tree: TreeScan, link: LinkRow, homes: set[str]) -> None:
    """`homes` are the streams that hold the turn."""
    tree.judgement.exercise(LINK_DANGLING)
    if link.stream not in homes and (homes or link.stream not in tree.holed):
        where = f"is not in stream {link.stream}" if link.stream in tree.present else "is not in the tree"
        tree.fail(LINK_DANGLING, link.source, link.line, f"Turn {link.key} {where}.")


def judge_stream_link(tree: TreeScan, link: StreamLinkRow) -> None:
    if link.key not in tree.present:
        tree.fail(LINK_DANGLING, link.source, link.line, f"Stream {link.key} is not in the tree.")
