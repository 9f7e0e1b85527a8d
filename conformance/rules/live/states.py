"""The directory at one instant, as a crash would leave it. Only the writer's own files are held against it."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import sha256

from corteza_ref.format.layout import PAYLOADS, is_hash

from ...check import judge_snapshot
from ...evidence.observation import Observation
from ...evidence.snapshot import Snapshot
from ...model.results import Summary
from ..judgement import Judgement
from .life import Life


def judge_states(states: Iterable[Snapshot], observation: Observation, judgement: Judgement) -> Summary:
    """Judge each state, and report once a breach that several of them show. The summary is the first state's."""
    life = Life(observation)
    summaries = []
    reported: set[tuple[object, ...]] = set()
    judged: set[frozenset[object]] = set()
    for state in states:
        own = {path: entry for path, entry in state.items() if entry.content is None or _is_writers(life, path)}
        if (key := frozenset(own.items())) in judged:
            continue
        judged.add(key)
        sheet = Judgement(judgement.command, cap=judgement.cap)
        summaries.append(judge_snapshot(own, sheet, faulted="stream" in life.faulted))
        _judge_hash_names(own, sheet)
        for finding in [
            finding for finding in sheet.findings if (finding.rule, finding.path, finding.line) in reported
        ]:
            sheet.findings.remove(finding)
            sheet.breaches[finding.rule] -= 1
        reported.update((finding.rule, finding.path, finding.line) for finding in sheet.findings)
        judgement.absorb(sheet)
    return summaries[0]


def _is_writers(life: Life, path: str) -> bool:
    return life.is_own(path) and path not in life.seen.planted


def _judge_hash_names(state: Snapshot, judgement: Judgement) -> None:
    for path, entry in state.items():
        name = path.rpartition("/")[2]
        if entry.content is not None and is_hash(name) and _is_in_a_store(path):
            judgement.require(
                "quota.whole-payloads",
                sha256(entry.content).hexdigest() == name,
                f"A file stood under a payload's hash while it held {len(entry.content)} bytes with another hash.",
                path=path,
            )


def _is_in_a_store(path: str) -> bool:
    """`payloads/<stream id>/<name>`. A folder below that may be where a writer stages its files."""
    return path.split("/")[-3:-2] == [PAYLOADS]
