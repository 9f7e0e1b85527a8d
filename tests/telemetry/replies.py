"""Replies in the providers' shapes."""

import base64
import json
import struct
import zlib

from corteza_ref.telemetry import parse_response


def sse(*events, newline="\n"):
    lines = []
    for event in events:
        if isinstance(event, dict) and "type" in event:
            lines.append(f"event: {event['type']}")
        lines += [f"data: {event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)}", ""]
    return newline.join(lines) + newline


def ndjson(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def message(model="claude-opus-4-6", content=({"type": "text", "text": "Slack water."},), **fields):
    usage = {"input_tokens": 10, "output_tokens": 3}
    return {"type": "message", "model": model, "content": content, "stop_reason": "end_turn", "usage": usage} | fields


def generation(model="claude-opus-4-6", **fields):
    return parse_response(message(model, **fields))


def aws_frame(name, payload, header=":event-type"):
    """One frame of a Bedrock stream."""
    pairs = {":content-type": "application/json", header: name}.items()
    headers = b"".join(struct.pack(f">B{len(k)}sBH", len(k), k.encode(), 7, len(v)) + v.encode() for k, v in pairs)
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + body
    return frame + struct.pack(">I", zlib.crc32(frame))


def aws_chunks(*events):
    encoded = (base64.b64encode(json.dumps(event).encode()).decode() for event in events)
    return b"".join(aws_frame("chunk", {"bytes": text, "p": "abc"}) for text in encoded)
