"""The binary framing of Bedrock's streams.

A frame is its length, its headers' length and a checksum of those (four bytes each), then headers, a JSON payload
and a checksum of the whole.
"""

import base64
import json
import struct
import zlib
from collections.abc import Iterator

from ..interrupts import raise_if_interrupt

_PRELUDE = struct.Struct(">III")
_CHECKSUM_BYTES = 4
_MAX_FRAME_BYTES = 32 * 2**20  # above the format's own limit


class AwsFrames:
    """Nothing after a damaged length can be found, so the rest of such a stream is skipped."""

    def __init__(self) -> None:
        self._pending = bytearray()
        self._is_damaged = False

    def feed(self, chunk: bytes) -> Iterator[object]:
        """The events that this chunk completes, in the shape that boto3 gives them."""
        if self._is_damaged:
            return
        self._pending += chunk
        while len(self._pending) >= _PRELUDE.size:
            size, headers_size, checksum = _PRELUDE.unpack_from(self._pending)
            payload_start = _PRELUDE.size + headers_size
            if checksum != zlib.crc32(self._pending[:8]) or not payload_start < size <= _MAX_FRAME_BYTES:
                self._is_damaged = True
                return
            if len(self._pending) < size:
                return
            frame = bytes(self._pending[:size])
            del self._pending[:size]
            yield _event(frame[_PRELUDE.size : payload_start], frame[payload_start:-_CHECKSUM_BYTES])


def _event(headers: bytes, payload: bytes) -> object:
    if failure := _header(headers, b":exception-type") or _header(headers, b":error-code"):
        return {"error": {"type": failure}}
    name = _header(headers, b":event-type")
    try:
        value = json.loads(payload)
        # A chunk carries an event of the model's own wire.
        return json.loads(base64.b64decode(value["bytes"])) if name == "chunk" else {name: value}
    except (ValueError, RecursionError, KeyError, TypeError) as error:
        raise_if_interrupt(error)
        return None


def _header(headers: bytes, name: bytes) -> str:
    """A text header is its name's length, its name, the type 7, two bytes of length and its value."""
    rest = headers.partition(bytes([len(name)]) + name + b"\x07")[2]
    return rest[2 : 2 + int.from_bytes(rest[:2])].decode(errors="replace")
