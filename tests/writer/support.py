"""Writers for tests, and what they leave on disk."""

import errno
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from corteza_conformance.check import check_paths
from corteza_conformance.evidence.schemas import violation
from corteza_ref import Notices, PriceTable, Rate, Runtime, Writer
from corteza_ref.audit.files import Files

USAGE = {"input_tokens": 10, "output_tokens": 2}


class FaultyFiles(Files):
    """Real files, but `writes` scripts the next writes: a number of bytes to let through, or None to fail."""

    def __init__(self):
        self.writes = []
        self.broken = set()

    def _check(self, operation):
        if operation in self.broken:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def write(self, descriptor, data):
        self._check("write")
        size = self.writes.pop(0) if self.writes else len(data)
        if size is None:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return os.write(descriptor, data[:size])

    def make_directory(self, path):
        self._check("make_directory")
        super().make_directory(path)

    def create(self, path):
        self._check("create")
        return super().create(path)

    def remove_directory(self, path):
        self._check("remove_directory")
        os.rmdir(path)

    def rename(self, source, target):
        self._check("rename")
        os.replace(source, target)

    def close(self, descriptor):
        os.close(descriptor)
        self._check("close")


class Bench:
    """A writer whose files can be made to fail, and whose notices are kept in a list."""

    def __init__(self, root, runtime=None, **options):
        self.root = root
        self.files = FaultyFiles()
        self.notices = []
        parts = {"prices": PriceTable({"m": Rate(1, 5)}), "notices": Notices(self.notices.append), "files": self.files}
        self.writer = Writer(root, runtime=Runtime(**parts | (runtime or {})), **options)

    def records(self, *types):
        return [record for record in read(self.writer.stream.path) if not types or record["type"] in types]

    def only(self, event_type):
        [record] = self.records(event_type)
        return record

    def types(self):
        return [record["type"] for record in self.records()]


def read(path):
    """A stream's records, each checked against its schema. A line that is not JSON is `{"type": "torn"}`."""
    records = []
    for line in Path(path).read_bytes().splitlines():
        try:
            record = json.loads(line.decode())
        except ValueError:
            records.append({"type": "torn", "line": line})
        else:
            assert violation("record.json", record) is None, record
            records.append(record)
    return records


def streams(root):
    return [read(path) for path in sorted(root.glob("*.jsonl"))]


def checked(path):
    """The rules under which `check` reports anything, and its summary."""
    examination = check_paths([Path(path)], jobs=1)
    assert not examination.problems
    return {finding.rule for case in examination.cases for finding in case.findings}, examination.summary


def payload(ref):
    return Path(ref["store"], ref["hash"]).read_bytes()


def attempt(turn, body="{}", model="m", **options):
    return turn.request(provider="p", model=model, wire="messages").attempt(body, **options)


PRELUDE = """
import os, sys
from corteza_ref import CaptureReceipt, Context, Job, Journal, Limits, PriceTable, Runtime, Writer, current_turn
runtime = Runtime(prices=PriceTable({}))
"""


def run(script, *arguments, check=True, **options):
    """Run a host in a process of its own."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert not check or finished.returncode == 0, finished.stderr
    return finished
