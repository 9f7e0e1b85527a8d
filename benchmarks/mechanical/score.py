"""Apply a seeded sample of Stryker's mutants to the Node writer, one at a time, with `run` as the only test.

Needs Node.js, `npm install` in this folder, and corteza-conformance installed for this Python. A mutant is caught only
by exit status 1. Those in harmless.json break no requirement, for the model-labelled reason given there, and are left
out of the score. The exit status is 1 if under 95% of the others are caught.

Example:
  python benchmarks/mechanical/score.py --seed 2 --sample 150
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
WRITER = HERE.parents[1] / "examples/node-writer"
TARGET = 0.95
OUTCOMES = {0: "survived", 1: "caught"}


@dataclass(frozen=True)
class Mutant:
    name: str  # the change amid the rest of its line, so that it outlasts edits elsewhere
    file: Path
    source: str


def all_mutants() -> list[Mutant]:
    files = sorted(WRITER.glob("src/*.js"))
    listed = subprocess.run(["node", HERE / "list.mjs", *files], stdout=subprocess.PIPE)
    if listed.returncode:
        sys.exit(f"Stryker could not list the mutants. Run `npm install` in {HERE}.")
    seen: Counter[str] = Counter()
    mutants = []
    for each in map(_applied, json.loads(listed.stdout)):
        seen[each.name] += 1
        repeat = f" #{seen[each.name]}" if seen[each.name] > 1 else ""
        mutants.append(Mutant(each.name + repeat, each.file, each.source))
    return mutants


def _applied(change: dict[str, Any]) -> Mutant:
    file = Path(change["fileName"])
    text = file.read_text(encoding="utf-8")
    start, end = (_offset(text, **change["location"][side]) for side in ("start", "end"))
    before, old, new, after = text[:start], text[start:end], change["replacement"], text[end:]
    left, right = before.rpartition("\n")[2], after.partition("\n")[0]
    name = f"{file.name}: {left}«{textwrap.shorten(old, 70, placeholder='…')} → {new}»{right}"
    # Stryker replaces a node of the syntax tree, so an expression must not bind to its neighbours anew.
    code = new if change["mutatorName"] == "BlockStatement" else f"({new})"
    return Mutant(" ".join(name.split()), file.relative_to(WRITER), before + code + after)


def _offset(text: str, line: int, column: int) -> int:
    return sum(len(each) + 1 for each in text.split("\n")[:line]) + column


def judge(mutant: Mutant, options: list[str]) -> tuple[str, str]:
    """The outcome, and the rule and scenario that caught it or else what kept `run` from a verdict."""
    with tempfile.TemporaryDirectory(prefix="corteza-mutant-") as scratch:
        folder = shutil.copytree(WRITER, Path(scratch, "writer"))
        (folder / mutant.file).write_text(mutant.source, encoding="utf-8")
        run = [sys.executable, "-m", "corteza_conformance", "run", "--fail-fast", "--format=json"]
        done = subprocess.run([*run, *options, "--", "node", "adapter.js"], cwd=folder, stdout=subprocess.PIPE)
    if not done.stdout:
        sys.exit("`run` gave no report")
    report = json.loads(done.stdout)
    causes = [f"{each['rule']} in {each['scenario']}" for each in report["findings"] if each["level"] == "error"]
    causes += [each["code"] for each in report["problems"]]
    return OUTCOMES.get(done.returncode, "no verdict"), next(iter(causes), "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("options", nargs="*", metavar="OPTION", help="passed to `run`; put them after --")
    parser.add_argument("--seed", type=int, default=1, help="the seed of the sample (default: 1)")
    parser.add_argument("--sample", type=int, default=150, help="how many mutants to draw (default: 150)")
    parser.add_argument("--only", default="", metavar="TEXT", help="keep those of the sample whose name has this text")
    parser.add_argument("--list", action="store_true", help="name the mutants, and run none")
    parser.add_argument("--check-labels", action="store_true", help="run the harmless ones too, which should survive")
    arguments = parser.parse_args()

    mutants = all_mutants()
    harmless = json.loads((HERE / "harmless.json").read_text(encoding="utf-8"))
    for name in sorted(harmless.keys() - {each.name for each in mutants}):
        print(f"harmless.json names a mutant that is no longer made: {name}", file=sys.stderr)
    mutants.sort(key=lambda each: sha256(f"{arguments.seed} {each.name}".encode()).digest())
    sample = [each for each in mutants[: arguments.sample] if arguments.only in each.name]
    if arguments.list:
        print(*(each.name for each in sample), sep="\n")
        return 0

    tally: Counter[str] = Counter()
    for mutant in sample:
        is_harmless = mutant.name in harmless
        outcome, cause = "harmless", ""
        if arguments.check_labels or not is_harmless:
            outcome, cause = judge(mutant, arguments.options)
        if is_harmless:
            outcome = "harmless" if outcome in ("harmless", "survived") else "disputed"
        tally[outcome] += 1
        print(outcome, mutant.name, cause, sep="\t", flush=True)
    harmful = tally["caught"] + tally["survived"] + tally["no verdict"]
    print(f"{len(sample)} of {len(mutants)} mutants:", ", ".join(f"{count} {word}" for word, count in tally.items()))
    print(f"Caught {tally['caught']} of the {harmful} that are not labelled harmless")
    return int(tally["caught"] < TARGET * harmful or tally["disputed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
