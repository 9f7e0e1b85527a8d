"""Small audit directories, and the command that reads them."""

import json
import os
import time
from pathlib import Path

from click.testing import CliRunner

from corteza_ref import Runtime, Writer, audit_read
from corteza_ref.cli import main
from corteza_ref.providers.prices import PriceTable, Rate

RUNTIME = Runtime(prices=PriceTable({"m": Rate(3, 15)}))
FAKE = "FAKE0000" + "fake0000"


def cli(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)


def event(kind, **fields):
    return {"version": 1, "type": kind, "ts": "2027-01-02T06:00:00.000Z", "stream_id": "w", **fields}


def write_stream(path, *lines):
    """Records become lines, and bytes are written as they are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(line if type(line) is bytes else json.dumps(line).encode() + b"\n" for line in lines))
    return path


def ask(turn, text):
    body = {"model": "m", "messages": [{"role": "user", "content": text}]}
    attempt = turn.request(provider="anthropic", model="m", wire="messages").attempt(body)
    attempt.end(raw_usage={"input_tokens": 7, "output_tokens": 2})


def record_turn(root, text="hello", **options):
    """Have the reference writer record one turn and close. Returns the writer and the request's manifest."""
    writer = Writer(root, runtime=RUNTIME, **options)
    with writer.turn(role="direct", model="m") as turn:
        ask(turn, text)
    writer.close()
    return writer, manifest_of(writer)


def manifest_of(writer):
    records = audit_read(writer.stream.path, redact=False).records
    return [record for record in records if record["type"] == "request_start"][-1]["manifest"]


def path_of(ref, suffix=""):
    return Path(ref["store"], ref["hash"] + suffix)


def age(*paths, days=400):
    then = time.time_ns() - days * 86_400 * 10**9
    for path in paths:
        for each in [path, *(path.rglob("*") if path.is_dir() and not path.is_symlink() else ())]:
            os.utime(each, ns=(then, then), follow_symlinks=False)


def snapshot(root):
    """Each directory, and each file with its bytes and modification time."""
    return {
        path.relative_to(root).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns) if path.is_file() else None
        for path in root.rglob("*")
    }
