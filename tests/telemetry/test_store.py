import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from corteza_ref.providers.prices import PriceTable, Rate
from corteza_ref.telemetry import (
    Generation,
    SpendLimiter,
    SpendLimitError,
    Tally,
    TelemetryError,
    TelemetryStore,
    parse_response,
)
from tests.telemetry.replies import generation, message
from tests.users import as_ordinary_user

# A call from `generation()` costs one dollar.
PRICES = PriceTable({"claude-opus-4-6": Rate(input=100_000, output=0)})
HOUR = timedelta(hours=1)


class Clock:
    now = datetime(2026, 3, 14, 9, 0, 30, tzinfo=UTC)

    def __call__(self):
        return self.now


@pytest.fixture
def store(tmp_path):
    with TelemetryStore(tmp_path / "data" / "models.sqlite3", prices=PRICES, clock=Clock()) as store:
        yield store


def test_counters_keep_missing_apart_from_zero(store):
    store.record(generation())
    store.record(generation("claude-opus-4-1", usage={"input_tokens": 0}))
    store.record(Generation.failed(TimeoutError()))
    families = store.summary().families
    opus, unknown = families["opus"], families["unknown"]
    assert (opus.calls, opus.errors, opus.input_tokens, opus.output_tokens) == (2, 0, Tally(10, 0), Tally(3, 1))
    assert (opus.reasoning_tokens, opus.cost) == (Tally(None, 2), Tally(1.0, 1))
    assert (unknown.calls, unknown.errors, unknown.input_tokens) == (1, 1, Tally(None, 1))
    assert opus.last_seen == "2026-03-14T09:00:30.000Z"


def test_a_reply_that_names_no_model_is_priced_as_requested(store):
    store.record(parse_response(message(None), requested_model="claude-opus-4-6"))
    assert store.summary().families["unknown"].cost == Tally(1.0, 0)


def test_a_thousand_identical_calls_write_nothing_to_the_drift_log(store):
    call = generation()
    assert [store.record(call) for _ in range(1000)] == [None] * 1000
    with closing(sqlite3.connect(store.path)) as db:
        assert db.execute("SELECT * FROM drift").fetchall() == []


def test_drift_compares_exact_ids_within_a_route_and_ignores_unknown(store):
    store.record(generation("gpt-4o-2024-05-13"))
    store.record(generation("grok-3"), "review")
    store.record(generation(None))
    entry = store.record(generation("gpt-4o-2024-08-06"))
    assert (entry.from_model, entry.to_model) == ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06")
    assert (entry.from_family, entry.to_family, entry.route) == ("gpt-4o", "gpt-4o", "default")
    assert store.summary().drift == [entry]


def test_the_drift_log_keeps_the_newest_twenty(store):
    for number in range(30):
        store.record(generation(f"m{number}"))
    assert [entry.to_model for entry in store.summary().drift] == [f"m{number}" for number in range(29, 9, -1)]


@pytest.mark.parametrize("umask", [0, 0o277])
def test_every_file_is_private_and_holds_no_text(store, umask):
    content = [{"type": "thinking", "thinking": "CONFIDED"}, {"type": "text", "text": "CONFIDED"}]
    previous = os.umask(umask)
    try:
        store.record(generation(content=content, usage={"note": "CONFIDED"}, stop_reason="CONFIDED"))
        store.record(parse_response({"error": {"message": "CONFIDED", "code": "CONFIDED"}}))
    finally:
        os.umask(previous)
    files = sorted(store.path.parent.iterdir())
    assert [file.suffix for file in files] == [".sqlite3"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    assert stat.S_IMODE(store.path.parent.stat().st_mode) == 0o700
    assert not any(b"CONFIDED" in file.read_bytes() for file in files)


COUNTING = """
import os, sys
from corteza_ref.providers.prices import PriceTable
from corteza_ref.telemetry import TelemetryStore, parse_response
store = TelemetryStore(sys.argv[1], prices=PriceTable({}))
call = parse_response({"model": "m", "usage": {"input_tokens": 3, "output_tokens": 1}})
if sys.argv[2] == "open":
    store.summary()
gate, opener = os.pipe()
for _ in range(8):
    if os.fork() == 0:
        os.close(opener)
        os.read(gate, 1)
        for _ in range(100):
            store.record(call)
        os._exit(0)
os.close(opener)
store.close()
sys.exit(any([os.wait()[1] for _ in range(8)]))
"""


@pytest.mark.parametrize("state_at_fork", ["absent", "open"])
def test_eight_processes_lose_no_count(store, state_at_fork):
    subprocess.run([sys.executable, "-c", COUNTING, store.path, state_at_fork], check=True)
    summary = store.summary()
    assert (summary.families["m"].calls, summary.families["m"].input_tokens) == (800, Tally(2400, 0))
    assert summary.drift == []


def test_threads_share_a_store(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(store.record, [generation()] * 200))
    assert store.summary().families["opus"].cost == Tally(200.0, 0)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [("PRAGMA user_version = 2", "of version 2"), ("PRAGMA application_id = 0", "not a telemetry store")],
)
def test_a_newer_or_foreign_database_is_refused_untouched(store, change, complaint):
    store.record(generation())
    with closing(sqlite3.connect(store.path)) as db:
        db.execute(change)
    before = store.path.read_bytes()
    with pytest.raises(TelemetryError, match=complaint):
        store.record(generation())
    assert store.path.read_bytes() == before


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "notes").write_text("not a database\n" * 20)
    os.mkfifo(tmp_path / "pipe")
    for name in ("notes", "pipe"):
        with pytest.raises(TelemetryError, match=name):
            TelemetryStore(tmp_path / name).summary()
    assert (tmp_path / "notes").read_text() == "not a database\n" * 20


