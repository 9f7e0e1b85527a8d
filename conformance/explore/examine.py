"""The course of `explore` and of `replay`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from msgspec import structs

from ..drivers.adapter_process import AdapterConfig
from ..faults.wording import describe
from ..model.results import Case, Examination, Problem
from ..run.runner import ScenarioRunner
from ..run.suite import examine
from ..scenarios.model import Arm, Damage, Kill, Restart, Scenario, Send
from ..wording import count
from .replays import load_replay, save_replay


def explore(
    config: AdapterConfig,
    rules: Collection[str],
    *,
    seed: int,
    seconds: float,
    folder: Path,
    on_scenario: Callable[[str], object] = lambda label: None,
) -> Examination:
    from .search import NAME, Search

    def work(runner: ScenarioRunner, examination: Examination) -> None:
        search = Search(runner, rules, on_scenario)
        try:
            search.run(seed, seconds)
        finally:  # after Ctrl-C too, what was found is kept
            examination.notes.append(f"Explored {count(search.tried, 'scenario')} with --seed {seed}.")
            case = Case(name=NAME)
            if search.failing and search.broken_rule:
                path = _save(folder, search.failing, search.broken_rule, seed, examination)
                case = _replay(runner, search.failing, path, examination)
                if not case.problem and search.broken_rule not in {finding.rule for finding in case.findings}:
                    message = f"{search.broken_rule} was broken once, and not when the same steps were played again."
                    case.problem = Problem("not-repeatable", message, "Look for a race, and replay it many times.")
            elif search.unjudgeable:
                scenario, case = search.unjudgeable
                assert case.problem
                _save(folder, scenario, case.problem.code, seed, examination)
            case.exercised |= search.exercised
            case.findings = [finding for finding in case.findings if finding.rule in rules]
            examination.cases.append(case)

    return examine(config, work)


def replay(config: AdapterConfig, paths: Sequence[Path]) -> Examination:
    """Raises ReplayError before anything runs."""
    loaded = {path: load_replay(path) for path in paths}

    def work(runner: ScenarioRunner, examination: Examination) -> None:
        for path, (scenario, rule) in loaded.items():
            case = _replay(runner, structs.replace(scenario, id=str(path)), path, examination)
            if case.skipped and not case.findings:
                case.problem = Problem("not-replayed", f"{path} proves nothing here: {case.skipped}.")
            elif rule and not case.problem:
                broken = rule in {finding.rule for finding in case.findings}
                examination.notes.append(f"{path}: {rule} {'still fails' if broken else 'no longer fails'}.")
            examination.cases.append(case)

    return examine(config, work)


def _replay(runner: ScenarioRunner, scenario: Scenario, path: Path | None, examination: Examination) -> Case:
    if not runner.applies(scenario):
        return Case(name=scenario.id, skipped=f"the adapter does not declare {', '.join(scenario.profiles)}")
    case = runner.judge(scenario, replay=runner.config.command_line("replay", str(path or "FILE")))
    if case.findings:
        examination.notes.append(f"Steps: {' → '.join(_in_words(scenario))}")
    return case


def _save(folder: Path, scenario: Scenario, rule: str, seed: int, examination: Examination) -> Path | None:
    try:
        path = save_replay(folder, scenario, rule=rule, seed=seed)
    except OSError as error:
        examination.problems.append(Problem("replay-not-saved", f"Cannot save the scenario in {folder}: {error}"))
        return None
    examination.notes.append(f"Saved the scenario as {path}.")
    return path


def _in_words(scenario: Scenario) -> Iterator[str]:
    """A phrase for each thing that the host did."""
    fault = ""
    for step in scenario.steps:
        match step:
            case Arm():
                fault = f" [{describe(step.fault)}]"
            case Send():
                yield _command_in_words(step) + fault
                fault = ""
            case Damage():
                yield f"a stored payload is {'removed' if step.how == 'remove' else 'damaged'}"
            case Kill():
                yield "the process is killed"
            case Restart():
                yield "restart"


def _command_in_words(step: Send) -> str:
    command = step.command
    details = [
        *(f"{name} {size}" for name, size in command.get("limits", {}).items()),
        *(effect.outcome.get("status", effect.name) for effect in step.effects),
        *([command["status"]] if "status" in command else []),
    ]
    subject = f"{command['cmd']} {command.get('turn') or command['writer']}"
    return f"{subject} ({', '.join(details)})" if details else subject
