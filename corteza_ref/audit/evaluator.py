"""The supervised evaluator's side of a tool call: it captures output before applying its own cap."""

from typing import TYPE_CHECKING

from .captures import Captures
from .conditions import Condition
from .encoding import JsonObject
from .lineage import CaptureReceipt, Context, ref_fields
from .span import Span
from .tools import output_fields

if TYPE_CHECKING:
    from .writer import Writer


class Evaluation(Span):
    """Made by `Writer.evaluate`. It spends what was left of the parent turn's allowance."""

    def __init__(self, writer: "Writer", call: Context) -> None:
        super().__init__(writer)
        self._call = call
        self._captures = Captures(writer, call.turn.turn_id if call.turn else "", call.remaining_bytes)
        self._record_here("tool_capture_start", self._keys)

    @property
    def receipt(self) -> CaptureReceipt:
        """Send this back to the parent, for `ToolCall.adopt`."""
        return CaptureReceipt(self._runtime.recorded_path(self.writer.stream.path), self._captures.used_bytes)

    def output(self, full: str | bytes, admitted: str | bytes | None = None) -> None:
        call = self._call
        if not self.is_open:
            self.writer.count_lost()
        elif turn := call.turn:
            self._record(
                "tool_payload", lambda: output_fields(self._captures, turn, call.call_id, call.tool, full, admitted)
            )

    def end(self) -> CaptureReceipt:
        self._finish("complete")
        return self.receipt

    def fail(self, error: BaseException | Condition) -> None:
        self._finish(Condition.of(error).status)

    def _finish(self, status: str) -> None:
        self._end_with("tool_capture_end", lambda: {**self._keys(), "status": status})

    def _keys(self) -> JsonObject:
        return {"turn": ref_fields(self._call.turn), "call_id": self._call.call_id, "job_id": self._call.job_id}
