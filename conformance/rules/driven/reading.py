"""A reader only reads. What it answers is judged against the scenario's own answers."""

from __future__ import annotations

from ..judgement import Judgement
from .demands import changed_files
from .script import Script


def judge_reading(script: Script, judgement: Judgement) -> None:
    for exchange in script.commands("read_stream", "read_payload"):
        changed = min(changed_files(exchange), default=None)
        judgement.require("reader.no-rewrite", not changed, f"`{exchange.name}` changed this file.", path=changed)
