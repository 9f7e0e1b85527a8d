"""Crash states judged per second, against restarting and killing the program once for each.

Both sides judge the same states with the same rules, on one core, and are charged the CPU time of every process.

Example:
  python benchmarks/crash_states.py node examples/node-writer/host.js {dir}
"""

import os
import sys
import tempfile
from pathlib import Path

from corteza_conformance.rules.judgement import Judgement
from corteza_conformance.rules.live import judge_states
from corteza_conformance.sweep.clean import judge_crashes, run_clean
from corteza_conformance.sweep.crashes import crash_states
from corteza_conformance.sweep.program import Program, run_program

ROUNDS = 5
TIMEOUT = 300


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(program: Program, scratch: Path) -> None:
    run_clean(program, scratch, TIMEOUT)  # warms the caches for both sides
    judged, swept, restarted = 0, 0.0, 0.0
    for _ in range(ROUNDS):
        started = cpu_seconds()
        run = run_clean(program, scratch, TIMEOUT, lambda index, mutation: True)
        judged += len(list(judge_crashes(run, keep_evidence=False)))
        swept += cpu_seconds() - started

        kills = [state.fault for state in crash_states(run.trace, run.snapshots, run.observation.after)]
        started = cpu_seconds()
        for kill in kills:
            observation = run_program(program, scratch, timeout=TIMEOUT, faults=[kill]).observation
            judge_states([observation.after], observation, Judgement("sweep"))
        restarted += cpu_seconds() - started
    print(f"{judged // ROUNDS} crash states, {ROUNDS} rounds")
    print(f"one traced run    {judged / swept:7.1f} states a second")
    print(f"a kill for each   {judged / restarted:7.1f} states a second")
    print(f"ratio             {restarted / swept:7.1f}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        measure(Program(command=tuple(sys.argv[1:])), Path(folder))
