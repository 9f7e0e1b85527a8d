"""A provider that answers any model call, gives each its own counts, and keeps the bill."""

from tests.telemetry.replies import message, sse
from tests.transport.server import streamed, whole

# Dollars per million input and output tokens.
RATES = {"gpt-4o": (2.5, 10), "claude-haiku-4-5": (1, 5), "text-embedding-3-small": (0.02, 0)}


class PricedProvider:
    """Offered a tool, it calls it once."""

    def __init__(self):
        self.calls = self.input_tokens = self.output_tokens = self.cost = 0

    def __call__(self, body, headers):
        model = body["model"]
        self.calls += 1
        tokens_in, tokens_out = 1000 + 37 * self.calls, 0 if "embedding" in model else 50 + self.calls
        self.input_tokens += tokens_in
        self.output_tokens += tokens_out
        self.cost += (tokens_in * RATES[model][0] + tokens_out * RATES[model][1]) / 1e6
        if "embedding" in model:
            vector = {"object": "embedding", "index": 0, "embedding": [0.5]}
            usage = {"prompt_tokens": tokens_in, "total_tokens": tokens_in}
            return whole({"object": "list", "model": model, "data": [vector], "usage": usage})
        wire = _messages if "claude" in model else _responses if "input" in body else _chat
        reply, events = wire(body, tokens_in, tokens_out)
        return streamed(sse(*events)) if body.get("stream") else whole(reply)


def _chat(body, tokens_in, tokens_out):
    head = {"id": "c1", "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
    said = {"role": "assistant", "content": "Ebb."}
    choice = {"index": 0, "finish_reason": "stop"}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [{"index": 0, "delta": said}]}, chunk | {"choices": [choice | {"delta": {}}]}]
    if body.get("stream_options", {}).get("include_usage"):
        events.append(chunk | {"choices": [], "usage": usage})
    reply = head | {"object": "chat.completion", "choices": [choice | {"message": said}], "usage": usage}
    return reply, [*events, "[DONE]"]


def _responses(body, tokens_in, tokens_out):
    text = {"type": "output_text", "text": "Ebb.", "annotations": []}
    item = {"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": [text]}
    delta = {"type": "response.output_text.delta", "item_id": "m1", "content_index": 0, "delta": "Ebb.", "logprobs": []}
    if body.get("tools") and "function_call_output" not in str(body["input"]):
        item = {"type": "function_call", "id": "f1", "call_id": "c1", "name": "tide", "arguments": "{}"}
    usage = {"input_tokens": tokens_in, "output_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    reply = {"id": "r1", "object": "response", "created_at": 1, "model": body["model"], "status": "completed"}
    reply |= {"output": [item], "usage": usage, "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    events = [
        {"type": "response.created", "response": reply | {"status": "in_progress", "output": [], "usage": None}},
        {"type": "response.output_item.added", "item": item},
        *([delta] if item["type"] == "message" else []),
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": reply},
    ]
    return reply, [event | {"sequence_number": number, "output_index": 0} for number, event in enumerate(events)]


def _messages(body, tokens_in, tokens_out):
    usage = {"input_tokens": tokens_in, "output_tokens": tokens_out}
    reply = message(body["model"], id="m1", role="assistant", usage=usage)
    opening = reply | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    return reply, [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Ebb."}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": tokens_out}},
        {"type": "message_stop"},
    ]
