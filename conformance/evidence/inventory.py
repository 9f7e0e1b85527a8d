"""What a tree holds, going by names alone."""

from __future__ import annotations

import stat
from operator import attrgetter

from msgspec import Struct, field

from .trees import Node, Tree

OUTCOME_NAME = "outcome.json"


class Inventory(Struct):
    """Every list is in the order of a sorted walk. `documents` are streams, transcripts and job outcomes."""

    documents: list[Node] = field(default_factory=list)
    stores: list[Node] = field(default_factory=list)
    reservations: list[Node] = field(default_factory=list)
    irregular: list[Node] = field(default_factory=list)
    unreadable: list[tuple[str, str]] = field(default_factory=list)

    def walk(self, tree: Tree, root: str) -> None:
        """Add all that lies under a directory, following no links and entering no stores."""
        pending = [(root, False)]
        while pending:
            path, named_payloads = pending.pop()
            nodes = self._list(tree, path)
            # Someone's own folder may happen to be called payloads, too.
            holds_stores = named_payloads and not any(node.name.endswith(".jsonl") for node in nodes)
            folders = []
            for node in nodes:
                is_document = node.name.endswith(".jsonl") or node.name == OUTCOME_NAME
                if stat.S_ISREG(node.mode):
                    if is_document:
                        self.documents.append(node)
                elif not stat.S_ISDIR(node.mode) or is_document:
                    self.irregular.append(node)
                elif holds_stores:
                    self.stores.append(node)
                elif node.name.startswith(".") and node.name.endswith(".writer"):
                    self.reservations.append(node)
                else:
                    folders.append((node.path, node.name == "payloads"))
            pending += reversed(folders)

    def _list(self, tree: Tree, path: str) -> list[Node]:
        try:
            return sorted(tree.children(path), key=attrgetter("name"))
        except FileNotFoundError:
            return []
        except OSError as error:
            self.unreadable.append((path, error.strerror or str(error)))
            return []
