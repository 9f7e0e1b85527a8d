"""How well findings are grouped into causes, measured on the mutants. Warnings count as causes too.

`single` plays each mutant's own scenario, two seeded others of that area, and a fixed few that provoke knock-on
findings. `pairs` does the same for seeded pairs of mutants whose rules are in different areas; one that hides the
other's very finding is left out. `whole` is a whole `run` of one writer with all the named mutants, or else with all
those that do what Corteza does.

Examples:
  python benchmarks/causes.py single --sample 40
  python benchmarks/causes.py pairs --seed 3
  python benchmarks/causes.py whole loss-uncounted
"""

import argparse
from collections.abc import Iterable, Sequence
from random import Random

from corteza_conformance.drivers.adapter_process import AdapterConfig
from corteza_conformance.gate.grading import grade
from corteza_conformance.gate.settings import Settings
from corteza_conformance.model.report import Cause, Report
from corteza_conformance.model.results import Examination
from corteza_conformance.mutants.registry import MUTANTS, adapter_command
from corteza_conformance.rules.catalogue import CATALOGUE
from corteza_conformance.run.runner import ScenarioRunner
from corteza_conformance.run.suite import run_suite
from corteza_conformance.scenarios.library import LIBRARY

PROVOKING = ("tail.cut-in-half", "quota.store-torn")
STRICT = Settings(fail_on="warning")
QUICK = [name for name, scenario in LIBRARY.items() if not (scenario.slow or scenario.sweep)]


def scenarios_for(name: str, others: int) -> list[str]:
    own = str(MUTANTS[name].scenario)
    kin = [each for each in QUICK if each.partition(".")[0] == own.partition(".")[0] and each != own]
    provoking = PROVOKING if CATALOGUE[MUTANTS[name].rule].profile == "core" else ()
    return [own, *Random(name).sample(kin, min(others, len(kin))), *provoking]


def played(names: Sequence[str], scenarios: Iterable[str]) -> Report:
    runner = ScenarioRunner(AdapterConfig(command=adapter_command(*names)))
    cases = [runner.judge(LIBRARY[name]) for name in dict.fromkeys(scenarios)]
    return grade(Examination(command="run", subject=" ".join(names), cases=cases), STRICT)


def blocking(report: Report) -> list[Cause]:
    return [cause for cause in report.causes if cause.blocking]


def single(names: Sequence[str]) -> None:
    first = alone = 0
    for name in names:
        causes = blocking(played([name], scenarios_for(name, 2)))
        is_first = [cause.rule for cause in causes[:1]] == [MUTANTS[name].rule]
        first, alone = first + is_first, alone + (len(causes) == 1)
        if not is_first or len(causes) != 1:
            print(name, *(cause.id for cause in causes), sep="\n  ", flush=True)
    print(f"Of {len(names)} mutants, {first} have the planted cause first, and {alone} have a single cause.")


def pairs(names: Sequence[str]) -> None:
    tried = shown = 0
    for pair in zip(names[::2], names[1::2], strict=False):
        rules = {MUTANTS[name].rule for name in pair}
        if len({CATALOGUE[rule].area for rule in rules}) == 1:
            continue
        report = played(pair, (scenario for name in pair for scenario in scenarios_for(name, 0)))
        if not rules <= {finding.rule for finding in report.findings}:
            print(*pair, "left out", flush=True)
            continue
        both = rules <= {cause.rule for cause in blocking(report)}
        tried, shown = tried + 1, shown + both
        if not both:
            print(" + ".join(pair), *(cause.id for cause in blocking(report)), sep="\n  ", flush=True)
    print(f"Both causes show in {shown} of {tried} pairs.")


def whole(names: Sequence[str]) -> None:
    report = grade(run_suite(AdapterConfig(command=adapter_command(*names)), STRICT), STRICT)
    print(*(cause.id for cause in blocking(report)), sep="\n")
    print(f"{len(names)} mutants give {len(blocking(report))} causes.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["single", "pairs", "whole"])
    parser.add_argument("names", nargs="*", metavar="mutant")
    parser.add_argument("--sample", type=int, help="how many mutants to draw")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.what == "whole":
        whole(options.names or [name for name, mutant in MUTANTS.items() if "as in Corteza" in mutant.about])
        return
    driven = [name for name, mutant in MUTANTS.items() if mutant.scenario]
    names = options.names or Random(options.seed).sample(driven, options.sample or len(driven))
    (single if options.what == "single" else pairs)(names)


if __name__ == "__main__":
    main()
