"""A small host, as a module to import and as a program."""

from pathlib import Path

HOST = """
from corteza_ref import PriceTable, Runtime, Writer

def serve(directory=None, turns=1):
    writer = Writer(directory, runtime=Runtime(prices=PriceTable({})))
    for _ in range(turns):
        with writer.turn(role="chat", provider="openai", model="m") as turn:
            attempt = turn.request(provider="openai", model="m", wire="openai").attempt({"messages": []})
            attempt.end(raw_usage={"prompt_tokens": 10, "completion_tokens": 2})
            turn.end("done")
    return writer

def glue(directory):
    [stream] = directory.glob("*.jsonl")
    stream.write_bytes(stream.read_bytes().replace(b"}\\n", b"}", 1))

if __name__ == "__main__":
    serve().close()
    print("served")
"""

# Its writer is sound, but it makes a recording failure its own.
FRAGILE_HOST = "import os\nfrom corteza_ref import Notices" + HOST.replace(
    "PriceTable({})", "PriceTable({}), notices=Notices(lambda text: os._exit(3))"
)


def install():
    Path("host.py").write_text(HOST)
    Path("fragile.py").write_text(FRAGILE_HOST)
