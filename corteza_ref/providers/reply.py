"""What is known of one reply so far, whichever wire it came on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .finish import FinishReason, finish_reason
from .model_ids import identifier
from .values import amount_at


@dataclass
class MeasuredText:
    """Text that is always measured, and kept only on request."""

    keep: bool
    chars: int = 0
    pieces: list[str] = field(default_factory=list)

    def add(self, piece: str | None) -> None:
        if piece:
            self.chars += len(piece)
            if self.keep:
                self.pieces.append(piece)


@dataclass
class Billing:
    """What bears on the price of a reply and is not in its usage object. It holds no conversation text."""

    terms: dict[str, str] = field(default_factory=dict)
    """The `service_tier`, `speed` and `region`, in the provider's words."""
    fees: dict[str, int] = field(default_factory=dict)
    """Uses of the provider's own tools, by unit. A unit that has no rate makes the cost unknown."""
    other_models: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    """The usage objects of models that the reply called on, by model id."""
    refusals_are_free: bool | None = None
    """Whether the attempts that were refused before any output go unbilled. None when none was refused."""

    def note_terms(self, **terms: object) -> None:
        for name, value in terms.items():
            if word := identifier(value):
                self.terms[name] = word


class Reply:
    def __init__(self, *, keep_text: bool) -> None:
        self.wire: str | None = None
        self.model: str | None = None
        self.response_id: str | None = None
        self.raw_usage: dict[str, Any] | None = None
        self.billing = Billing()
        self.search_queries: set[str] = set()
        self.stop_reason: str | None = None
        self.blocked = False
        self.error: str | None = None
        self.saw_end_marker = False
        self._keep_text = keep_text
        self.forget_content()

    def forget_content(self) -> None:
        """For wires whose closing event repeats everything that was streamed."""
        self.text = MeasuredText(self._keep_text)
        self.thinking = MeasuredText(self._keep_text)
        self.thinking_blocks = 0
        # Set only on wires that have no stop reason for a tool call.
        self.calls_tools = False

    @property
    def finish_reason(self) -> FinishReason | None:
        if self.error:
            return "error"
        if self.blocked:
            return "content_filter"
        reason = finish_reason(self.stop_reason)
        return "tool_calls" if reason == "stop" and self.calls_tools else reason

    def note(
        self, *, model: object = None, response_id: object = None, stop_reason: object = None, usage: object = None
    ) -> None:
        """Keep the last value reported for each. Counts in a stream are running totals, so they are never added."""
        self.model = identifier(model) or self.model
        self.response_id = identifier(response_id) or self.response_id
        self.stop_reason = identifier(stop_reason) or self.stop_reason
        if isinstance(usage, Mapping) and usage:
            self.raw_usage = _overlay(self.raw_usage or {}, usage)

    def add_unblocked_thinking(self, piece: str | None) -> None:
        """Reasoning on a wire that does not divide it into blocks counts as one block."""
        if piece:
            self.thinking.add(piece)
            self.thinking_blocks = 1


def _overlay(earlier: Mapping[str, Any], later: Mapping[str, Any], *, details: bool = True) -> dict[str, Any]:
    """`later`, keeping from `earlier` each count, and each count in a details object, that it lacks or zeroes."""
    merged = dict(earlier)
    for key, value in later.items():
        if details and isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            merged[key] = _overlay(merged[key], value, details=False)
        elif key not in merged or not (value is None or (value == 0 and amount_at(merged, key))):
            merged[key] = value
    return merged
