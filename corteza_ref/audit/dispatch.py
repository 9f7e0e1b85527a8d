"""Auxiliary work, such as archival, that is handed to a model subprocess."""

from dataclasses import replace
from typing import TYPE_CHECKING

from .conditions import Condition, condition_fields
from .derived import derived_usage
from .encoding import JsonObject, as_text
from .lineage import Context, TurnResult, ref_fields
from .span import Span

if TYPE_CHECKING:
    from .writer import Writer


class Dispatch(Span):
    """Made by `Writer.dispatch`. The subprocess records its own turn, in its own stream."""

    def __init__(self, writer: "Writer", role: str, parent: Context, timeout_seconds: float) -> None:
        super().__init__(writer)
        self.id = writer.runtime.new_id()
        self._parent = replace(parent, role=as_text(role))
        self._record_here(
            "auxiliary_dispatch",
            lambda: {
                "dispatch_id": self.id,
                "origin": self._parent.origin(self._parent.role),
                "timeout_seconds": float(timeout_seconds),
            },
        )

    def context(self) -> Context:
        """What to hand to the subprocess."""
        return replace(self._parent, dispatch_id=self.id)

    def end(self, child: TurnResult | None = None) -> None:
        """The subprocess finished, and sent back this result of its turn."""
        self._end_with("auxiliary_exit", lambda: self._completion(child))

    def fail(self, error: BaseException | Condition) -> None:
        self._end_with("auxiliary_exit", lambda: self._failure(Condition.of(error)))

    def _completion(self, child: TurnResult | None) -> JsonObject:
        link = ref_fields(child.audit if child else None)
        return {"dispatch_id": self.id, "status": "complete", "child": link, **derived_usage([child] if child else [])}

    def _failure(self, condition: Condition) -> JsonObject:
        described = condition_fields(condition._replace(message=condition.message or ""))
        return {"dispatch_id": self.id, "status": "error", **described}
