"""Hypothesis strategies for testing a reader. Streams are generated, so each comes with its answers."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from .answers import FILE_NAME
from .faults import FAULTS
from .generator import Shape
from .run import generate

__all__ = ["STREAM_FAULTS", "Stream", "damaged_streams", "records", "streams"]

Record = dict[str, Any]

STREAM_FAULTS = (
    *("torn-tail", "torn-line", "blank-line", "cut-character", "glued-lines", "glued-fragment", "invalid-utf8"),
    *("nul-run", "nul-padding", "nul-tail", "not-a-number", "missing-type", "torn-line-without-gap", "rewritten-line"),
)
"""The faults that leave a malformed line."""

_FREE_TEXT = ("role", "tool", "room", "provider", "wire", "condition_message", "reported_model", "stop_reason")
_SEEDS = st.integers(0, 2**32)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(-1e308, 1e308) | st.text(),
    lambda members: st.lists(members, max_size=3) | st.dictionaries(st.text(), members, max_size=3),
    max_leaves=5,
)


@dataclass(frozen=True)
class Stream:
    """A stream's bytes, with its entries from expected.json."""

    data: bytes = field(repr=False)
    reading: dict[str, Any]
    """What a reader must report: `records`, `n_malformed`, `malformed_lines` and the three flags."""
    turns: list[dict[str, Any]] = field(repr=False)
    faults: list[dict[str, Any]]


def _generate_streams(seed: int, turns: int, faults: Iterable[str], shape: Shape) -> list[Stream]:
    with tempfile.TemporaryDirectory() as name:
        generate(name, seed=seed, turns=turns, faults=faults, shape=shape)
        answers = json.loads(Path(name, FILE_NAME).read_bytes())
        return [
            Stream(
                Path(name, stream["path"]).read_bytes(),
                {key: value for key, value in stream.items() if key != "path"},
                [turn for turn in answers["turns"] if turn["stream"] == stream["path"]],
                [fault for fault in answers["faults"] if fault["path"] == stream["path"]],
            )
            for stream in answers["streams"]
        ]


def _one_stream(seed: int, turns: int, faults: Collection[str]) -> Stream:
    """A crash ends a stream, so faults can be spread over several. Prefer the one that has the most."""
    shape = Shape(turns_per_stream=turns + len(faults), children=False)
    found = [stream for stream in _generate_streams(seed, turns, faults, shape) if stream.faults or not faults]
    if not found:
        raise ValueError(f"these faults lie outside streams, so use generate() for them: {', '.join(faults)}")
    return max(found, key=lambda stream: len(stream.faults))


def streams(max_turns: int = 5) -> st.SearchStrategy[Stream]:
    """Generate streams in which nothing is wrong. They shrink toward one turn."""
    return st.builds(_one_stream, _SEEDS, st.integers(1, max_turns), st.just(()))


def damaged_streams(faults: Collection[str] = STREAM_FAULTS, max_turns: int = 5) -> st.SearchStrategy[Stream]:
    """Generate streams with some of these faults. They shrink toward one turn and one fault."""
    if unknown := [name for name in faults if name not in FAULTS]:
        raise ValueError(f"there is no fault named {unknown[0]!r}")
    chosen = st.lists(st.sampled_from(list(faults)), min_size=1, max_size=max_turns, unique=True)
    return st.builds(_one_stream, _SEEDS, st.integers(1, max_turns), chosen)


@cache
def _lines_by_type() -> dict[str, list[bytes]]:
    lines: dict[str, list[bytes]] = {}
    faults = [f"{name}=0.01" for name in ("gap", "omitted-capture-failure", "expired-payload")]
    for stream in _generate_streams(0, 400, faults, Shape()):
        for line in stream.data.split(b"\n")[:-1]:
            lines.setdefault(json.loads(line)["type"], []).append(line)
    return dict(sorted(lines.items()))


def records(types: Collection[str] | None = None) -> st.SearchStrategy[Record]:
    """Generate records that are valid against their schemas, with any text in open fields, and with unknown fields."""
    lines = _lines_by_type()
    if unknown := [name for name in types or () if name not in lines]:
        raise ValueError(f"there is no event type named {unknown[0]!r}")
    return st.one_of([_varied(st.sampled_from(lines[name])) for name in lines if types is None or name in types])


@st.composite
def _varied(draw: st.DrawFn, lines: st.SearchStrategy[bytes]) -> Record:
    record: Record = json.loads(draw(lines))
    for name in _FREE_TEXT:
        if isinstance(record.get(name), str) and draw(st.booleans()):
            record[name] = draw(st.text(min_size=1))
    return record | draw(st.dictionaries(st.text(max_size=8).map("x_{}".format), _JSON, max_size=2))
