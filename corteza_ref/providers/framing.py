"""From the bytes of a reply to its JSON values, as they arrive: a document, NDJSON, SSE or AWS frames."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import Literal

from ..interrupts import raise_if_interrupt
from .aws_frames import AwsFrames

# A longer event or document is skipped, which bounds the memory that one reply can take.
MAX_EVENT_CHARS = 64 * 2**20
DONE = "[DONE]"

_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_DECODER = json.JSONDecoder()


class Framer:
    """Tells the framing from the first line. Whatever does not parse is skipped."""

    def __init__(self) -> None:
        self.framing: Literal["sse", "ndjson", "document", "aws"] | None = None
        self._aws_frames = AwsFrames()
        self._has_begun = False
        # Only CR, LF and CRLF end a line: U+2028 and its kin occur raw inside strings.
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), True)
        self._line = _Buffer()
        self._data = _Buffer()
        self._event_name = ""

    def feed(self, chunk: bytes, *, final: bool = False) -> Iterator[object]:
        """The values that this chunk completes. OpenAI's end marker comes as `DONE`."""
        if chunk and not self._has_begun:
            self._has_begun = True
            if chunk[0] == 0:  # the top byte of a frame's length, which no text starts with
                self.framing = "aws"
        if self.framing == "aws":
            yield from self._aws_frames.feed(chunk)
            return
        *whole, rest = self._decoder.decode(chunk, final).split("\n")
        for piece in whole:
            self._line.add(piece)
            yield from self._read_line(self._line.take())
        self._line.add(rest)
        if final:
            yield from self._read_line(self._line.take())
            yield from self._end_event()

    def _read_line(self, line: str) -> Iterator[object]:
        if self.framing is None and line.strip():
            if not line.lstrip().startswith(("{", "[")):
                self.framing = "sse"
            elif line.lstrip().startswith("{") and (values := list(_values(line))):
                self.framing = "ndjson"
                yield from values
                return
            else:
                self.framing = "document"
        if self.framing == "ndjson":
            yield from _values(line)
        elif self.framing == "document":
            self._data.add(line + "\n")
        elif not line:
            yield from self._end_event()
        else:
            field, _, value = line.partition(":")
            if field == "data":
                self._data.add(value + "\n")
            elif field == "event":
                self._event_name = value.strip()
            elif line.startswith(("{", "}", " ")):  # Gemini breaks off a stream with a plain JSON error.
                self._data.add(line + "\n")

    def _end_event(self) -> Iterator[object]:
        data, name = self._data.take(), self._event_name
        self._event_name = ""
        yield from _values(data)
        if name == "error":
            yield {"type": "error"}
        elif data.rstrip().endswith(DONE):
            yield DONE


class _Buffer:
    """Text that reads as empty if it outgrew the limit."""

    def __init__(self) -> None:
        self._text = io.StringIO(newline="")
        self._size = 0

    def add(self, piece: str) -> None:
        self._size += len(piece)
        if self._size <= MAX_EVENT_CHARS:
            self._text.write(piece)

    def take(self) -> str:
        text = self._text.getvalue() if self._size <= MAX_EVENT_CHARS else ""
        self._text, self._size = io.StringIO(newline=""), 0
        return text


def _values(text: str) -> Iterator[object]:
    """The objects in a row or an array, up to the first damaged one. Gemini streams an array unless asked for SSE."""
    position = 0
    while between := _BETWEEN_VALUES.match(text, position):
        if not text.startswith("{", between.end()):
            return
        try:
            value, position = _DECODER.raw_decode(text, between.end())
        except (ValueError, RecursionError) as error:
            raise_if_interrupt(error)
            return
        yield value
