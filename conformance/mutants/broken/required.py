"""Jobs, journals and transcripts that hide a failure or misstate their turns."""

from __future__ import annotations

import os
from typing import Any

from corteza_ref import private_files
from corteza_ref.audit.writer import Writer
from corteza_ref.journal import Journal

from ..patching import Unswept, after, amend, before, mutant, replace, swallow, wrap, wraps

_NO_JOB = Unswept("The workload runs no job.")
_NO_JOURNAL = Unswept("The workload keeps no journal or transcript.")


@mutant("job.warm-worker", "job.warm-worker", _NO_JOB)
def job_id_sticks() -> None:
    """A worker's later turns carry the id of its first job."""
    first: list[str] = []

    @wraps(Writer, "turn")
    def turn(original: Any, writer: Writer, **options: Any) -> Any:
        if options.get("origin"):
            first.append(options["origin"]["job_id"])
        return original(writer, **options, job_id=first[0] if first else None)


@mutant("job.outcome", "job.worker-killed", _NO_JOB)
def dead_job_called_failed() -> None:
    """The job of a worker that died is said to have failed, as if it had had no effect."""
    from corteza_ref.required.jobs import Job

    @wraps(Job, "settle")
    def settle(original: Any, job: Job, status: str, **details: Any) -> None:
        original(job, status.replace("indeterminate", "failed"), **details)


@mutant("job.outcome", "job.warm-worker", _NO_JOB)
def outcome_of_last_turn() -> None:
    """An outcome has the usage of its job's last turn alone."""
    from corteza_ref.required import jobs

    wrap(jobs, "derived_usage", lambda original, turns: original(turns) | {"usage": original(turns[-1:])["usage"]})


@mutant("job.verdict", "job.monitor", _NO_JOB)
def verdict_without_turns() -> None:
    """A verdict has usage, and does not say which turn it came from."""
    amend("monitor_verdict", lambda fields: {"usage_turns": []})


@mutant("job.required-writes", "job.disk-full", _NO_JOB)
def approval_failure_swallowed() -> None:
    """An approval that could not be written passes for committed."""
    from corteza_ref.required.jobs import Job

    swallow(Job, "commit_approval")


@mutant("journal.required-writes", "journal.disk-full", _NO_JOURNAL)
def journal_failure_swallowed() -> None:
    """The journal fails as quietly as the audit does."""
    swallow(Journal, "_save")


@mutant("journal.exact", "journal.reopened", _NO_JOURNAL)
def journal_redacted() -> None:
    """Messages are redacted on their way into the journal."""
    from corteza_ref.format.redaction import Redactor

    wrap(Journal, "append", lambda original, journal, *added: original(journal, *Redactor().value(list(added))))


@mutant("journal.manifests-valid", "journal.history-changes", _NO_JOURNAL)
def compaction_prunes_payloads() -> None:
    """Compacting the history removes the payloads of the requests before it."""
    writers: list[Writer] = []
    before(Writer, "turn", writers.append)
    after(Journal, "compact", lambda *_: list(map(os.unlink, writers[0].store.directory.iterdir())))


@mutant("transcript.usage", "transcript.derived", _NO_JOURNAL)
def transcript_in_provider_names() -> None:
    """A transcript repeats a reported total under the provider's names."""
    from corteza_ref.audit import derived

    replace(derived, "with_standard_names", dict)


@mutant("transcript.private", "transcript.derived", _NO_JOURNAL)
def transcript_left_open() -> None:
    """Transcripts and traces get whatever mode the umask leaves."""
    from corteza_ref.required import transcripts

    @wraps(transcripts, "_open")
    def open_loosely(original: Any, path: Any) -> Any:
        private_files.ensure_directory(path.parent)
        path.touch()
        return original(path)
