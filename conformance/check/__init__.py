"""Judging audit directories at rest: on disk for `check`, and as snapshots for `run` and `sweep`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterable

from ..evidence.excerpts import read_excerpts
from ..evidence.inventory import Inventory
from ..evidence.snapshot import Snapshot
from ..evidence.trees import Disk, Memory
from ..model.results import Examination, Problem, Summary
from ..rules.catalogue import CATALOGUE
from ..rules.judgement import Judgement
from .engine import examine
from .paths import survey
from .reading import Options, Reading
from .workers import Workers

__all__ = ["check_paths", "judge_snapshot"]

MAX_LANES = 50


def judge_snapshot(snapshot: Snapshot, judgement: Judgement, *, faulted: bool | None = None) -> Summary:
    """Judge a directory that is held in memory. `faulted` says whether a write to a stream failed, if anyone knows."""
    tree, inventory = Memory(snapshot), Inventory()
    inventory.walk(tree, ".")
    return examine(Reading(tree, judgement, Options(faulted=faulted)), inventory)


def check_paths(
    paths: Iterable[str | os.PathLike[str]],
    *,
    payloads: bool = True,
    jobs: int | None = None,
    fail_fast: bool | Collection[str] = False,
    progress: Callable[[int, int], None] | None = None,
) -> Examination:
    """Judge audit directories, their parents, streams, transcripts and job outcomes, all as one tree.

    `fail_fast` is True to stop at the first error, or names the rules to stop at. `progress` is told how many bytes
    have been read, and how many are known of.
    """
    began = time.monotonic()
    names = [os.fspath(path) for path in paths]
    found = survey(names)
    inventory = found.inventory
    errors = frozenset(name for name, rule in CATALOGUE.items() if rule.level_in("check") == "error")
    options = Options(payloads=payloads, lanes=MAX_LANES, stoppers=errors if fail_fast is True else fail_fast or ())
    done, total = 0, sum(node.size for node in inventory.documents)

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, max(done, total))

    examination = Examination(command="check", subject=" ".join(names), problems=found.problems)
    with Workers(jobs, advance) as workers:
        whole = Reading(Disk(), Judgement(), options, workers.scratch)
        try:
            examination.summary = examine(whole, inventory, workers, workers.scratch, frozenset(found.unseen_upkeep))
        except OSError as error:
            hint = "A large check needs room in the temporary directory (TMPDIR), and memory for each job."
            whole.add_problem(Problem("check-failed", f"The check could not be finished: {error}.", hint))
    _gather(examination, whole, inventory)
    if found.unseen_upkeep and payloads:
        examination.notes.append("Absent payloads were not reported: check the whole directory, with maintenance/.")
    examination.seconds = time.monotonic() - began
    return examination


def _gather(examination: Examination, whole: Reading, inventory: Inventory) -> None:
    findings = whole.judgement.findings
    findings.sort(key=lambda finding: (finding.path or "", finding.line or 0, finding.rule, finding.message))
    nodes = {node.path: node for node in inventory.documents} if findings else {}
    read_excerpts(findings, lambda path: whole.tree.open(nodes[path]))
    examination.cases.append(whole.judgement.as_case(examination.subject))
    examination.timeline = [totals.lane for totals in whole.streams if totals.lane]
    examination.problems += whole.problems
    if not (whole.streams or whole.derived_files or inventory.reservations or examination.problems or whole.stopped):
        hint = "Name an audit directory (it holds <stream_id>.jsonl files), a stream, a transcript or an outcome.json."
        examination.problems.append(
            Problem("nothing-to-check", f"`{examination.subject}` holds no audit stream.", hint)
        )
    if not whole.options.payloads:
        examination.notes.append("Payloads were not read.")
    if whole.stopped:
        examination.notes.append("The check stopped at its first failure, so its totals may be partial.")
    if len(whole.streams) > len(examination.timeline):
        examination.notes.append(f"The timeline shows {len(examination.timeline)} of {len(whole.streams)} streams.")
