"""Judging audit directories at rest: on disk for `check`, and as snapshots for `run` and `sweep`."""

from __future__ import annotations

import os
import re
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, closing

from corteza_ref.format.documents import Lines, place, read_chunks
from corteza_ref.format.inventory import Inventory, take_inventory
from corteza_ref.format.layout import MAINTENANCE
from corteza_ref.format.lines import split_lines
from corteza_ref.format.tree import Disk, Node, Tree, given

from ..evidence.excerpts import read_excerpts
from ..evidence.snapshot import Memory, Snapshot
from ..model.results import Examination, Finding, Problem, Summary
from ..rules.catalogue import CATALOGUE
from ..rules.judgement import Judgement
from .engine import examine
from .reading import Options, Reading
from .workers import Workers

__all__ = ["check_paths", "judge_snapshot"]

MAX_LANES = 50


def judge_snapshot(snapshot: Snapshot, judgement: Judgement, *, faulted: bool | None = None) -> Summary:
    """Judge a directory that is held in memory. `faulted` says whether a write to a stream failed, if anyone knows."""
    tree = Memory(snapshot)
    return examine(Reading(tree, judgement, Options(faulted=faulted)), tree.inventory())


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
    examination = Examination(command="check", subject=" ".join(names))
    errors = frozenset(name for name, rule in CATALOGUE.items() if rule.level_in("check") == "error")
    options = Options(payloads=payloads, lanes=MAX_LANES, stoppers=errors if fail_fast is True else fail_fast or ())
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, max(done, total))

    with Disk() as disk, ExitStack() as stack:
        inventory = take_inventory(disk, _roots(names, examination.problems))
        total = sum(node.total_size for node in inventory.documents)
        workers = stack.enter_context(Workers(jobs, total, advance))
        # A stream that is given by itself comes without the log of its expired payloads.
        unseen_upkeep = frozenset(
            source
            for source, node in enumerate(inventory.documents)
            if node.named and os.path.isdir(os.path.join(node.folder, MAINTENANCE))
        )
        whole = Reading(disk, Judgement(), options, workers.scratch)
        try:
            with closing(whole.turns), closing(whole.payloads):
                examination.summary = examine(whole, inventory, workers, workers.doubtful_entries, unseen_upkeep)
        except OSError as error:
            hint = "A large check needs room in the temporary directory (TMPDIR), and memory for each job."
            whole.add_problem(Problem("check-failed", f"The check could not be finished: {error}.", hint))
        _gather(examination, whole, inventory)
    if unseen_upkeep and payloads:
        examination.notes.append("Absent payloads were not reported: check the whole directory, with maintenance/.")
    examination.seconds = time.monotonic() - began
    return examination


def _roots(paths: Sequence[str], problems: list[Problem]) -> list[Node]:
    roots = []
    for path in paths:
        try:
            node = given(path)
        except OSError as error:
            problems.append(Problem("unreadable", f"{path} could not be read: {error.strerror}."))
            continue
        if node.is_dir or node.is_file:
            roots.append(node)
        else:
            hint = "Save what comes through a pipe to a file, and check that."
            problems.append(Problem("not-a-file", f"{path} is neither a regular file nor a directory.", hint))
    return roots


def _place_in_parts(tree: Tree, documents: Sequence[Node], findings: list[Finding]) -> None:
    """A rotated stream is judged as one run of lines. Point each finding at the file, and the line there."""
    rotated = {node.path: node for node in documents if node.earlier}
    starts: dict[str, list[tuple[int, str]]] = {}

    def renumbered(match: re.Match[str]) -> str:
        path, line = place(own, int(match[2]))
        return f"{match[1]} {line}" + ("" if path == finding.path else f" of {os.path.basename(path)}")

    for finding in findings:
        if finding.line and finding.path in rotated:
            if finding.path not in starts:
                lines = Lines(tree, rotated[finding.path], lambda _: None)
                deque(lines, maxlen=0)
                starts[finding.path] = lines.starts
            own = starts[finding.path]
            finding.path, finding.line = place(own, finding.line)
            finding.message = re.sub(r"\b([Ll]ine) ([1-9][0-9]{0,15})\b(?! of )", renumbered, finding.message)


def _gather(examination: Examination, whole: Reading, inventory: Inventory) -> None:
    findings = whole.judgement.findings
    _place_in_parts(whole.tree, inventory.documents, findings)
    findings.sort(key=lambda finding: (finding.path or "", finding.line or 0, finding.rule, finding.message))
    nodes = {part.path: part for node in inventory.documents for part in node.parts} if findings else {}
    read_excerpts(findings, lambda path: split_lines(read_chunks(whole.tree, nodes[path])))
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
