"""The journal fails visibly, is exact, and leaves manifests alone. Scenarios state what `journal.exact` expects."""

from __future__ import annotations

from itertools import chain

from ..evidence.conversation import Exchange
from ..evidence.script import Script, is_intact
from ..evidence.streams import parsed_streams
from .compare import judge_required_write
from .judgement import Judgement
from .rule import Rule, on_script

JOURNAL_REQUIRED_WRITES = Rule(
    "journal.required-writes",
    statement="A failure to write the journal reaches the caller.",
    hint="Keep journal writes out of the guard that silences audit failures, and check for short writes.",
    requirements="JOURNAL-1",
    needs="script",
)
JOURNAL_EXACT = Rule(
    "journal.exact",
    statement="A reopened journal has exactly the messages that it accepted, with nothing redacted.",
    hint="Write a new file and rename it into place, so that a failed write leaves the old history. Redact only views.",
    requirements="JOURNAL-2",
    needs="script",
)
JOURNAL_MANIFESTS_VALID = Rule(
    "journal.manifests-valid",
    statement="Earlier manifests stay valid when the history grows, is edited or compacted, or is reopened.",
    hint="Store each message in the payload store under its own hash, and never remove one with the history.",
    requirements="REQUEST-6",
    needs="script",
    leads_to="quota.capture-failure payload.missing",
)


@on_script
def _judge_journal(script: Script, judgement: Judgement) -> None:
    for exchange, result in script.answers("write_journal"):
        judge_required_write(judgement, JOURNAL_REQUIRED_WRITES, exchange, result)
    for exchange, _ in script.answers("open_journal", "write_journal"):
        _judge_manifests(script, exchange, judgement)


def _judge_manifests(script: Script, exchange: Exchange, judgement: Judgement) -> None:
    """Those from before the command, earlier processes' too, must hold after it and at the end."""
    for line in chain.from_iterable(parsed_streams(exchange.before).values()):
        files = {script.file_of(ref) for ref in line.refs if line.type == "request_start"}
        for name in sorted(name for name in files if is_intact(exchange.before, name)):
            holds = is_intact(exchange.after, name) and is_intact(script.seen.after, name)
            message = f"A payload of this manifest was gone or changed after `{exchange.name}`."
            judgement.require(JOURNAL_MANIFESTS_VALID, holds, message, found=name, **line.place)
