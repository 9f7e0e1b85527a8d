"""Auxiliary work and evaluators that lose track of their parents."""

from __future__ import annotations

import dataclasses
from typing import Any

from corteza_ref.audit.captures import Captures
from corteza_ref.audit.evaluator import Evaluation
from corteza_ref.audit.stream import Stream
from corteza_ref.audit.tools import ToolCall
from corteza_ref.audit.turn import Turn
from corteza_ref.audit.usage import sum_usage
from corteza_ref.format import layout

from ..patching import Unswept, after, amend, mutant, replace, wrap, wraps

_NO_AUXILIARY = Unswept("The workload has no auxiliary work.")
_NO_EVALUATOR = Unswept("The workload has no evaluator.")


@mutant("auxiliary.in-process", "auxiliary.in-process", _NO_AUXILIARY)
def nested_turn_unlinked() -> None:
    """An open turn does not link to the auxiliary turn inside it."""
    wrap(Stream, "append", lambda original, into, kind, data: kind == "auxiliary_turn" or original(into, kind, data))


@mutant("auxiliary.origin", "auxiliary.child-of-a-call", _NO_AUXILIARY)
def parent_call_forgotten() -> None:
    """A child process is told its parent's turn, but not the call."""
    wrap(ToolCall, "context", lambda original, call: dataclasses.replace(original(call), call_id=None))


@mutant("auxiliary.origin", "auxiliary.archival-async", _NO_AUXILIARY)
def parent_turn_forgotten() -> None:
    """A background process is not told which turn it works for."""
    wrap(Turn, "context", lambda original, turn: dataclasses.replace(original(turn), turn=None))


@mutant("auxiliary.archival", "auxiliary.archival-async", _NO_AUXILIARY)
def forward_pointer() -> None:
    """The caller records a dispatch of its own when it hands archival to the background."""

    @wraps(Turn, "context")
    def context(original: Any, turn: Turn) -> Any:
        turn.writer.dispatch("archival", timeout_seconds=0, parent=original(turn))
        return original(turn)


@mutant("auxiliary.exit", "auxiliary.archival-sync", _NO_AUXILIARY)
def exit_usage_doubled() -> None:
    """An exit adds its child's requests to its child's total."""
    amend("auxiliary_exit", lambda fields: {"usage": sum_usage([fields["usage"]] * 2)} if "usage" in fields else {})


@mutant("evaluator.as-it-happened", "evaluator.captures", _NO_EVALUATOR)
def evaluator_caps_first() -> None:
    """An evaluator captures its output after cutting it."""
    wrap(Evaluation, "output", lambda original, evaluation, full, admitted: original(evaluation, admitted))


@mutant("evaluator.as-it-happened", "evaluator.captures", _NO_EVALUATOR)
def evaluator_in_main_root() -> None:
    """An evaluator's stream lies beside its parent's."""
    replace(layout, "TOOL_WORKERS", ".")


@mutant("evaluator.allowance", "evaluator.allowance", _NO_EVALUATOR)
def evaluator_gets_whole_allowance() -> None:
    """Each evaluation may capture a whole `turn_bytes`."""
    replace(Captures, "remaining_bytes", property(lambda captures: captures._allowance))


@mutant("evaluator.charged", "evaluator.allowance", _NO_EVALUATOR)
def evaluator_bytes_free() -> None:
    """A parent links to its evaluator's capture, and is not charged for it."""
    after(ToolCall, "adopt", lambda call, receipt: call._turn.captures.charge(-receipt.bytes))