def test_the_limiter_closes_at_the_ceiling_and_reopens_when_it_says(store):
    limiter = SpendLimiter(store, 3, HOUR, route="chat")
    for _ in range(3):
        limiter.check()
        store.record(generation(), "chat")
        store.record(generation(), "elsewhere")
        store.clock.now += timedelta(minutes=10)
    with pytest.raises(SpendLimitError, match=r"'chat' has spent about \$3 of \$3") as refusal:
        limiter.check()
    assert refusal.value.allowance.retry_after == timedelta(minutes=30, seconds=30)
    store.clock.now += refusal.value.allowance.retry_after - timedelta(seconds=1)
    assert not limiter.allowance().allowed
    store.clock.now += timedelta(seconds=1)
    assert limiter.allowance() == (True, 2.0, 0, None)


def test_unpriced_calls_are_not_free(store):
    limiter = SpendLimiter(store, 0.7, HOUR)
    for _ in range(100):
        limiter.check()
        store.record(generation("unheard-of"))
    assert not limiter.allowance().allowed
    assert SpendLimiter(store, 900, HOUR, unpriced_cost=2).allowance() == (True, 200.0, 100, None)


def test_a_ceiling_of_zero_admits_nothing(store):
    assert SpendLimiter(store, 0, HOUR).allowance() == (False, 0.0, 0, None)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({"ceiling": float("nan")}, "ceiling"), ({"window": 1000 * HOUR}, "window"), ({"unpriced_cost": 0}, "not free")],
)
def test_limits_that_could_not_hold_are_refused(store, settings, complaint):
    with pytest.raises(ValueError, match=complaint):
        SpendLimiter(store, **{"ceiling": 1, "window": HOUR} | settings)


def test_old_spend_is_dropped_and_counters_stay(store):
    start = store.clock.now
    store.record(generation(), cost=0.25)
    store.clock.now += timedelta(days=32)
    store.record(generation())
    assert [minute.cost for minute in store.spend("default", start)] == [1.0]
    assert store.summary().families["opus"].cost == Tally(1.25, 0)


def calls_in(path):
    return TelemetryStore(path).summary().families["opus"].calls


def test_a_copy_taken_between_any_two_calls_is_whole(store, tmp_path):
    for count in range(1, 4):
        store.record(generation())
        assert calls_in(shutil.copy(store.path, tmp_path / "copy")) == count


def test_a_store_that_is_rotated_under_its_host_begins_again(store, tmp_path):
    store.record(generation())
    store.record(generation())
    store.path.rename(tmp_path / "rotated")
    store.record(generation())
    assert (calls_in(tmp_path / "rotated"), calls_in(store.path)) == (2, 1)


def test_a_write_ahead_log_is_given_up_once_no_one_else_uses_it(store):
    store.record(generation())
    with closing(sqlite3.connect(store.path)) as other:
        other.execute("PRAGMA journal_mode = WAL")
        other.execute("SELECT * FROM drift").fetchall()
        store.record(generation())
    store.record(generation())
    with closing(sqlite3.connect(store.path)) as other:
        assert (other.execute("PRAGMA journal_mode").fetchone(), calls_in(store.path)) == (("delete",), 3)


DYING = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(sys.argv[2])
os._exit(0)
"""
LEFT_BY = {
    "a clean exit": "",
    "a closed write-ahead log": "PRAGMA journal_mode = WAL",
    "counts in a write-ahead log": "UPDATE counters SET family = 'x'; PRAGMA journal_mode = WAL;"
    "UPDATE counters SET family = 'opus'",
    "half a transaction": "PRAGMA cache_size = 1; BEGIN; DELETE FROM counters;"
    "INSERT INTO current VALUES ('x', zeroblob(500000))",
}


@pytest.mark.parametrize("left_by", LEFT_BY)
def test_a_store_in_a_read_only_folder_is_read(open_folder, left_by):
    path = open_folder / "models #1?.db"
    TelemetryStore(path, prices=PRICES).record(generation())
    subprocess.run([sys.executable, "-c", DYING, path, LEFT_BY[left_by]], check=True)
    for file in open_folder.iterdir():
        file.unlink() if file.name.endswith("-shm") else file.chmod(0o444)
    open_folder.chmod(0o555)
    before = {file: file.read_bytes() for file in open_folder.iterdir()}
    with as_ordinary_user():
        assert calls_in(path) == 1
        with pytest.raises(TelemetryError, match="cannot use"):
            TelemetryStore(path, prices=PRICES).record(generation())
    assert {file: file.read_bytes() for file in open_folder.iterdir()} == before
