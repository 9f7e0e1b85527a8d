"""Fills in the values of a command that only the runner knows."""

from __future__ import annotations

import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from .model import PLACEHOLDER

MEASURED = ("store_bytes", "turn_bytes")


class Values:
    def __init__(self, root: Path, measured: Mapping[str, int]) -> None:
        self.kept: dict[str, Any] = {}
        self.root = root
        self._measured = measured

    def fill(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.fill(item) for item in value]
        if not isinstance(value, dict):
            return value
        if PLACEHOLDER in value:
            return self._resolve(value)
        return {key: self.fill(item) for key, item in value.items()}

    def _resolve(self, placeholder: dict[str, Any]) -> Any:
        match placeholder[PLACEHOLDER]:
            case "dir":
                return str(self.root / placeholder.get("join", ""))
            case "relative_dir":  # `..` stops at `/`, so this leads there from wherever a launcher has moved
                return os.path.join(*[os.pardir] * 40, *self.root.parts[1:])
            case "repeat":
                before, after = placeholder.get("between", ("", ""))
                return before + placeholder["text"] * placeholder["times"] + after
            case "kept":
                return _part(self.kept.get(placeholder["name"]), placeholder)
            case "ref":
                return _part(self._ref(placeholder["text"].encode()), placeholder)
            case name:
                return max(0, self._measured[name] + placeholder.get("plus", 0))

    def _ref(self, content: bytes) -> dict[str, Any]:
        """If the writer failed to store the text, the ref names a store that does not exist."""
        digest = sha256(content).hexdigest()
        store = min((path.parent for path in self.root.rglob(digest)), default=self.root / "payloads" / "absent")
        return {"store": str(store), "hash": digest, "bytes": len(content), "format": "text", "status": "stored"}


def _part(value: Any, placeholder: dict[str, Any]) -> Any:
    for key in placeholder.get("at", ()):
        value = value.get(key) if isinstance(value, dict) else None
    return value
