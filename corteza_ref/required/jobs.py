"""A job's intent and outcome, and the answers to its approval requests."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self, get_args

from ..audit.derived import derived_usage
from ..audit.encoding import JsonObject
from ..audit.lineage import TurnRef, TurnResult, ref_fields
from ..audit.runtime import Runtime
from ..documents import commit_document, read_document

JobStatus = Literal["done", "failed", "incomplete", "cancelled", "indeterminate"]


class Job:
    """A directory named by the job's id. Each file in it is committed once, so the first outcome stands."""

    def __init__(self, directory: str | Path, *, runtime: Runtime | None = None) -> None:
        """Open an existing job, in a worker or after a restart."""
        self.directory = Path(directory).absolute()
        self.id = self.directory.name
        self.intent = read_document(self.directory / "intent.json")
        self._runtime = runtime or Runtime()

    @classmethod
    def create(
        cls,
        jobs_directory: str | Path,
        task: object,
        *,
        role: str = "doer",
        requester: str | None = None,
        parent: TurnRef | None = None,
        runtime: Runtime | None = None,
    ) -> Self:
        """Commit the intent. If this raises, the job must not be started."""
        runtime = runtime or Runtime()
        directory = Path(jobs_directory, runtime.new_id()).absolute()
        origin = {"kind": "job", "job_id": directory.name, "role": role, "parent_turn": ref_fields(parent)}
        intent = {"created_at": runtime.timestamp(), "task": task, "origin": {**origin, "requester": requester}}
        commit_document(directory / "intent.json", intent)
        return cls(directory, runtime=runtime)

    @property
    def origin(self) -> Mapping[str, object]:
        """For `Writer.turn`, which takes the role and the job id from it."""
        origin: JsonObject = self.intent["origin"]
        return origin

    def commit_approval(self, request_id: str, approved: bool, *, by: str | None = None) -> None:
        """Commit the answer to an approval request. If this raises, the answer must not be acted on."""
        answer = {"request_id": request_id, "approved": approved, "by": by, "decided_at": self._runtime.timestamp()}
        commit_document(self._approval_path(request_id), answer)

    def approval(self, request_id: str) -> JsonObject | None:
        return _read_if_present(self._approval_path(request_id))

    def settle(
        self,
        status: JobStatus,
        *,
        turns: Sequence[TurnResult] = (),
        result: str | None = None,
        error: str | None = None,
        reason: str | None = None,
    ) -> None:
        """Commit the outcome, with the usage of the job's turns. Raises FileExistsError if it has one already."""
        if status not in get_args(JobStatus):
            raise ValueError(f"a job's status is one of {', '.join(get_args(JobStatus))}, not {status!r}")
        outcome = {
            "status": status,
            "finished_at": self._runtime.timestamp(),
            "result": result,
            "error": error,
            "reason": reason,
            **derived_usage(turns),
        }
        commit_document(self.directory / "outcome.json", outcome)

    def recover(self) -> JsonObject:
        """Call this once the worker is gone. If it left no outcome, nobody knows what it did or spent."""
        with suppress(FileExistsError):
            if self.outcome() is None:
                self.settle("indeterminate", reason="worker_lost")
        return read_document(self.directory / "outcome.json")

    def outcome(self) -> JsonObject | None:
        return _read_if_present(self.directory / "outcome.json")

    def _approval_path(self, request_id: str) -> Path:
        if not request_id or "/" in request_id:
            raise ValueError(f"an approval request id must be usable as a file name, and {request_id!r} is not")
        return self.directory / "approvals" / f"{request_id}.json"


def _read_if_present(path: Path) -> JsonObject | None:
    return read_document(path) if path.exists() else None
