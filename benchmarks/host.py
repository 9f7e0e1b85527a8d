"""A host of the reference writer. As a program it takes two turns, in $CORTEZA_AUDIT_DIR."""

import sys

from corteza_ref import Runtime, Turn, Writer
from corteza_ref.providers.prices import PriceTable, Rate

MODEL = "claude-sonnet-4-5"
OWN_PRICES = PriceTable({MODEL: Rate(input=3, output=15)})

Message = dict[str, str]


def take_turn(writer: Writer, history: list[Message], output: str) -> None:
    """Two requests with a tool call between them."""
    with writer.turn(provider="anthropic", model=MODEL) as turn:
        make_request(turn, history)
        call = turn.tool_call("read_file", {"path": "notes.txt"})
        call.policy({"approval": "allow"})
        call.start()
        call.output(output)
        call.end(output, success=True)
        added = [{"role": "assistant", "content": "Reading."}, {"role": "user", "content": output}]
        make_request(turn, history + added)


def make_request(turn: Turn, messages: list[Message]) -> None:
    body = {"model": MODEL, "max_tokens": 1024, "system": "Be brief.", "messages": messages}
    attempt = turn.request(provider="anthropic", model=MODEL, wire="messages").attempt(body)
    attempt.end(raw_usage={"input_tokens": 2500, "output_tokens": 120}, stop_reason="end_turn", http_status=200)


if __name__ == "__main__":
    writer = Writer(runtime=Runtime() if "--default-prices" in sys.argv else Runtime(prices=OWN_PRICES))
    for question in ("What is in my notes?", "And now?"):
        take_turn(writer, [{"role": "user", "content": question}], "Buy milk.")
