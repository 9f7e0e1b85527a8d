"""One model call, described without flattening what providers disagree on."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from ..providers import model_ids, usage
from ..providers.endpoints import PROVIDER_OF_WIRE
from ..providers.finish import FinishReason
from ..providers.model_ids import UNKNOWN
from ..providers.parser import parse_reply
from ..providers.reply import Billing, Reply

VERSION = 1
# Wires that list every thinking block, so that a finished reply without one had none.
_LISTS_THINKING = ("messages", "responses", "converse")


@dataclass(frozen=True)
class Generation:
    """In every optional field None means "not reported" and 0 means "reported as none"."""

    text: str
    finish_reason: FinishReason | None
    raw_chars: int
    truncated_by_us: bool
    thinking_blocks: int | None = None
    thinking_chars: int | None = None
    reasoning_tokens: int | None = None
    reasoning_text: str | None = None
    model: str = UNKNOWN
    requested_model: str | None = None
    provider: str = UNKNOWN
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    stop_reason: str | None = None
    error: str | None = None
    raw_usage: dict[str, Any] | None = field(default=None, hash=False)
    billing: Billing | None = field(default=None, compare=False)

    @property
    def family(self) -> str:
        return model_ids.family(self.model)

    @property
    def hit_token_cap(self) -> bool:
        return self.finish_reason == "length"

    @property
    def had_thinking(self) -> bool | None:
        """The provider's own count decides, then its thinking blocks. None when it shows neither."""
        signal = self.thinking_blocks if self.reasoning_tokens is None else self.reasoning_tokens
        return None if signal is None else signal > 0

    def clipped(self, max_len: int | None) -> Self:
        """Cut the text for display. `raw_chars` and `finish_reason` still describe what the model wrote."""
        if max_len is not None and max_len < 0:
            raise ValueError(f"max_len must not be negative: {max_len}")
        if max_len is None or len(self.text) <= max_len:
            return self
        return replace(self, text=self.text[:max_len], truncated_by_us=True)

    def as_dict(self) -> dict[str, Any]:
        """A row for a data set, text included."""
        derived = ("family", "hit_token_cap", "had_thinking")
        names = (*(column.name for column in fields(self) if column.name != "billing"), *derived)
        return {"version": VERSION} | {name: getattr(self, name) for name in names}

    @classmethod
    def failed(cls, error: BaseException, provider: str | None = None, *, requested_model: str | None = None) -> Self:
        """The row for a call that raised. It keeps the exception's class only: its text can hold a key or a prompt."""
        return cls(
            text="",
            finish_reason="error",
            raw_chars=0,
            truncated_by_us=False,
            requested_model=requested_model,
            provider=provider or UNKNOWN,
            error=type(error).__name__,
        )

    @classmethod
    def from_reply(cls, reply: Reply, provider: str | None = None, *, requested_model: str | None = None) -> Self:
        finished = reply.finish_reason not in (None, "error")
        blocks = reply.thinking_blocks or (0 if finished and reply.wire in _LISTS_THINKING else None)
        model = reply.model or UNKNOWN
        return cls(
            text="".join(reply.text.pieces),
            finish_reason=reply.finish_reason,
            raw_chars=reply.text.chars,
            truncated_by_us=False,
            thinking_blocks=blocks,
            # Blocks that show no text are hidden thinking, of unknown length.
            thinking_chars=reply.thinking.chars or (0 if blocks == 0 else None),
            reasoning_tokens=usage.find_count(reply.raw_usage, usage.REASONING),
            reasoning_text="".join(reply.thinking.pieces) or None,
            model=model,
            requested_model=requested_model,
            provider=provider or PROVIDER_OF_WIRE.get(reply.wire or "") or model_ids.maker(model) or UNKNOWN,
            input_tokens=usage.find_count(reply.raw_usage, usage.INPUT),
            output_tokens=usage.find_count(reply.raw_usage, usage.OUTPUT),
            cache_read_tokens=usage.find_count(reply.raw_usage, usage.CACHE_READ),
            cache_write_tokens=usage.find_count(reply.raw_usage, usage.CACHE_WRITE),
            stop_reason=reply.stop_reason,
            error=reply.error,
            raw_usage=reply.raw_usage,
            billing=reply.billing,
        )


def parse_response(
    body: object, provider: str | None = None, *, max_len: int | None = None, requested_model: str | None = None
) -> Generation:
    """Describe a decoded reply, or the text or bytes of a reply or stream. No body makes this raise.

    The wire is recognised by its shape. `provider` only labels the call and selects its price list.
    """
    return Generation.from_reply(parse_reply(body), provider, requested_model=requested_model).clipped(max_len)
