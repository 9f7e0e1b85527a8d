"""The SQLite file behind the store: private, versioned, and safe across threads, processes and forks."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakSet

import msgspec

from ..private_files import create_file, ensure_directory

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"CzTm")
_PATIENCE_SECONDS = 30
_TABLES = (
    "counters (family TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "current (route TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "drift (id INTEGER PRIMARY KEY CHECK (id = 1), value TEXT NOT NULL)",
    "spend (route TEXT, minute INTEGER, cost REAL NOT NULL, unpriced_calls INTEGER NOT NULL,"
    " PRIMARY KEY (route, minute)) WITHOUT ROWID",
)

_lock = threading.RLock()
_databases: "WeakSet[Database]" = WeakSet()


class TelemetryError(Exception):
    """The store could not be opened, read or written."""


class Database:
    """Connects on first use, and again after `close`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        """All or nothing. A writer takes the file's lock before it reads, so that no update is lost."""
        try:
            with _lock, self._connect() as connection:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            raise TelemetryError(f"cannot use the telemetry store {self._path}: {error}") from error

    def close(self) -> None:
        with _lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            # SQLite gives the -wal and -shm files the mode of this one.
            ensure_directory(self._path.parent)
            with suppress(FileExistsError):
                os.close(create_file(self._path))
            if not self._path.is_file():
                raise OSError("not a regular file")
            connection = sqlite3.connect(
                self._path, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
            _databases.add(self)
        return self._connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        is_blank = self._is_blank(connection)
        # With a write-ahead log this survives the death of the process, and waits for the disk only at checkpoints.
        connection.execute("PRAGMA synchronous = NORMAL")
        if not is_blank:
            return
        _use_write_ahead_log(connection)
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if self._is_blank(connection):
                for table in _TABLES:
                    connection.execute(f"CREATE TABLE {table}")
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {VERSION}")

    def _is_blank(self, connection: sqlite3.Connection) -> bool:
        """Refuses, before anything is written, a file that is neither blank nor a store of this version."""
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if (application, tables) == (0, 0):
            return True
        if application != _APPLICATION_ID:
            raise TelemetryError(f"{self._path} is a SQLite database, but not a telemetry store")
        if version != VERSION:
            raise TelemetryError(
                f"{self._path} is a telemetry store of version {version}, and this release reads version {VERSION}"
            )
        return False


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # When two processes switch at once, SQLite fails one of them without waiting.
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchone()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _close_before_fork() -> None:
    # A child that inherited a connection would believe that it held the parent's file locks.
    _lock.acquire()
    for database in list(_databases):
        database.close()


os.register_at_fork(before=_close_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release)
