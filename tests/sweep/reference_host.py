"""A small host of the reference writer: `reference_host.py [tools] [quota] [child] [threads] [expiry]`."""

import os
import sys
from threading import Thread

from corteza_ref import Limits, Runtime, Writer, audit_payload_expire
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
    os.write(1, b"It is noon.\n")


def main(options):
    limits = Limits(quota_bytes=120) if "quota" in options else Limits()
    writer = Writer(limits=limits, runtime=Runtime(prices=PriceTable({})))
    converse(writer, tools="tools" in options)
    if "child" in options:
        if os.fork() == 0:
            converse(writer)
            os._exit(0)
        os.wait()
    if "threads" in options:
        threads = [Thread(target=converse, args=(writer,), kwargs={"tools": tools}) for tools in (True, False)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    converse(writer)
    if "expiry" in options and os.path.isdir(writer.store.directory):
        audit_payload_expire(writer.store.directory, days=0, dry_run=False)


if __name__ == "__main__":
    main(sys.argv[1:])
