"""A short cut for the payloads of healthy turns, which are most of what generating costs."""

from __future__ import annotations

import os
import stat
from hashlib import sha256

from corteza_ref.audit.captures import Captures, Kind
from corteza_ref.audit.encoding import JsonObject
from corteza_ref.audit.writer import Writer
from corteza_ref.private_files import FILE_MODE, ensure_directory, write_all

from .disk import RealFailure

MAX_REMEMBERED_BYTES = 1 << 20

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


class BulkCaptures(Captures):
    """Serves all of one writer's healthy turns. They meet no crash and no limit, so nothing is staged or charged."""

    def __init__(self, writer: Writer) -> None:
        super().__init__(writer, "", None)
        self._store = writer.store
        self._folder: int | None = None  # a descriptor, which spares the kernel a walk of the path for each file
        self._refs: dict[tuple[str, bytes], JsonObject] = {}
        self._remembered_bytes = 0
        self._mode_holds = False

    def put(self, kind: Kind, payload_format: str, data: bytes) -> JsonObject:
        if ref := self._refs.get((payload_format, data)):
            return ref
        digest = sha256(data).hexdigest()
        try:
            self._create(digest, data)
        except OSError as error:
            raise RealFailure from error
        self._remembered_bytes += len(data)
        if self._remembered_bytes > MAX_REMEMBERED_BYTES:
            self._refs, self._remembered_bytes = {}, 0
        ref = self._refs[payload_format, data] = {
            "store": self._store.recorded_directory,
            "hash": digest,
            "bytes": len(data),
            "format": payload_format,
            "status": "stored",
        }
        return ref

    def close(self) -> None:
        if self._folder is not None:
            os.close(self._folder)

    def _create(self, name: str, data: bytes) -> None:
        if self._folder is None:
            ensure_directory(self._store.directory)
            self._folder = os.open(self._store.directory, os.O_RDONLY)
        try:
            descriptor = os.open(name, _NEW_FILE, FILE_MODE, dir_fd=self._folder)
        except FileExistsError:
            return
        try:
            if not self._mode_holds:  # with any usual umask, only the first file needs a look
                self._mode_holds = stat.S_IMODE(os.fstat(descriptor).st_mode) == FILE_MODE
                os.fchmod(descriptor, FILE_MODE)
            if (written := os.write(descriptor, data)) < len(data):
                write_all(descriptor, data[written:])
        finally:
            os.close(descriptor)
