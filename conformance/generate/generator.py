"""The proportions of a generated directory, the processes that write it, and what they share."""

from __future__ import annotations

import os
import stat
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from corteza_ref.audit.captures import Captures, Kind
from corteza_ref.audit.encoding import JsonObject
from corteza_ref.audit.notices import Notices
from corteza_ref.audit.runtime import Runtime
from corteza_ref.audit.settings import Limits
from corteza_ref.audit.writer import Writer
from corteza_ref.private_files import FILE_MODE, ensure_directory, write_all

from .answers import Answers
from .conversation import Conversation, Errand
from .disk import Disk, RealFailure
from .models import MODELS, PRICED, FixedPrices
from .rng import Clock, Rng, Voice

AUDIT = "audit"
WRITER_VERSION = "fixture"

_OUT_OF_REACH = Limits(result_bytes=2**40, turn_bytes=2**42, quota_bytes=2**50)

MAX_REMEMBERED_BYTES = 1 << 20

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


class GenerateError(Exception):
    """The directory cannot be generated. The message names the cause."""


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The default looks like a real deployment. A fault may add streams of its own to any shape."""

    turns_per_stream: int | None = None
    """How many turns a host process takes before the next one starts. None is a few to a few dozen."""

    children: bool = True
    """Whether there are job workers, subprocesses and evaluators, which write streams of their own."""

    output_bytes: int | None = None
    """Give every turn a tool call with a unique output of this size."""

    minimal: bool = False
    """Make every turn the same single request, so that a store holds only a handful of payloads."""

    def __post_init__(self) -> None:
        for name in ("turns_per_stream", "output_bytes"):
            value = getattr(self, name)
            if value is not None and (type(value) is not int or value < 1):
                raise GenerateError(f"{name} must be a whole number of at least 1, not {value!r}")


class Generator:
    """The script runs in episodes, each a top-level turn and all that goes with it. `settle` ends one."""

    def __init__(self, folder: Path, root: str, seed: int, shape: Shape, answers: Answers) -> None:
        self.folder = folder
        self.root = root
        self.shape = shape
        self.answers = answers
        self.rng = Rng(seed)
        self.clock = Clock(self.rng)
        self.turns_begun = 0
        self.is_healthy = True  # whether this episode has no fault
        self.sessions: list[Session] = []
        self.on_settling: list[Callable[[], object]] = []
        self._audit = str(folder / AUDIT)
        self._prices = FixedPrices()
        self._notices = Notices(lambda text: None)
        self._warm: dict[str, Session] = {}

    def runtime(self, disk: Disk) -> Runtime:
        return Runtime(
            prices=self._prices,
            notices=self._notices,
            version=WRITER_VERSION,
            now_ns=self.clock.now_ns,
            monotonic_ns=self.clock.now_ns,
            new_id=self.clock.new_id,
            recorded_path=self.recorded,
            files=disk,
        )

    def recorded(self, path: Path) -> str:
        return self.root + str(path)[len(self._audit) :]

    def relative(self, path: Path) -> str:
        return AUDIT + str(path)[len(self._audit) :]

    def warm(self, role: str, under: str = "") -> Session:
        """Give the long-lived process with this role, starting one if need be."""
        if role not in self._warm or self._warm[role].is_over:
            self._warm[role] = self.spawn(under)
            self._warm[role].turns_left = self.shape.turns_per_stream or self.rng.between(4, 40)
        return self._warm[role]

    def spawn(self, under: str = "", limits: Limits | None = None) -> Session:
        """Start a process that lasts for this episode. Its stream sorts after the earlier ones."""
        self.clock.wait(1000, 1400)
        is_bulk = self.shape.output_bytes or self.shape.turns_per_stream
        session = Session(self, Path(self._audit, under), limits or (_OUT_OF_REACH if is_bulk else Limits()))
        self.sessions.append(session)
        return session

    def settle(self) -> None:
        for session in self.sessions:
            session.flush()
        for entry in self.on_settling:
            entry()
        self.on_settling.clear()
        self.is_healthy = True
        for session in [session for session in self.sessions if session.is_over]:
            self.sessions.remove(session)
            session.close()
        self.clock.wait(2000, 240_000)

    def close(self) -> None:
        while self.sessions:
            self.sessions.pop(0).close()


class Session:
    """One process, with a real writer."""

    def __init__(self, generator: Generator, root: Path, limits: Limits) -> None:
        self.generator = generator
        self.disk = Disk()
        self.buffer = self.disk.buffer
        self.writer = Writer(root, limits=limits, runtime=generator.runtime(self.disk))
        self.buffer.path = generator.relative(self.writer.stream.path)
        self.bulk_captures = BulkCaptures(self.writer)
        self.turns_left = 0
        self.voice = Voice(generator.rng)
        self.model = PRICED[0] if generator.shape.minimal else generator.rng.pick(MODELS)
        system = None if generator.shape.minimal else self.voice.sentences(6)
        self.conversation = Conversation(self.model.wire, system)
        self.errands: deque[Errand] = deque(maxlen=8)
        self.name = f"{generator.rng.hex(8)}-{generator.rng.hex(4)}"
        self.channel = generator.rng.pick(("cli", "console", "matrix"))

    @property
    def is_over(self) -> bool:
        return self.turns_left <= 0 or self.disk.dead

    def die(self) -> None:
        self.disk.dead = True

    def flush(self) -> None:
        if self.disk.descriptor is not None:
            self.buffer.flush(self.disk.descriptor)

    def close(self) -> None:
        self.die()  # the buffer has been flushed, so nothing more may be written
        self.writer.close()
        self.bulk_captures.close()
        if self.disk.descriptor is not None:
            self.generator.answers.stream(self.buffer.reading())


class BulkCaptures(Captures):
    """A short cut for the payloads of one writer's healthy turns, which are most of what generating costs.

    They meet no crash and no limit, so nothing is staged or charged.
    """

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
