"""Generated audit directories. Each is made when it is first asked for, and comes with its right answers."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from corteza_conformance.generate import Shape, generate
from corteza_conformance.model.results import Summary

TURNS_IN_200_MB = 16_500


def _one_stream(turns: int, **options: Any) -> dict[str, Any]:
    return {"turns": turns, "shape": Shape(turns_per_stream=turns, children=False), **options}


RECIPES = {
    "tiny": _one_stream(3),
    "small": _one_stream(TURNS_IN_200_MB // 10, secrets=True),
    "large": _one_stream(TURNS_IN_200_MB),
    "few": {"turns": TURNS_IN_200_MB // 10},
    "many": {"turns": TURNS_IN_200_MB},
    "crowd": {"turns": 10_000, "shape": Shape(turns_per_stream=1, minimal=True)},
    "payloads": {"turns": 250, "shape": Shape(minimal=True, output_bytes=1_000_000)},
}


@dataclass
class Input:
    audit: Path
    summary: Summary

    @cached_property
    def streams(self) -> list[Path]:
        return sorted(self.audit.rglob("*.jsonl"))

    @cached_property
    def label(self) -> str:
        size = sum(stream.stat().st_size for stream in self.streams)
        amount = f"{size / 1e6:,.0f} MB" if size > 1e6 else f"{size / 1e3:.0f} KB"
        return f"{amount}, {len(self.streams):,} stream{'s' * (len(self.streams) > 1)}"

    @cached_property
    def payloads(self) -> list[Path]:
        return [file for file in self.audit.glob("**/payloads/*/*") if len(file.name) == 64]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        return [json.loads(line) for stream in self.streams for line in stream.read_bytes().splitlines()]


class Inputs(dict[str, Input]):
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def __missing__(self, name: str) -> Input:
        self[name] = Input(Path(name, "audit"), generate(name, seed=self.seed, **RECIPES[name]))
        os.sync()  # or the kernel would write it back while something is timed
        return self[name]

    @cached_property
    def mix(self) -> Counter[str]:
        """How often each type of record occurs."""
        return Counter(record["type"] for record in self["small"].records)
