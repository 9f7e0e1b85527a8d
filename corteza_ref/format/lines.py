"""Splitting a stream into lines, and deciding which lines are records.

A line ends at LF. To count as a record it must hold a single JSON object (RFC 8259) whose `type` is a string.
"""

import errno
import io
import json
import os
import re
import stat
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate, islice
from typing import Any, BinaryIO, NamedTuple, NoReturn

import msgspec

MAX_LINE_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 256
MAX_VALUES = 1_000_000  # Keys count too. A decoded value can take 25 times the room of its text.
MAX_INTEGER_DIGITS = 4300  # CPython's own limit: conversion is quadratic.
BLOCK_BYTES = 64 * 1024  # Small enough that malloc reuses blocks rather than mapping fresh pages.

# Stands in for a line over the limit. It is not JSON, so every decoder refuses it, and `parse_record` says why.
TOO_LONG = b"\x00too long\n"

RECORD_VERSION = 1

Record = dict[str, Any]

_STAMP = re.compile(rb'("ts"\s*:\s*")[^"]*')
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_VALUE = re.compile(_STRING.pattern + rb'|[\[{]|[^\s,:"\[\]{}]++', re.DOTALL)
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_COMPRESSED = (b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd")
_ARRAY = "the line is a JSON array, not an object"
_OPENING_LINES = 10
_SAMPLE_STEP = 64
_RUN_KINDS = bytes.maketrans(b"}123456789", b"]000000000")
_LONG_RUNS = (b"]" * (MAX_DEPTH // _SAMPLE_STEP), b"0" * (MAX_INTEGER_DIGITS // _SAMPLE_STEP))
_decode = msgspec.json.Decoder().decode


class MalformedError(ValueError):
    """The bytes are not a record, or not JSON. The message says why and quotes none of them."""


class LimitError(MalformedError):
    """The bytes may be valid, but they pass one of the limits above."""


class Batch(NamedTuple):
    """Consecutive lines of one file. Each keeps its ending, which JSON takes as white space."""

    first_line: int  # Counted from 1.
    lines: list[bytes]
    block: bytes  # The same lines, joined.
    terminated: bool  # False only for the file's last line, when it has no LF.

    @property
    def is_ordinary(self) -> bool:
        """Typed decoders hold the fields that they skip neither to UTF-8 nor to the limits, so ask before trusting one.

        A sample of the bytes is enough to show a long run of digits or closing brackets.
        """
        sample = self.block[::_SAMPLE_STEP].translate(_RUN_KINDS)
        if len(self.block) > MAX_VALUES or _LONG_RUNS[0] in sample or _LONG_RUNS[1] in sample:
            return False
        if not self.block.isascii():
            try:
                self.block.decode()
            except UnicodeDecodeError:
                return False
        return True


def open_regular(path: str | os.PathLike[str], *, follow_symlinks: bool = False) -> BinaryIO:
    """Open a regular file to read. Anything else is an OSError, and a FIFO never blocks."""
    flags = getattr(os, "O_NONBLOCK", 0) | (0 if follow_symlinks else getattr(os, "O_NOFOLLOW", 0))
    file = open(path, "rb", buffering=0, opener=lambda name, mode: os.open(name, mode | flags))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    return file


def read_batches(file: BinaryIO) -> Iterator[Batch]:
    """Yield every line of a file, in batches that are never empty, holding at most one long line."""
    return split_lines(iter(partial(file.read, BLOCK_BYTES), b""))


def split_lines(chunks: Iterable[bytes], number: int = 1) -> Iterator[Batch]:
    """Like `read_batches`, for chunks of at most BLOCK_BYTES. A line is yielded as soon as its LF has come."""
    for block, terminated in _blocks(chunks):
        if number == 1:
            block = block.removeprefix(BOM_UTF8)
        if block:
            # readlines() finds line ends with memchr, several times faster than split().
            lines = [TOO_LONG] if block is TOO_LONG else io.BytesIO(block).readlines()
            yield Batch(number, lines, block, terminated)
            number += len(lines)


def _blocks(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    pending: list[bytes] = []
    pending_size = 0
    for chunk in chunks:
        first_end = chunk.find(b"\n")
        if first_end < 0:
            pending_size += len(chunk)
            pending.append(chunk)
            if pending_size > MAX_LINE_BYTES:
                pending.clear()
            continue
        start, end = 0, chunk.rfind(b"\n") + 1
        if pending_size + first_end > MAX_LINE_BYTES:
            yield TOO_LONG, True
            pending, start = [], first_end + 1
        block = b"".join([*pending, memoryview(chunk)[start:end]])
        pending, pending_size = [chunk[end:]], len(chunk) - end
        yield block, True
    yield TOO_LONG if pending_size > MAX_LINE_BYTES else b"".join(pending), False


def parse_record(line: bytes) -> Record:
    """Return the record on a line, or raise MalformedError. Of duplicate keys the last counts."""
    record = parse_json(line)
    if type(record) is not dict:
        raise MalformedError(_ARRAY if type(record) is list else "the line is JSON, but not an object")
    if type(record.get("type")) is not str:
        raise MalformedError("the object's `type` is not a string" if "type" in record else "the object has no `type`")
    return record


def record_or_none(line: bytes) -> Record | None:
    try:
        return parse_record(line)
    except MalformedError:
        return None


def is_current(record: Record) -> bool:
    """Whether the record is of the version whose meaning is known."""
    return bool(record.get("version", RECORD_VERSION) == RECORD_VERSION)


def rewrites(fragment: bytes, line: bytes) -> bool:
    """Whether a line could be the fragment's own record written again, perhaps with a new timestamp."""
    return _STAMP.sub(rb"\1", line, 1).startswith(_STAMP.sub(rb"\1", fragment.rstrip(b"\r\n"), 1))


def could_begin_record(line: bytes) -> bool:
    """Whether a line could be what a tear or a crash left of a record: its beginning, NUL bytes, or nothing."""
    text = line.strip(b" \t\r\n\0")
    return not text or (text.startswith(b"{") and b"\0" not in text and b"}\r{" not in text)


def parse_json(data: bytes, *, any_size: bool = False) -> Any:
    """Parse exactly RFC 8259, within the limits above, or raise MalformedError. `any_size` lifts MAX_VALUES."""
    if len(data) > 2 * MAX_DEPTH:
        if len(data) > MAX_VALUES and not any_size and next(islice(_VALUE.finditer(data), MAX_VALUES, None), None):
            raise LimitError(f"it holds more than the limit of {MAX_VALUES:,} values")
        if _is_too_deep(data):
            raise LimitError(f"nested deeper than the limit of {MAX_DEPTH} levels")
    try:
        return _decode(data)
    except ValueError:
        # msgspec also refuses two things that are valid: lone surrogate escapes, and numbers such as 1e999.
        return _parse_slowly(data)


def first_object(batch: Batch) -> Record | None:
    """The first JSON object among a file's opening lines, which shows what kind of log the file is."""
    for line in batch.lines[:_OPENING_LINES]:
        with suppress(MalformedError):
            if isinstance(value := parse_json(line), dict):
                return value
    return None


def _is_too_deep(data: bytes) -> bool:
    """Whether brackets outside strings nest past MAX_DEPTH. Typed decoders alone stop only at the stack's limit."""
    # replace() counts rare bytes several times faster than count() or translate().
    if len(data) - len(data.replace(b"{", b"").replace(b"[", b"")) <= MAX_DEPTH:
        return False
    steps = _STRING.sub(b"", data).translate(_DEPTH_STEPS, _ALL_BUT_BRACKETS)
    return any(map(MAX_DEPTH.__lt__, accumulate(memoryview(steps).cast("b"))))


def _refuse_constant(name: str) -> NoReturn:
    raise MalformedError(f"{name} is not JSON")


def _parse_integer(digits: str) -> int:
    if len(digits.lstrip("-")) > MAX_INTEGER_DIGITS:
        raise LimitError(f"an integer is longer than the limit of {MAX_INTEGER_DIGITS} digits")
    return int(digits)


_exact_decoder = json.JSONDecoder(parse_constant=_refuse_constant, parse_int=_parse_integer)


def _parse_slowly(data: bytes) -> Any:
    if data is TOO_LONG:
        raise LimitError(f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
    if not data.strip(b" \t\r\n"):
        raise MalformedError("the line is blank")
    if data.startswith(_COMPRESSED):
        raise MalformedError("these are compressed bytes, which are read only from a file named .gz or .zst")
    if data.strip() == b"[":
        raise MalformedError(_ARRAY)
    if b"\x00" in data:
        raise MalformedError("the line holds NUL bytes, as a crash or UTF-16 text leaves")
    if data.startswith(BOM_UTF8):
        raise MalformedError("a byte order mark stands after the start of the file")
    try:
        return _exact_decoder.decode(data.rstrip(b"\r\n").decode())
    except UnicodeDecodeError as error:
        raise MalformedError(f"not UTF-8 at byte {error.start + 1}") from None
    except json.JSONDecodeError as error:
        if b"}\r{" in data:
            raise MalformedError("records are separated by CR alone, and a line ends only at LF") from None
        problem = error.msg.removesuffix(" at")
        raise MalformedError(f"not JSON: {problem[0].lower()}{problem[1:]} at column {error.pos + 1}") from None
    except RecursionError:
        raise LimitError(f"nested deeper than the limit of {MAX_DEPTH} levels") from None
