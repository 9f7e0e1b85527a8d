"""A reader only reads. What it must answer is stated by each scenario, which names the rule."""

from __future__ import annotations

from ..evidence.script import Script
from .compare import changed_files
from .judgement import Judgement
from .rule import Rule, on_script

READER_LINES = Rule(
    "reader.lines",
    statement="A reader ends lines at LF alone, and takes as a record just a JSON object with a string `type`.",
    hint="Split the bytes on LF, drop a CR before it and one leading BOM, and give each line to a strict JSON parser "
    "that opens no files.",
    requirements="READ-1 READ-2 READ-3",
    source="reading",
    needs="script",
)
READER_DAMAGE = Rule(
    "reader.damage",
    statement="A reader counts and locates malformed lines, blank ones too, and sets the three damage flags.",
    hint="Number every line from 1. `torn_tail` needs a malformed last line with no LF, and `interior_damage` a "
    "malformed line before the last.",
    requirements="READ-3 READ-4 READ-5",
    needs="script",
)
READER_ERRORS = Rule(
    "reader.errors",
    statement="A missing stream, and an omitted, invalid, missing or damaged payload, each give their own error.",
    hint="Check a payload's status, then its ref, then its file, then its hash, on every read. Never return an empty "
    "value for what is not there.",
    requirements="READ-5 READ-6 READ-7",
    needs="script",
)
READER_SECRETS = Rule(
    "reader.secrets",
    statement="A reader hides supplied secrets by default, and gives the exact content on request.",
    hint="Replace each secret in every decoded string of a record or payload, unless redaction is switched off.",
    requirements="REDACT-1",
    needs="script",
)
READER_NO_REWRITE = Rule(
    "reader.no-rewrite",
    statement="Reading changes no stream and no payload.",
    hint="Open files read-only. Redact a copy, and report a torn tail without mending it.",
    requirements="REDACT-2",
    needs="script",
)


@on_script
def _judge_reading(script: Script, judgement: Judgement) -> None:
    for exchange in script.commands("read_stream", "read_payload"):
        changed = min(changed_files(exchange), default=None)
        judgement.require(READER_NO_REWRITE, not changed, f"`{exchange.name}` changed this file.", path=changed)
