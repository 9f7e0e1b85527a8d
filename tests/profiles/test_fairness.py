"""Hosts that work unlike the reference, and are correct."""

import sys
import textwrap

import pytest

from corteza_conformance.drivers.adapter_process import AdapterConfig
from corteza_conformance.run.runner import ScenarioRunner
from corteza_conformance.scenarios.library import LIBRARY

JSONL_JOURNAL = """
    import json, os
    from corteza_ref import Journal, private_files

    def save(journal, seq, messages):
        private_files.ensure_directory(journal.directory)
        lines = "".join(json.dumps({"type": "turn_start", "stream_id": "h", **each}) + "\\n" for each in messages)
        private_files.replace_file(journal.directory / "history.jsonl", lines.encode())
        journal.messages = messages

    def load(journal, directory, original=Journal.__init__):
        original(journal, directory)
        if (path := journal.directory / "history.jsonl").exists():
            journal.messages = tuple(map(json.loads, path.read_text().splitlines()))

    Journal._save, Journal.__init__ = save, load
"""
OBJECTS_FOR_CONTEXTS = """
    import json
    from corteza_ref.audit.lineage import Portable

    encode, decode = Portable.to_json, Portable.from_json.__func__
    Portable.to_json = lambda value: json.loads(encode(value))
    Portable.from_json = classmethod(lambda kind, value: decode(kind, json.dumps(value)))
"""
DATA_UNDER_A_DOT_FOLDER = """
    from pathlib import Path
    from corteza_ref.audit import settings

    settings._data_directory = lambda: Path.home() / ".another-agent"
"""
TOUCHES_ON_EVERY_USE = """
    from corteza_ref.audit.captures import Captures

    def is_captured(captures, store, digest, original=Captures._is_captured):
        return original(captures, store, digest) and store.refresh(str(store.directory / digest), digest)

    Captures._is_captured = is_captured
"""
UNLINKS_BEFORE_STORING = """
    import contextlib, os
    from corteza_ref.audit.store import PayloadStore

    def write(store, path, *rest, original=PayloadStore.write):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        original(store, path, *rest)

    PayloadStore.write = write
"""
ZERO_FOR_NO_TURNS = """
    from corteza_ref.audit import writer

    def derived(turns, original=writer.derived_usage):
        return original(turns) | ({} if turns else {"usage": {"input_tokens": 0, "output_tokens": 0}})

    writer.derived_usage = derived
"""


def judged(patch, name):
    program = f"{textwrap.dedent(patch)}\nfrom corteza_conformance.adapter.reference.server import serve\nserve()"
    case = ScenarioRunner(AdapterConfig(command=(sys.executable, "-c", program))).judge(LIBRARY[name])
    assert case.problem is None
    if case.skipped:
        pytest.skip(case.skipped)
    return case


@pytest.mark.parametrize(
    ("patch", "name", "rule"),
    [
        pytest.param(JSONL_JOURNAL, "journal.history-changes", "journal.exact", id="a journal like a stream"),
        pytest.param(JSONL_JOURNAL, "journal.disk-full", "journal.required-writes", id="the same on a full disk"),
        pytest.param(OBJECTS_FOR_CONTEXTS, "auxiliary.archival-async", "auxiliary.exit", id="objects for contexts"),
        pytest.param(DATA_UNDER_A_DOT_FOLDER, "settings.roots", "settings.root", id="another data directory"),
        pytest.param(TOUCHES_ON_EVERY_USE, "expiry.beside-a-writer", "expiry.last-capture", id="touches every time"),
        pytest.param(UNLINKS_BEFORE_STORING, "expiry.beside-a-writer", "expiry.logged", id="unlinks before storing"),
        pytest.param(ZERO_FOR_NO_TURNS, "job.monitor", "job.verdict", id="zero for no turns"),
    ],
)
def test_is_judged_and_not_accused(patch, name, rule):
    case = judged(patch, name)
    assert case.findings == []
    assert rule in case.exercised


def test_the_settings_scenarios_stay_out_of_the_users_own_directories(tmp_path, monkeypatch):
    for variable in ("HOME", "XDG_DATA_HOME", "CORTEZA_AUDIT_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))

    assert judged("", "settings.roots").findings == []
    assert list(tmp_path.iterdir()) == []
