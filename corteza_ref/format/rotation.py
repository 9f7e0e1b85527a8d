"""Putting a stream's rotated parts in order.

Names alone do not settle it: `.1` is the newest part for some rotators and the oldest for others, and a part may be
a copy, or another stream's. So each part's opening line is read too, and only where a name shows rotation.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

from .documents import read_chunks
from .events import EVENTS
from .layout import StreamName, parse_stream_name
from .lines import record_or_none
from .tree import Node, OnError, Tree

_NUMBER = re.compile(r"[-._]([0-9]{1,5})")
# Some rotators keep the extension last. Most stream ids end in `-1`, so only the content can confirm a match.
_INFIX = re.compile(r"(.+?)(\.[0-9]+|[-._]20[0-9]{2}-?[01][0-9]-?[0-3][0-9][-0-9._:TZ]*)")
_STREAM_ID = re.compile(rb'"stream_id"\s*:\s*"([^"]*)"')
_TIME = re.compile(rb'"ts"\s*:\s*"([^"Z]*)')


class _Part(NamedTuple):
    node: Node
    rotation: str
    number: int | None
    first_line: bytes
    stream_id: bytes | None
    time: bytes | None


def opening(tree: Tree, node: Node, on_error: OnError = lambda _: None) -> bytes:
    """A file's first block. Its errors can be left to whoever goes on to read the file."""
    try:
        with closing(read_chunks(tree, node)) as chunks:
            return next(chunks, b"").removeprefix(BOM_UTF8)
    except OSError as error:
        on_error(error)
        return b""


def split_infix(name: StreamName) -> StreamName:
    """What `ID.1.jsonl` or `ID-2027-01-02.jsonl` means, if it is a part of the stream `ID`."""
    match = None if name.rotation else _INFIX.fullmatch(name.stem)
    return StreamName(match[1], match[2]) if match else name


def with_infix(tree: Tree, node: Node, name: StreamName) -> StreamName:
    """Split off an infix only where the file's records carry the id that remains."""
    split = split_infix(name)
    found = split is not name and _STREAM_ID.search(opening(tree, node))
    return split if found and found[1].decode(errors="replace") == split.stem else name


def is_named_after(file_name: str, stream_id: str) -> bool:
    name = parse_stream_name(file_name)
    return name is not None and stream_id in (name.stem, split_infix(name).stem)


def join_parts(tree: Tree, files: list[tuple[Node, str]]) -> list[Node]:
    """Take files of one name, each with its rotation suffix, and return the last part of each stream among them."""
    if len(files) == 1 and not files[0][1]:
        return [files[0][0]]
    parts = sorted((_part(tree, *file) for file in files), key=_order_by_name)
    if all(part.time for part in parts if part.rotation and part.first_line):
        parts.sort(key=lambda part: (not part.rotation, (part.rotation and part.time) or b""))
    chains: list[list[_Part]] = []
    for part in reversed(parts):
        chain = next((chain for chain in chains if all(_are_parts(part, other) for other in chain)), [])
        if not chain:
            chains.append(chain)
        chain.append(part)
    return [_link(chain[::-1]) for chain in chains]


def _part(tree: Tree, node: Node, rotation: str) -> _Part:
    block, number = opening(tree, node), _NUMBER.fullmatch(rotation)
    stream_id, time = (match and match[1] for match in (_STREAM_ID.search(block), _TIME.search(block)))
    return _Part(node, rotation, number and int(number[1]), block.partition(b"\n")[0].strip(b"\0\r"), stream_id, time)


def _order_by_name(part: _Part) -> tuple[bool, int, list[int], int]:
    """logrotate's order: high numbers and early dates first, and the file that is still written last."""
    date = [int(digits) for digits in re.findall("[0-9]+", part.rotation)]
    return not part.rotation, -(part.number or 0), date, -len(part.node.name)


def _are_parts(one: _Part, other: _Part) -> bool:
    is_copy = one.first_line and one.first_line == other.first_line
    return not is_copy and (one.stream_id == other.stream_id or not (one.stream_id and other.stream_id))


def _link(chain: list[_Part]) -> Node:
    first, last = chain[0], chain[-1]
    if first.rotation and first.first_line:
        record = record_or_none(first.first_line)
        event = EVENTS.get(record["type"]) if record else None
        is_cut = not first.first_line.startswith(b"{")
        first.node.follows_loss = is_cut or bool(event and (event.in_turn or event.ends))
    numbers = {part.number for part in chain if part.number is not None}
    for before, after in pairwise(part for part in chain if part.first_line or part is last):
        # The live file stands for 0, unless the numbers rise towards it.
        own = 0 if not after.rotation and before.number == min(numbers, default=None) else after.number
        if before.number is not None and own is not None:
            low, high = sorted((before.number, own))
            after.node.follows_loss = not numbers.issuperset(range(low + 1, high))
    last.node.earlier = tuple(part.node for part in chain[:-1])
    return last.node
