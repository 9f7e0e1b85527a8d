"""The course of `run`: greet the adapter, play the scenarios that apply to it, and gather the cases."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from msgspec import structs

from ..adapter.client import AdapterError
from ..drivers.adapter_process import AdapterConfig
from ..faults.model import FaultError
from ..gate.settings import Settings
from ..model.results import INTERRUPTED, Case, Examination, Problem
from ..parallel import cores
from ..rules.host import HOST_FINISHES
from ..scenarios.library import LIBRARY
from ..wording import some
from .runner import ScenarioRunner

Progress = Callable[[int, str], object]  # after each scenario: how many there are, and its id

_MAX_PROBLEMS = 3
_SLOW_PROBLEMS = ("adapter-hang", "adapter-no-flush", "adapter-no-newline")  # each costs a whole timeout
_SCENARIOS_PER_WORKER = 6  # fewer do not repay a worker's start
_MAX_DEFAULT_JOBS = 16
_LONGEST = ("scale.", "errno.", "sweep.")
# Each of these shows many defects for little time, so `--fail-fast` starts with them.
_MOST_TELLING = (
    "values.endings",
    "values.bodies",
    "values.counts",
    "values.totals",
    "overlap.two-roots",
    "quota.omissions-cost-nothing",
    "notice.two-writers",
    "tail.newline-owed",
    "gap.each-type",
    "quota.each-damage",
    "overlap.turn-settings",
    "overlap.turn-allowances",
    "quota.extreme-limits",
    "quota.reuse-refreshes",
    "reservation.name-taken-twice",
    "reservation.stream-exists",
    "reservation.store-exists",
    "reservation.first-write-fails",
    "reservation.among-leftovers",
    "tail.cuts-in-recovery",
    "tail.short-again-and-again",
    "gap.unbuildable-in-outage",
    "gap.times",
    "turn.odd-text",
    "usage.retry",
    "gap.lost-after-gap",
    "gap.gap-torn",
    "gap.two-writers",
    "notice.capture-failure",
    "notice.stderr-full",
    "errno.stream-closes",
)


def examine(config: AdapterConfig, work: Callable[[ScenarioRunner, Examination], None]) -> Examination:
    """Greet the adapter and do some work with it. However that ends, there is an examination to report."""
    started = time.monotonic()
    examination = Examination(command="run", subject=shlex.join(config.command or ()) or "the reference writer")
    try:
        runner = ScenarioRunner(config)
        hello = runner.hello
        examination.subject = f"{hello.name} {hello.version}".strip()
        examination.tier, examination.profiles = runner.tier, hello.profiles
        work(runner, examination)
    except AdapterError as error:
        examination.problems.append(error.problem)
    except FaultError as error:
        examination.problems.append(Problem("fault-failed", f"Faults cannot be injected: {error}."))
    except KeyboardInterrupt:
        examination.problems.append(INTERRUPTED)
    examination.notes += _notes_of(examination.cases)
    examination.seconds = time.monotonic() - started
    return examination


def run_suite(
    config: AdapterConfig,
    settings: Settings,
    *,
    gateways: Sequence[str] = (),
    progress: Progress = lambda total, name: None,
) -> Examination:
    picked = settings.selection.pick_scenarios(LIBRARY)
    selected = [name for name in picked if not LIBRARY[name].slow or name in settings.selection.scenarios]

    def work(runner: ScenarioRunner, examination: Examination) -> None:
        from ..schedule import schedule

        names = [name for name in selected if runner.applies(LIBRARY[name])]
        cases: dict[str, Case] = {}

        def on_case(name: str, case: Case) -> bool:
            cases[case.name] = case
            progress(len(names), case.name)
            return not (settings.stops_after("run", case) or _is_hopeless(list(cases.values())))

        if names:
            order = _in_order(names, fail_fast=settings.fail_fast)
            sent = structs.replace(runner.config, tier=None if gateways else runner.tier)
            jobs = settings.jobs or max(1, min(cores(), _MAX_DEFAULT_JOBS, len(names) // _SCENARIOS_PER_WORKER))
            examination.problems += schedule(
                _Player(sent), {name: name for name in order}, on_case, jobs=jobs, gateways=gateways
            )
        unplayed = partial(Case, skipped="the run stopped before it")
        examination.cases = [cases.get(name) or unplayed(name=name, about=LIBRARY[name].about) for name in names]
        if gateways:
            examination.tier = "the best of each machine"

    return examine(structs.replace(config, keep_evidence=settings.report_dir is not None), work)


class _Player:
    """What a worker is sent. It makes its runner there, and keeps it."""

    def __init__(self, config: AdapterConfig) -> None:
        self._config = config

    @cached_property
    def _runner(self) -> ScenarioRunner:
        return ScenarioRunner(self._config)

    def __call__(self, name: str) -> Case:
        return self._runner.judge(LIBRARY[name])


def _in_order(names: Sequence[str], *, fail_fast: bool) -> list[str]:
    """A whole run starts with the longest, so that the workers finish together. One that may stop ends with them."""
    if not fail_fast:
        return sorted(names, key=lambda name: not name.startswith(_LONGEST))
    rest = sorted((name for name in names if name not in _MOST_TELLING), key=lambda name: name.startswith(_LONGEST))
    return [name for name in _MOST_TELLING if name in names] + rest


def _notes_of(cases: Sequence[Case]) -> list[str]:
    """Each note once, with the scenarios that it is about."""
    notes = dict.fromkeys(note for case in cases for note in case.notes)
    return [f"{some([case.name for case in cases if note in case.notes], 3)}: {note}" for note in notes]


def _is_hopeless(cases: Sequence[Case]) -> bool:
    codes = [case.problem.code for case in cases if case.problem]
    hangs = sum(any(finding.rule == HOST_FINISHES.id for finding in case.findings) for case in cases)
    return max(len(codes), hangs) >= _MAX_PROBLEMS or any(code in _SLOW_PROBLEMS for code in codes)
