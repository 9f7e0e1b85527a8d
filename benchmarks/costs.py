"""What has no peer: a host's costs, the wall time of commands, and memory at scale. A table's first row heads it."""

import json
import os
import random
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from host import OWN_PRICES, Message, make_request, take_turn
from inputs import Input, Inputs
from reading import checking, totalling
from timing import Side, children_time, insist, output_of, timed
from writing import HOSTS

from corteza_conformance.check import check_paths
from corteza_ref import Redactor, Runtime, Writer

TURNS = 200
SAMPLE_SECONDS = 0.05

Table = Iterator[tuple[str, ...]]


def _messages(dice: random.Random, count: int) -> list[Message]:
    return [{"role": "user", "content": dice.randbytes(250).hex()} for _ in range(count)]


def _host_seconds(work: Callable[[Writer], object], runtime: Runtime, turns: int) -> float:
    folder = Path("hosted").absolute()
    with closing(Writer(folder, runtime=runtime)) as writer:
        seconds, _ = timed(partial(work, writer))
    checked = check_paths([folder], jobs=1)
    insist((checked.summary.turns, checked.cases[0].findings), (turns, []), "the writer")
    shutil.rmtree(folder)
    return seconds


def turn(inputs: Inputs, rounds: int) -> Table:
    yield "A turn: 2 requests, 1 tool call, 20 messages of 500 bytes", "Host's own prices", "Default prices"
    dice = random.Random(inputs.seed)
    for label, new in (("2 messages are new", 2), ("All 20 are new", 20)):
        messages = _messages(dice, TURNS * new + 20)

        def converse(writer: Writer, messages: list[Message] = messages, new: int = new) -> None:
            for start in range(0, TURNS * new, new):
                take_turn(writer, messages[start : start + 20], dice.randbytes(1000).hex())

        runtimes = Runtime(prices=OWN_PRICES), Runtime()
        times = [[_host_seconds(converse, runtime, TURNS) for runtime in runtimes] for _ in range(rounds)]
        yield label, *(f"{median(column) / TURNS * 1e3:.2f} ms" for column in zip(*times, strict=True))
    jobs = [partial(output_of, *HOSTS["Python host"], *options) for options in ((), ("--default-prices",))]
    times = [[timed(job)[0] for job in jobs] for _ in range(rounds)]
    yield (
        "A whole process: start-up and two short turns",
        *(f"{median(c) * 1e3:.0f} ms" for c in zip(*times, strict=True)),
    )


def body(inputs: Inputs, rounds: int) -> Table:
    yield "A request's body, all of it new", "Cost", "For each KB"
    for count in (10, 100, 1000):
        messages = _messages(random.Random(inputs.seed), count)

        def request(writer: Writer, messages: list[Message] = messages) -> None:
            with writer.turn() as open_turn:
                make_request(open_turn, messages)

        seconds = median(_host_seconds(request, Runtime(prices=OWN_PRICES), 1) for _ in range(rounds))
        size = len(json.dumps(messages)) / 1e3
        yield f"{count:,} messages, {size:,.0f} KB", f"{seconds * 1e3:,.1f} ms", f"{seconds / size * 1e6:.0f} µs"


def live_run(inputs: Inputs, rounds: int) -> Table:
    """It is run once, and must find that the writer conforms."""
    yield "Command", "Wall time", "CPU time"
    wall, (cpu, _) = timed(partial(timed, partial(output_of, "corteza-conformance", "run")), time.perf_counter)
    yield "`run`, the reference writer", f"{wall:.1f} s", f"{cpu:.1f} s"


def redaction(inputs: Inputs, rounds: int) -> Table:
    """Real source code is full of words such as `token` and `password`. Each round has a process of its own."""
    yield "`Redactor.text` of Python source", "Cost", "Rate"
    source = "".join(file.read_text("utf-8") for file in sorted(Path(os.__file__).parent.glob("*.py")))
    secret = random.Random(inputs.seed).randbytes(12).hex()
    for size in (100_000, 4_000_000):
        text = f"password = {secret}\n{source}"[:size]
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            seconds = median(pool.submit(_redaction_seconds, text, secret).result() for _ in range(rounds))
        yield f"{len(text) / 1e6:.1f} MB", f"{seconds * 1e3:.0f} ms", f"{len(text) / seconds / 1e6:.0f} MB/s"


def _redaction_seconds(text: str, secret: str) -> float:
    side = Side(partial(Redactor().text, text), False, lambda view: secret in view)
    return side.seconds(time.process_time, "Redactor")


def scale(inputs: Inputs, rounds: int) -> Table:
    """Each is run once. Memory is that of all its processes together, with shared pages counted once."""
    sizes = [inputs[name] for name in ("few", "many", "large", "crowd")]
    yield "CPU time, peak memory", *(given.label for given in sizes)
    jobs: dict[str, Callable[[Input], Side]] = {
        "`check`": checking,
        "`usage`": totalling,
        "`read --format jsonl`": lambda given: _reading(given, "--format jsonl | wc -l", str(given.summary.records)),
        "`read`": lambda given: _reading(given, "| tail -n 1 | cut -d ' ' -f 3", f"{given.summary.records:,}"),
    }
    for label, side_for in jobs.items():
        yield label, *(time_and_memory(side_for(given), label) for given in sizes)


def _reading(given: Input, rest: str, expected: str) -> Side:
    return Side(partial(output_of, "sh", "-c", f"corteza-ref read {given.audit} {rest}"), expected)


def time_and_memory(side: Side, who: str) -> str:
    peak, own = 0, psutil.Process()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(side.seconds, children_time, who)
        while not running.done():
            with suppress(psutil.Error):
                # Until its exec, a child still shows this process's command line and memory.
                children = [child for child in own.children(recursive=True) if child.cmdline() != own.cmdline()]
                peak = max(peak, sum(child.memory_full_info().pss for child in children))
            time.sleep(SAMPLE_SECONDS)
    return f"{running.result():.1f} s, {peak / 1e6:.0f} MB"
