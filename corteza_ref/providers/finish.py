"""Providers' words for why a reply ended, reduced to one vocabulary."""

from typing import Literal

FinishReason = Literal["stop", "length", "tool_calls", "content_filter", "cancelled", "error", "other"]

_WORDS: dict[FinishReason, str] = {
    "stop": "stop end_turn stop_sequence complete completed eos",
    "length": "length max_tokens max_output_tokens model_context_window_exceeded model_length error_limit"
    " max_len max_context",
    "tool_calls": "tool_calls tool_use tool_call function_call",
    "content_filter": "content_filter refusal safety recitation blocklist prohibited_content spii image_safety"
    " image_prohibited_content image_recitation model_armor error_toxic guardrail_intervened content_filtered",
    "cancelled": "cancelled user_cancel",
    "error": "error failed timeout server_timeout time_limit schema_enforcement_failed malformed_function_call"
    " malformed_response unexpected_tool_call missing_thought_signature",
}
_REASONS = {word: reason for reason, words in _WORDS.items() for word in words.split()}
# What a wire sends while the reply is still under way. `invalid` is the unset value of xAI's enum.
_NOT_FINISHED = ("queued", "in_progress", "finish_reason_unspecified", "invalid")


def finish_reason(stop_reason: str | None) -> FinishReason | None:
    """None while unfinished. A word that is not known is `other`, so that it never passes for a natural end."""
    word = (stop_reason or "").lower().removeprefix("reason_")
    return None if not word or word in _NOT_FINISHED else _REASONS.get(word, "other")
