"""Fills in the values of a command that only the runner knows."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .model import PLACEHOLDER

MEASURED = ("store_bytes", "turn_bytes")


class Values:
    def __init__(self, root: Path, measured: Mapping[str, int]) -> None:
        self.kept: dict[str, Any] = {}
        self._root = root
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
                return str(self._root / placeholder.get("join", ""))
            case "repeat":
                return placeholder["text"] * placeholder["times"]
            case "kept":
                value = self.kept.get(placeholder["name"])
                for key in placeholder.get("at", ()):
                    value = value.get(key) if isinstance(value, dict) else None
                return value
            case name:
                return max(0, self._measured[name] + placeholder.get("plus", 0))
