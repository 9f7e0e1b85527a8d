import os
import signal
import time
from contextlib import closing

import pytest

from corteza_conformance.engine import snapshots
from corteza_conformance.engine.snapshots import SnapshotRecorder
from corteza_conformance.parallel import Pool, WorkerDiedError


def test_an_unchanged_file_is_neither_read_nor_held_again(tmp_path, monkeypatch):
    (tmp_path / "payload").write_bytes(b"x" * 1000)
    time.sleep(0.05 if (tmp_path / "payload").stat().st_ctime_ns % 10**9 else 2.1)
    recorder = SnapshotRecorder(tmp_path)
    first = recorder.take()
    read, read_entry = [], snapshots.read_entry
    monkeypatch.setattr(snapshots, "read_entry", lambda path, status: read.append(path) or read_entry(path, status))
    (tmp_path / "stream").write_bytes(b"{}\n")
    second = recorder.take()
    assert second["payload"] is first["payload"]
    assert {os.path.basename(path) for path in read} == {".", "stream"}


def test_a_change_of_the_same_size_at_the_same_instant_is_seen(tmp_path):
    recorder = SnapshotRecorder(tmp_path)
    with open(tmp_path / "file", "wb", buffering=0) as file:
        for byte in range(256):
            os.pwrite(file.fileno(), bytes([byte]), 0)
            assert recorder.take()["file"].content == bytes([byte])


def test_the_pool_keeps_the_order_and_closes_without_waiting_for_its_work():
    with closing(Pool(2)) as pool:
        assert list(pool.map(abs, range(0, -50, -1))) == [(-number, number) for number in range(50)]
        assert next(pool.map(time.sleep, [0, 3600, 3600, 3600])) == (0, None)


def test_the_pool_reports_a_worker_that_dies():
    with closing(Pool(2)) as pool, pytest.raises(WorkerDiedError):
        list(pool.map(signal.raise_signal, [signal.SIGKILL]))
