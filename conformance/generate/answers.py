"""expected.json. Its lists wait in temporary files, so that memory stays flat."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from corteza_ref.audit.encoding import to_json
from corteza_ref.private_files import create_file

from ..model.results import Summary
from ..rules.catalogue import CATALOGUE
from .models import NANO, Usage

VERSION = 1
FILE_NAME = "expected.json"
LISTS = ("faults", "findings", "permitted_findings", "secrets", "streams", "turns")


class Totals(msgspec.Struct):
    """What a cost report shows beside the summary."""

    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    known_cost: float | None = None
    turns_without_usage: int = 0
    turns_without_cost: int = 0


def _plus(total: int | None, count: int | None) -> int | None:
    return total if count is None else (total or 0) + count


def finding(rule: str, path: str | None, line: int | None) -> dict[str, object]:
    return {"rule": rule, "level": CATALOGUE[rule].level_in("check"), "path": path, "line": line}


class Answers:
    def __init__(self, folder: Path) -> None:
        self.summary = Summary()
        self._totals = Totals()
        self._cost: int | None = None
        self._folder = folder
        self._lists = {name: tempfile.TemporaryFile(dir=folder) for name in LISTS}  # noqa: SIM115

    def close(self) -> None:
        for file in self._lists.values():
            file.close()

    def add(self, name: str, entry: Mapping[str, object]) -> None:
        self._lists[name].write(b",\n    " + to_json(entry))

    def finding(self, rule: str, path: str | None, line: int | None, *, required: bool = True) -> None:
        self.add("findings" if required else "permitted_findings", finding(rule, path, line))

    def stream(self, reading: Mapping[str, Any]) -> None:
        self.summary.streams += 1
        self.summary.records += reading["records"]
        self.summary.malformed_lines += reading["n_malformed"]
        self.add("streams", reading)

    def turn(self, labels: Mapping[str, object], status: str | None, usage: Usage | None) -> None:
        """`status` is None for a turn with no ending on record."""
        summary, totals = self.summary, self._totals
        self.add("turns", {**labels, "status": status, "usage": usage and usage.fields()})
        summary.turns += 1
        if status is None:
            summary.unresolved_turns += 1
        elif usage is None:
            totals.turns_without_usage += 1
        else:
            summary.input_tokens = _plus(summary.input_tokens, usage.input_tokens)
            summary.output_tokens = _plus(summary.output_tokens, usage.output_tokens)
            totals.cache_read_input_tokens = _plus(totals.cache_read_input_tokens, usage.cache_read_input_tokens)
            written = usage.cache_creation_input_tokens
            totals.cache_creation_input_tokens = _plus(totals.cache_creation_input_tokens, written)
            totals.turns_without_cost += usage.cost is None
            self._cost = _plus(self._cost, usage.cost)

    def write(self, generator: Mapping[str, object]) -> None:
        self._totals.known_cost = None if self._cost is None else self._cost / NANO
        head = {"generator": generator, "summary": self.summary, "totals": self._totals}
        with open(create_file(self._folder / FILE_NAME), "wb") as file:
            file.write(b'{\n  "version": %d' % VERSION)
            for name, value in head.items():
                file.write(b',\n  "%b": %b' % (name.encode(), to_json(value)))
            for name, entries in self._lists.items():
                closing = b"\n  ]" if entries.tell() else b"]"
                file.write(b',\n  "%b": [' % name.encode())
                entries.seek(1)  # past the first comma
                shutil.copyfileobj(entries, file)
                file.write(closing)
            file.write(b"\n}\n")
