"""Runs the named benchmarks in the current folder, and prints their tables. `run.py` starts it."""

import os
import platform
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version

import costs
import housekeeping
import reading
import writing
from inputs import Inputs
from timing import HEADINGS, output_of

RACES = {
    "check": reading.check_trees,
    "streams": reading.check_streams,
    "payloads": reading.check_payloads,
    "startup": reading.check_small_stream,
    "usage": reading.usage,
    "redact": reading.redacted_read,
    "append": writing.append,
    "store": writing.store,
    "crashes": writing.crashes,
    "generate": writing.generation,
    "backup": housekeeping.backup,
}
COSTS = {
    "turn": costs.turn,
    "body": costs.body,
    "source": costs.redaction,
    "run": costs.live_run,
    "scale": costs.scale,
    "archive": housekeeping.archive,
}
PACKAGES = ("msgspec", "check-jsonschema", "duckdb", "structlog", "orjson", "jsf")


def print_table(rows: Iterable[Sequence[str]]) -> None:
    print()
    for index, row in enumerate(rows):
        print(f"| {' | '.join(row)} |", flush=True)
        if index == 0:
            print("|---" * len(row) + "|")


def versions() -> Iterable[str]:
    yield f"Python {platform.python_version()}"
    yield from (f"{name} {version(name)}" for name in PACKAGES)
    yield output_of("node", "-p", "`Node.js ${process.versions.node}, ajv ${require('ajv/package.json').version}`")
    yield output_of("sha256sum", "--version").splitlines()[0]


def race_rows(names: list[str], inputs: Inputs, rounds: int) -> Iterable[Sequence[str]]:
    yield HEADINGS
    for name in names:
        yield from (race.run(rounds) for race in RACES[name](inputs))


def main(seed: str, rounds: str, *names: str) -> None:
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    print(f"Seed {seed}, {rounds} rounds, {cores} cores, load {load:.1f}. {', '.join(versions())}.")
    inputs = Inputs(int(seed))
    if races := [name for name in names if name in RACES]:
        print_table(race_rows(races, inputs, int(rounds)))
    for name in names:
        if name in COSTS:
            print_table(COSTS[name](inputs, int(rounds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
