"""Replies in the providers' shapes."""

import json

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
