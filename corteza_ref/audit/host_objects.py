"""The open objects that a host fills in. The format gives some of their keys a type, which must hold."""

from collections.abc import Callable, Mapping

from ..providers.values import count_at
from .encoding import JsonObject, as_text, plain_object

Shape = Mapping[str, Callable[[object], object]]


def conform(value: object, shape: Shape) -> JsonObject:
    """A copy in which a value of the wrong type is converted, or else made unknown. Other keys pass through."""
    return {
        key: shape[key](item) if key in shape and item is not None else item
        for key, item in (plain_object(value) or {}).items()
    }


def _id(value: object) -> str | None:
    return as_text(value) or None


def _one_of(*kinds: type) -> Callable[[object], object]:
    return lambda value: value if isinstance(value, kinds) else None


def _turn_ref(value: object) -> object:
    is_ref = isinstance(value, dict) and all(isinstance(value.get(key), str) for key in ("stream", "turn_id"))
    return value if is_ref else None


def _reason(value: object) -> object:
    return [as_text(item) for item in value] if isinstance(value, list) else as_text(value)


ORIGIN: Shape = {
    **dict.fromkeys(("kind", "role", "requester"), as_text),
    **dict.fromkeys(("dispatch_id", "job_id", "approval_request_id", "auto_run_id"), _id),
    "parent_turn": _turn_ref,
}
DECISION: Shape = {**dict.fromkeys(("approval", "model", "action"), as_text), "approved": bool, "reason": _reason}
SETTINGS: Shape = {
    **dict.fromkeys(("provider", "model", "reasoning_effort"), as_text),
    **dict.fromkeys(("max_turns", "max_tokens", "thinking_budget_tokens"), count_at),
    "cache": _one_of(str, bool),
    "context_edit": _one_of(bool, dict),
}
ROUTE: Shape = {
    **dict.fromkeys(("provider", "model"), as_text),
    **dict.fromkeys(("fallback", "subscription", "api_key"), bool),  # whether a key was used, never the key
    "fallback_level": count_at,
}
DETAILS: Shape = {
    **dict.fromkeys(("corteza_version", "llm_api_version"), as_text),
    "settings": lambda value: conform(value, SETTINGS),
}


def without_nulls(fields: JsonObject) -> JsonObject:
    return {key: value for key, value in fields.items() if value is not None}
