"""Backup against `cp -a` and `sync`, and the memory that archiving needs, on a writer with many small payloads."""

import hashlib
import os
import random
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from costs import Table, time_and_memory
from inputs import Inputs
from timing import Race, Side, output_of

from corteza_ref import Writer

BACKUP_PAYLOADS = 5_000
ARCHIVE_PAYLOADS = (5_000, 50_000)


def _small_payloads(seed: int, count: int) -> Path:
    root, dice = Path("one-writer").absolute(), random.Random(seed)
    with Writer(root) as writer:
        writer.turn().end()
    writer.store.directory.mkdir(parents=True, exist_ok=True)
    for _ in range(count):
        data = dice.randbytes(dice.randrange(50, 2000)).hex().encode()
        (writer.store.directory / hashlib.sha256(data).hexdigest()).write_bytes(data)
    os.sync()
    return root


def _count_and_remove(folder: Path, _: object = None) -> int:
    count = sum(len(path.name) == 64 for path in folder.rglob("*"))
    shutil.rmtree(folder)
    os.sync()
    return count


def backup(inputs: Inputs) -> Iterator[Race]:
    root, copy = _small_payloads(inputs.seed, BACKUP_PAYLOADS), Path("copy")
    ours, theirs = (
        Side(
            partial(output_of, "sh", "-c", command, "sh", root, copy), BACKUP_PAYLOADS, partial(_count_and_remove, copy)
        )
        for command in ('corteza-ref backup "$@"', 'cp -a "$@" && sync')
    )
    label = f"{BACKUP_PAYLOADS:,} payloads of 2 kB"
    yield Race("`backup`, wall time", label, "`cp -a` and `sync`", ours, theirs, clock=time.perf_counter)
    shutil.rmtree(root)


def archive(inputs: Inputs, rounds: int) -> Table:
    yield "`archive` of one writer", "CPU time, peak memory"
    for count in ARCHIVE_PAYLOADS:
        root = _small_payloads(inputs.seed, count)
        job = partial(output_of, "corteza-ref", "archive", root, "--days", "0", "--apply")
        yield (
            f"{count:,} payloads",
            time_and_memory(Side(job, True, lambda said: "Archived 1 item" in said), "`archive`"),
        )
        shutil.rmtree(root)
