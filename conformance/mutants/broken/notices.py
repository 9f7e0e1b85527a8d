"""Notices that are missing, repeated or groundless."""

from __future__ import annotations

from dataclasses import replace as replace_fields
from pathlib import Path
from typing import Any

from corteza_ref.audit.captures import Captures
from corteza_ref.audit.gaps import Gap
from corteza_ref.audit.notices import PROCESS_NOTICES, QUOTA_REACHED, WRITE_FAILURE, Notices
from corteza_ref.audit.writer import Writer

from ..patching import A_WRITE, Swept, Unswept, after, mutant, replaces, skip, wrap, wraps


@mutant("notice.write-failure", "gap.one-record", Swept("error-once", A_WRITE))
def failure_unannounced() -> None:
    """Records are lost with no notice."""
    skip(Notices, "write_failure")


@mutant("notice.write-failure", "notice.capture-failure", Swept("error-once", "store:write:1"))
def capture_failure_unannounced() -> None:
    """A lost record gives the notice, but a failed capture does not."""
    wrap(Captures, "_notify", lambda original, captures, why: why == "capture_failure" or original(captures, why))


@mutant("notice.write-failure-once", "notice.write-failure-once", Swept("error-twice", A_WRITE))
def notice_for_every_failure() -> None:
    """Each lost record gives the notice again."""
    wrap(Notices, "_is_first", lambda original, notices, text: text == WRITE_FAILURE or original(notices, text))


@mutant("notice.write-failure-once", "notice.write-failure-once", Swept("two-outages", A_WRITE))
def notice_for_every_outage() -> None:
    """Recovery resets the flag, so the next outage gives the notice again."""
    after(Gap, "clear", lambda gap: PROCESS_NOTICES._shown.pop(WRITE_FAILURE, None))


@mutant("notice.quota-once", "notice.two-writers", Unswept("The swept program makes its writers before any notice."))
def notices_reset_by_new_writer() -> None:
    """Making a writer clears the flags of the process."""
    after(Writer, "__init__", lambda *arguments: PROCESS_NOTICES.after_fork())


@mutant("notice.write-failure-once", "notice.two-writers", Swept("error-lasting", "stream:write:turn_end:1"))
def notice_for_every_writer() -> None:
    """Each writer of a process has flags of its own."""

    @wraps(Writer, "__init__")
    def start(original: Any, *arguments: Any, runtime: Any, **options: Any) -> None:
        original(*arguments, runtime=replace_fields(runtime, notices=Notices()), **options)


@mutant("notice.quota", "notice.failure-then-quota", Swept("error-once", A_WRITE))
def one_flag_for_both_notices() -> None:
    """Whichever notice comes first silences the other."""
    wrap(Notices, "_is_first", lambda original, notices, text: original(notices, "any"))


@mutant("notice.write-failure", "notice.again-after-restart", Unswept("Every run of a sweep has a fresh directory."))
def notice_remembered_on_disk() -> None:
    """A marker file in the audit directory keeps later processes from giving a notice."""
    roots: list[Path] = []
    after(Writer, "__init__", lambda writer, *directory: roots.append(writer.root))

    @replaces(Notices, "_is_first")
    def is_first(notices: Notices, text: str) -> bool:
        marker = roots[0] / f"told-{len(text)}"
        is_new = not marker.exists()
        marker.touch(0o600)
        return is_new


@mutant("notice.quota", "notice.quota-once", Swept())
def quota_unannounced() -> None:
    """Payloads are omitted for quota with no notice."""
    skip(Notices, "quota_reached")


@mutant("notice.quota-once", "notice.quota-once", Swept())
def quota_notice_for_every_omission() -> None:
    """Each omission for quota gives the notice again."""
    wrap(Notices, "_is_first", lambda original, notices, text: text == QUOTA_REACHED or original(notices, text))


@mutant("notice.without-cause", "notice.none-for-turn-limit", Unswept("The workload has cause for the quota notice."))
def quota_notice_for_turn_limit() -> None:
    """An omission for `per_turn` gives the quota notice."""
    wrap(Captures, "_notify", lambda original, captures, why: original(captures, why.replace("per_turn", "quota")))


@mutant("notice.without-cause", "notice.quota-once", Swept())
def failure_notice_for_any_omission() -> None:
    """An omission for a limit gives the write-failure notice as well."""
    after(Captures, "_notify", lambda captures, reason: PROCESS_NOTICES.write_failure())
