"""`read` on input that stays open."""

import gzip
import json
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.reading.support import FAKE, event, write_stream


def line(name):
    return json.dumps(event("turn_start", turn_id=name, model=f"token={FAKE}")).encode() + b"\n"


@contextmanager
def reading(*arguments):
    """Yields the process, and a function that waits for some text and gives all the output so far."""
    seen = bytearray()

    def until(text):
        while text.encode() not in seen:
            assert select.select([process.stdout], [], [], 60)[0], seen
            chunk = os.read(process.stdout.fileno(), 65536)
            assert chunk, seen
            seen.extend(chunk)
        return seen.decode()

    command = [sys.executable, "-m", "corteza_ref", "read", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process, until
        finally:
            process.kill()


@pytest.mark.parametrize("output_format", ["tree", "jsonl"])
def test_an_open_pipe_is_printed_as_it_comes(output_format):
    with reading("-", "--format", output_format) as (process, until):
        for name in ("first", "second"):
            process.stdin.write(line(name))
            output = until(name)
        process.stdin.close()
        assert process.wait(60) == 0
    assert FAKE not in output


@pytest.mark.parametrize("output_format", ["tree", "jsonl"])
def test_following_shows_each_record_once_through_rotation(tmp_path, output_format):
    live = write_stream(tmp_path / "w.jsonl", line("<1>"), line("<2>")[:30])

    def append(path, data):
        with path.open("ab") as file:
            file.write(data)

    with reading(tmp_path, "--follow", "--format", output_format) as (process, until):
        until("<1>")
        append(live, line("<2>")[30:])
        until("<2>")
        old = live.rename(tmp_path / "w.jsonl.1")
        append(old, line("<3>"))
        append(live, line("<4>"))
        until("<3>"), until("<4>")
        (tmp_path / "w.jsonl.2.gz").write_bytes(gzip.compress(old.read_bytes()))
        old.write_bytes(live.read_bytes())
        live.write_bytes(line("<5>") + line("<6>"))
        write_stream(tmp_path / "tool-workers/child.jsonl", line("<7>"))
        until("<6>")
        output = until("<7>")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert [output.count(f"<{n}>") for n in range(1, 8)] == [1] * 7
    assert "malformed" not in output
    assert FAKE not in output
