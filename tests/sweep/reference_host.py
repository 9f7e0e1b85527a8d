"""A small host of the reference writer: `reference_host.py [tools|quota|child]`."""

import os
import sys

from corteza_ref import Limits, Runtime, Writer
from corteza_ref.providers.prices import PriceTable


def converse(writer, *, tools=False):
    with writer.turn(provider="anthropic", model="m") as turn:
        for text in ("¿Qué hora es?", "Thanks."):
            body = {"model": "m", "messages": [{"role": "user", "content": text}]}
            attempt = turn.request(provider="anthropic", model="m", wire="messages").attempt(body)
            attempt.end(raw_usage={"input_tokens": 7, "output_tokens": 2}, stop_reason="fin d'été")
        if tools:
            call = turn.tool_call("clock", {"zone": "UTC"})
            call.policy({"approval": "allow"})
            call.start()
            call.output("noon")
            call.end("noon", success=True)
        turn.end("done", usage={"input_tokens": 14, "output_tokens": 4})
    if tools:
        writer.deliver("room", "It is noon.", turn=turn).end(event_ids=["e1"], acknowledged=True)
    print("It is noon.", flush=True)


def main(options):
    limits = Limits(quota_bytes=120) if "quota" in options else Limits()
    writer = Writer(limits=limits, runtime=Runtime(prices=PriceTable({})))
    converse(writer, tools="tools" in options)
    if "child" in options:
        if os.fork() == 0:
            converse(writer)
            os._exit(0)
        os.wait()
    converse(writer)


if __name__ == "__main__":
    main(sys.argv[1:])
