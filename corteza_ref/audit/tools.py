"""Tool calls: the request, the rulings on it, its output and its outcome."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from .captures import Captures
from .conditions import Condition, condition_fields
from .encoding import JsonObject, as_text
from .host_objects import DECISION, conform
from .lineage import CaptureReceipt, Context, TurnRef, ref_fields
from .span import Note, Span

if TYPE_CHECKING:
    from .turn import Turn


def output_fields(
    captures: Captures, turn: TurnRef, call_id: str | None, tool: str | None, full: object, admitted: object
) -> JsonObject:
    """The fields of a `tool_payload`. With no `admitted` text, the model saw all of it."""
    full_ref = captures.text("tool_full", full)
    admitted_ref = captures.text("tool_preview", full if admitted is None else admitted)
    return {
        "turn_id": turn.turn_id,
        "call_id": call_id,
        "turn": turn.fields(),
        "tool": tool,
        "stage": "cap",
        "full": full_ref,
        "admitted": admitted_ref,
        "truncated": full_ref["hash"] != admitted_ref["hash"],
    }


class ToolCall(Span):
    """Made by `Turn.tool_call`. The usual order is `policy`, `gate` or `approval`, `start`, `output`, `end`."""

    def __init__(self, turn: "Turn", call_id: str, tool: str, arguments: object) -> None:
        super().__init__(turn.writer)
        self.id = call_id
        self._turn = turn
        self._tool = as_text(tool)
        self._decision: JsonObject | None = None
        self._implied_outcome: str | None = None
        turn.record("tool_call", lambda: {**self._keys(), "arguments": turn.captures.json("tool_args", arguments)})

    def policy(self, decision: Mapping[str, object]) -> None:
        """Record the policy's ruling, whose `approval` is `allow`, `ask` or `deny`."""
        self._decision = conform(decision, DECISION)
        self._implied_outcome = "deny" if self._decision.get("approval") == "deny" else None
        self._turn.record("policy", lambda: {**self._keys(), "decision": self._decision})

    def approval(self, approved: bool) -> None:
        """Record a person's answer to an `ask`."""
        self._implied_outcome = None if approved else "declined"
        self._event("approval", {"approved": bool(approved)})

    def gate(self, decision: Mapping[str, object]) -> None:
        """Record an unattended ruling, whose `action` is `proceed`, `refuse`, `deny`, `declined` or `escalate`."""
        ruling = conform(decision, DECISION)
        if ruling.get("action") in ("refuse", "deny", "declined"):
            self._implied_outcome = "declined" if ruling["action"] == "declined" else "deny"
        self._event("gate", ruling)

    def start(self) -> None:
        """Call this just before the tool runs."""
        self._event("start", self._decision, elapsed_ms=self._elapsed_ms(), note=self._note_start)

    def output(self, full: str | bytes, admitted: str | bytes | None = None) -> None:
        """Capture the whole output, and the part of it that the model will see if that differs."""
        turn = self._turn
        turn.record(
            "tool_payload", lambda: output_fields(turn.captures, turn.place, self.id, self._tool, full, admitted)
        )

    def context(self) -> Context:
        """What to hand to a child process or a supervised evaluator that this call starts."""
        remaining = self._turn.captures.remaining_bytes
        return replace(self._turn.context(), call_id=self.id, tool=self._tool, remaining_bytes=remaining)

    def adopt(self, receipt: CaptureReceipt) -> None:
        """Link an evaluator's capture to this call, and charge it to the turn."""

        def build() -> JsonObject:
            self._turn.captures.charge(receipt.bytes)
            capture = {"stream": receipt.stream, "turn": ref_fields(self._turn.ref), "call_id": self.id}
            return {"turn_id": self._turn.id, "call_id": self.id, "capture": {**capture, "bytes": receipt.bytes}}

        self._turn.record("tool_capture_child", build)

    def end(self, result: object = None, *, success: bool | None = None, outcome: str | None = None) -> None:
        """Record the outcome and what the model is told.

        The outcome defaults to `ran`, `deny` or `declined`, by what was recorded so far. If that implies none and
        there is no result either, the call stays unresolved.
        """
        outcome = outcome or self._implied_outcome or (None if result is None else "ran")
        if success is None:
            success = {"ran": True, "task": True, "deny": False, "declined": False}.get(as_text(outcome))

        def write_ending() -> None:
            if outcome is not None and self._turn.is_open and not self._is_ending_noted:
                self._event(outcome, self._decision, success, self._elapsed_ms(), result, self._note_ending)

        self._end_once(write_ending)

    def fail(self, error: BaseException | Condition) -> None:
        """Record an error as the result. The outcome is `error` if the call was neither started nor refused.

        An interrupt leaves a call that was not refused unresolved: its effect is unknown.
        """
        condition = Condition.of(error)
        if not condition.interrupted:
            described = condition_fields(condition, self._turn.credentials)
            self.end(described, success=False, outcome=self._implied_outcome or "error")
        elif self._implied_outcome == "ran":
            self._end_once(lambda: None)
        else:
            self.end()

    def _note_start(self, written: bool) -> None:
        self._implied_outcome = "ran"

    def _keys(self) -> JsonObject:
        return {"turn_id": self._turn.id, "call_id": self.id, "job_id": self._turn.job_id, "tool": self._tool}

    def _event(
        self,
        outcome: str,
        decision: JsonObject | None,
        success: bool | None = None,
        elapsed_ms: float | None = None,
        result: object = None,
        note: Note | None = None,
    ) -> None:
        has_result = result is not None or outcome == "ran"
        self._turn.record(
            "tool_event",
            lambda: {
                **self._keys(),
                "outcome": as_text(outcome),
                "decision": decision,
                "success": None if success is None else bool(success),
                "elapsed_ms": elapsed_ms,
                "result": self._turn.captures.json("tool_preview", result) if has_result else None,
            },
            note,
        )
