"""Reads a reply of any wire, whole or piece by piece. No input makes it raise."""

from collections.abc import Iterable, Mapping
from typing import Any

from .framing import DONE, Framer
from .reply import Reply
from .wires import read_event


class ReplyParser:
    """Without `keep_text`, memory is bounded by the largest single event, however long the stream."""

    def __init__(self, *, keep_text: bool) -> None:
        self.reply = Reply(keep_text=keep_text)
        self._framer = Framer()
        self._saw_json = False

    @property
    def is_event_stream(self) -> bool:
        return self._framer.framing in ("sse", "aws")

    @property
    def whole(self) -> bool:
        """Whether a reply was read to its end, as opposed to cut short or unreadable."""
        if self.is_event_stream:
            return self.reply.saw_end_marker or self.reply.finish_reason is not None
        return self._saw_json

    def feed(self, chunk: bytes, *, final: bool = False) -> None:
        self.read_values(self._framer.feed(chunk, final=final))

    def read_values(self, values: Iterable[object]) -> None:
        for value in values:
            if isinstance(value, Mapping):
                self._saw_json = True
                read_event(value, self.reply)
            elif value is DONE:
                self.reply.saw_end_marker = True


def parse_reply(body: object) -> Reply:
    """`body` is text, bytes, decoded JSON, a list of decoded stream events, or an SDK's pydantic object."""
    parser = ReplyParser(keep_text=True)
    if isinstance(body, str):
        body = body.encode(errors="replace")
    if isinstance(body, bytes | bytearray):
        parser.feed(bytes(body), final=True)
    else:
        parser.read_values(map(_decoded, body if isinstance(body, list | tuple) else [body]))
    return parser.reply


def _decoded(value: Any) -> object:
    if isinstance(value, Mapping):
        return value
    try:
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    except Exception:
        return None
