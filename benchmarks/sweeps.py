"""What the default sweep costs and what it catches.

`speed` gives the CPU time of a default sweep of an SDK host, now and in an earlier release. Today's sweep is run whole.
The earlier one would take half an hour, so it is run twice, with one fault and with a seeded sample of them. That gives
the cost of a start, and the rest of its default plan is counted at that cost.

`catches` sweeps each mutant that a sweep can show, and counts the starts until its own rule fails.

`misses` asks whether the default loses a catch. It puts all the other mutants in one writer and sweeps that with
`--exhaustive`. A rule that fails there is one to try the default on.

Examples:
  python benchmarks/sweeps.py speed --earlier /opt/released/bin/corteza-conformance
  python benchmarks/sweeps.py catches --seed 3
  python benchmarks/sweeps.py misses
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from timing import timed

from corteza_conformance.cli.mutants import workload
from corteza_conformance.gate.grading import grade
from corteza_conformance.gate.selection import Selection
from corteza_conformance.gate.settings import Settings
from corteza_conformance.mutants.registry import MUTANTS
from corteza_conformance.sweep import Options, sweep

SDK_HOST = (sys.executable, str(Path(__file__).resolve().parent.parent / "examples/python-host/agent.py"))
EARLIER_DEFAULT_RUNS = 600
EARLY = 30
# These would hide the rest.
LEFT_OUT = (
    "every-name-looks-taken",  # never finishes
    "ending-written-in-background",  # loses records by chance, with no fault
    "stale-reservations-cleared",  # this and the rest multiply the calls of a blend
    "pinned-bytes-free",
    "expires-unasked",
    "stream-named-by-pid",
    "stream-for-each-turn",
)


def number_in(notes: list[str], pattern: str) -> int:
    found = re.search(pattern, " ".join(notes))
    if not found:
        raise SystemExit(f"the report does not say {pattern!r}: {notes}")
    return int(found[1].replace(",", ""))


def timed_sweep(command: list[str], host: list[str], *options: object) -> tuple[float, list[str]]:
    words = [*command, "sweep", "--format", "json", "--jobs", "1", *map(str, options), "--", *host]
    seconds, done = timed(lambda: subprocess.run(words, capture_output=True, text=True))
    if done.returncode:
        raise SystemExit(f"the host does not pass {' '.join(words)}:\n{done.stdout}{done.stderr}")
    return seconds, json.loads(done.stdout)["notes"]


def speed(earlier: str, host: list[str], sample: int, seed: int) -> None:
    one, _ = timed_sweep([earlier], host, "--max-runs", 1, "--seed", seed)
    more, notes = timed_sweep([earlier], host, "--max-runs", 1 + sample, "--seed", seed)
    faults = min(number_in(notes, r"--max-runs (\d+) tries them all"), EARLIER_DEFAULT_RUNS)
    then = one + (faults - 1) * (more - one) / sample
    print(f"earlier: {2 + faults} starts, {then:.0f} s of CPU, counted from a sample of {sample}", flush=True)
    now, notes = timed_sweep([sys.executable, "-m", "corteza_conformance"], host, "--seed", seed)
    starts = number_in(notes, r"in ([\d,]+) starts")
    print(f"now: {starts} starts, {now:.0f} s of CPU, {then / now:.1f} times as fast")


def catches(names: list[str], seed: int) -> None:
    counts = []
    for name in names or [name for name, mutant in MUTANTS.items() if mutant.sweep_rule]:
        selection = Selection(rules=(str(MUTANTS[name].sweep_rule),))
        settings = Settings(selection=selection, fail_fast=True, fail_on="warning", jobs=1)
        examination = sweep(workload(name), Options(seed=seed), settings)
        caught = grade(examination, settings).verdict == "fail"
        counts.append(number_in(examination.notes, r"in ([\d,]+) starts") if caught else None)
        print(f"{name}: {counts[-1] or 'MISSED'}", flush=True)
    early = sum(count is not None and count <= EARLY for count in counts)
    print(f"{len(counts) - counts.count(None)} of {len(counts)} caught, {early} within {EARLY} starts")


def misses() -> None:
    names = [name for name, mutant in MUTANTS.items() if not mutant.sweep_rule and name not in LEFT_OUT]
    settings = Settings(fail_on="warning")
    report = grade(sweep(workload(*names), Options(exhaustive=True), settings), settings)
    starts = number_in(report.notes, r"in ([\d,]+) starts")
    print(f"{len(names)} mutants together, {starts:,} starts: {report.verdict}")
    for finding in (report.findings[cause.findings[0]] for cause in report.causes):
        if finding.level != "note":
            print(f"{finding.rule}, under {finding.scenario}: {finding.fault}: {finding.message}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["speed", "catches", "misses"])
    parser.add_argument("--earlier", metavar="COMMAND", help="the corteza-conformance of release 0.1.0")
    parser.add_argument("--host", nargs="+", default=SDK_HOST, help="another host, which brings its own provider")
    parser.add_argument("--sample", type=int, default=30, help="faults of the earlier sweep to time (default: 30)")
    parser.add_argument("--mutant", action="append", default=[], choices=MUTANTS, metavar="NAME", help="only this one")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.benchmark == "catches":
        catches(arguments.mutant, arguments.seed)
    elif arguments.benchmark == "misses":
        misses()
    elif arguments.earlier and arguments.sample > 0:
        speed(arguments.earlier, list(arguments.host), arguments.sample, arguments.seed)
    else:
        parser.error("speed needs --earlier, and a --sample of at least 1")


if __name__ == "__main__":
    main()
