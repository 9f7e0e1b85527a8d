"""The host's own exceptions reach it, and leave the records right."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.writer.support import checked, run, streams

HOST = Path(__file__).with_name("interrupted_host.py")
# An effect or a turn that the interrupt came between, and the omissions that the host's small limit causes.
HONEST = {"effect.unresolved", "turn.unresolved", "quota.omitted", "gap.recorded"}


def assert_survives(root, mode, number):
    done = subprocess.run([sys.executable, HOST, mode, str(number), root], capture_output=True, text=True, check=True)
    counts = json.loads(done.stdout)
    assert (counts["caught"], counts["leaked"]) == (counts["raised"], 0)
    rules, summary = checked(root)
    assert rules <= HONEST
    records = [json.loads(line) for path in root.glob("*.jsonl") for line in path.read_bytes().splitlines()]
    endings = [record for record in records if record["type"] in ("request_end", "request_error")]
    assert summary.input_tokens == sum(record["usage"]["input_tokens"] for record in endings if "usage" in record)
    assert summary.unresolved_turns <= counts["raised"] // 50
    assert [path for path in root.rglob("*") if path.suffix in (".tmp", ".writer")] == []
    return counts["raised"]


@pytest.mark.parametrize("step", [7, pytest.param(1, marks=pytest.mark.full)])
def test_an_interrupt_at_each_place_where_a_handler_can_run(root, step):
    assert assert_survives(root, "every", step) > 2000 / step


@pytest.mark.parametrize("count", [200, pytest.param(5000, marks=pytest.mark.full)])
def test_interrupts_at_random_instants(root, count):
    assert assert_survives(root, "random", count) >= count


HANDLERS = {
    "function": "def handler(number, frame): raise TimeoutError",
    "lambda": "handler = lambda *_: {}['deadline']",
    "partial": "def fail(kind, number, frame): raise kind\nhandler = functools.partial(fail, ValueError)",
    "object": "class Alarm:\n def __call__(self, *arguments): raise OSError(5, 'deadline')\nhandler = Alarm()",
    "one-shot": "def handler(number, frame):\n signal.signal(number, signal.SIG_IGN)\n raise RuntimeError",
    "deletes its arguments": "def handler(number, frame):\n del number, frame\n raise TimeoutError",
}
PLACES = {
    "write": "Files.write = staticmethod(alarm)",
    "store": "Files.rename = staticmethod(alarm)",
    "prices": "PriceTable.price = alarm",
    "metadata": "metadata = alarm",
    "value": "value = type('Slow', (), {'model_dump': alarm})()",
}


@pytest.mark.parametrize(
    ("handler", "place"), [*((name, "store") for name in HANDLERS), *(("function", name) for name in PLACES)]
)
def test_a_deadline_reaches_the_host_and_is_no_recording_failure(root, handler, place):
    script = f"""import functools, signal
from corteza_ref.audit.files import Files
{HANDLERS[handler]}
signal.signal(signal.SIGALRM, handler)
fired = []
def alarm(*arguments):
    if not fired:
        fired.append(True)
        signal.raise_signal(signal.SIGALRM)
    return os.write(*arguments) if isinstance(arguments[0], int) else None
metadata = value = None
{PLACES[place]}
writer = Writer(sys.argv[1], runtime=runtime)
try:
    with writer.turn(metadata=metadata) as turn:
        attempt = turn.request(provider="p", model="m", wire="messages").attempt({{"a": value}})
        attempt.end(raw_usage={{"input_tokens": 1, "output_tokens": 1}})
except Exception:
    print("reached")
writer.turn().end()
"""
    finished = run(script, root)
    assert (finished.stdout, finished.stderr) == ("reached\n", "")
    assert checked(root)[0] == set()


def test_a_failure_while_the_host_handles_its_deadline_is_still_absorbed(root):
    script = """
        import signal
        def handler(number, frame):
            Writer("/dev/null/audit", runtime=runtime).turn().end()
            raise TimeoutError
        signal.signal(signal.SIGALRM, handler)
        try:
            signal.raise_signal(signal.SIGALRM)
        except TimeoutError:
            Writer("/dev/null/audit", runtime=runtime).turn().end()
    """
    run(script)


def test_a_handler_may_record_and_exit_just_after_a_record_has_landed(root):
    script = """
        import signal
        from corteza_ref.audit.files import Files
        def handler(number, frame):
            writer.deliver("room", "shutting down").end()
            sys.exit(0)
        def write(descriptor, data):
            written = os.write(descriptor, data)
            if b'"type":"request_end"' in bytes(data):
                signal.raise_signal(signal.SIGTERM)
            return written
        signal.signal(signal.SIGTERM, handler)
        Files.write = staticmethod(write)
        writer = Writer(sys.argv[1], runtime=runtime)
        with writer.turn() as turn, turn.request(provider="p", model="m", wire="messages").attempt("{}") as attempt:
            attempt.end(raw_usage={"input_tokens": 7, "output_tokens": 1})
    """
    run(script, root)
    [stream] = streams(root)
    assert [record["type"] for record in stream[3:]] == ["request_end", "delivery_start", "delivery_end", "turn_end"]
    assert (stream[-1]["usage"]["input_tokens"], checked(root)[0]) == (7, set())
