"""A small tool-using agent on the official Anthropic SDK, with everything that it does on record."""

import argparse
import os
import sys
from contextlib import ExitStack

import anthropic
from anthropic.types import MessageParam, ToolParam, ToolResultBlockParam, ToolUseBlock
from mock_provider import mock_provider

from corteza_ref import Turn, Writer
from corteza_ref.transport import record_client

MAX_STEPS = 5
HIGH_WATER = {"oban": "06:12 and 18:31", "whitby": "04:47 and 17:05"}
TOOLS: list[ToolParam] = [
    {
        "name": "high_water",
        "description": "Today's high water times at a port.",
        "input_schema": {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]},
    }
]


def run_tool(turn: Turn, use: ToolUseBlock) -> ToolResultBlockParam:
    with turn.tool_call(use.name, use.input) as call:
        allowed = use.name == "high_water"
        call.policy({"approval": "allow" if allowed else "deny"})
        result = "There is no such tool."
        if allowed:
            call.start()
            result = HIGH_WATER.get(str(use.input.get("port")).lower(), "There is no table for that port.")
            call.output(result)
        call.end(result, success=allowed)
    return {"type": "tool_result", "tool_use_id": use.id, "content": result}


def answer(client: anthropic.Anthropic, turn: Turn, model: str, question: str) -> str:
    history: list[MessageParam] = [{"role": "user", "content": question}]
    for _ in range(MAX_STEPS):
        with client.messages.stream(model=model, max_tokens=1024, tools=TOOLS, messages=history) as stream:
            reply = stream.get_final_message()
        uses = [block for block in reply.content if block.type == "tool_use"]
        if not uses:
            return "".join(block.text for block in reply.content if block.type == "text")
        history.append({"role": "assistant", "content": reply.content})
        history.append({"role": "user", "content": [run_tool(turn, use) for use in uses]})
    turn.end("incomplete", reason="max_turns")
    return "No answer came."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="example: python agent.py --audit-dir audit")
    parser.add_argument("question", nargs="?", default="When is high water at Oban?")
    parser.add_argument("--audit-dir", default=os.environ.get("CORTEZA_AUDIT_DIR", "audit"))
    parser.add_argument("--model", default="claude-haiku-4-5")
    parser.add_argument("--live", action="store_true", help="call Anthropic with ANTHROPIC_API_KEY, not the mock")
    options = parser.parse_args()

    with ExitStack() as stack:
        client = anthropic.Anthropic() if options.live else stack.enter_context(mock_provider())
        writer = stack.enter_context(Writer(options.audit_dir))
        record_client(client, writer)
        with writer.turn(provider="anthropic", model=options.model, channel="cli") as turn:
            print(answer(client, turn, options.model, options.question))
    print(f"records: {writer.stream.path}", file=sys.stderr)


if __name__ == "__main__":
    main()
