# Generated from schemas/ by `python -m corteza_conformance.evidence.codegen`. Do not edit.
# fmt: off
# ruff: noqa: C901, E501, SIM114
"""Typed audit records. A record is valid if it decodes as one of these and `constraints_hold` for it."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from . import patterns

MAX_INTEGER = 9223372036854775807


class Envelope(Struct, kw_only=True, gc=False, omit_defaults=True):
    version: Literal[1]
    type: str
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]


class TurnRef(Struct, kw_only=True, gc=False, omit_defaults=True):
    stream: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]


class Origin(Struct, kw_only=True, gc=False, omit_defaults=True):
    kind: str
    role: str | None = None
    parent_turn: TurnRef | None = None
    parent_call_id: Annotated[str, Meta(min_length=1)] | None = None
    dispatch_id: Annotated[str, Meta(min_length=1)] | None = None
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    requester: str | None = None
    approval_request_id: Annotated[str, Meta(min_length=1)] | None = None
    auto_run_id: Annotated[str, Meta(min_length=1)] | None = None


class TurnStart(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="turn_start"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    origin: Origin
    role: str | UnsetType = UNSET
    session_id: str | None = None
    owner: str | None = None
    session_key: str | None = None
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    auto_run_id: Annotated[str, Meta(min_length=1)] | None = None
    channel: str | None = None
    provider: str | None = None
    model: str | None = None


class Journal(Struct, kw_only=True, gc=False, omit_defaults=True):
    dir: str | None = None
    seq: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    length: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | UnsetType = UNSET


class ModelSettings(Struct, kw_only=True, gc=False, omit_defaults=True):
    provider: str | None = None
    model: str | None = None
    max_turns: int | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    thinking_budget_tokens: int | None = None
    thinking: Any = None
    cache: str | bool | None = None
    web_search: Any = None
    context_edit: bool | dict[str, Any] | Annotated[list[Any], Meta(max_length=0)] | None = None


class AuditLimits(Struct, kw_only=True, gc=False, omit_defaults=True):
    result_bytes: Annotated[float, Meta(ge=0)] | None = None
    turn_bytes: Annotated[float, Meta(ge=0)] | None = None
    quota_bytes: Annotated[float, Meta(ge=0)] | None = None


class PricingDigest(Struct, kw_only=True, gc=False, omit_defaults=True):
    table: str | None = None
    calculation: str | None = None


class TurnDetails(Struct, kw_only=True, gc=False, omit_defaults=True):
    journal: Journal | UnsetType = UNSET
    corteza_version: str | UnsetType = UNSET
    llm_api_version: str | UnsetType = UNSET
    settings: ModelSettings | Annotated[list[Any], Meta(max_length=0)] | UnsetType = UNSET
    request_coverage: Literal["available", "unavailable"] | UnsetType = UNSET
    audit_limits: AuditLimits | Annotated[list[Any], Meta(max_length=0)] | None = None
    pricing_digest: PricingDigest | Annotated[list[Any], Meta(max_length=0)] | None = None


class TurnMetadata(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="turn_metadata"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    complete: bool | UnsetType = UNSET
    details: TurnDetails | None = None


class TurnConfig(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="turn_config"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    settings: ModelSettings | Annotated[list[Any], Meta(max_length=0)] | UnsetType = UNSET
    system_hash: Annotated[str, Meta(min_length=64, max_length=64)] | UnsetType = UNSET
    tools_hash: Annotated[str, Meta(min_length=64, max_length=64)] | UnsetType = UNSET


class Termination(Struct, kw_only=True, gc=False, omit_defaults=True):
    status: str
    reason: str | None = None


class CacheCreation(Struct, kw_only=True, gc=False, omit_defaults=True):
    ephemeral_5m_input_tokens: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    ephemeral_1h_input_tokens: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None


class Usage(Struct, kw_only=True, gc=False, omit_defaults=True):
    input_tokens: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    output_tokens: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    total_tokens: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    cache_read_input_tokens: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    cache_creation_input_tokens: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    cache_creation: CacheCreation | Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | Annotated[list[Any], Meta(max_length=0)] | None = None
    prompt_tokens: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    completion_tokens: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    cost: Annotated[float, Meta(ge=0)] | None = None


class Route(Struct, kw_only=True, gc=False, omit_defaults=True):
    model: str | None = None
    provider: str | None = None
    fallback: bool | None = None
    fallback_level: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    subscription: bool | None = None
    api_key: bool | None = None


class TurnEnd(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="turn_end"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    role: str | UnsetType = UNSET
    termination: Termination
    condition_classes: list[str] | None = None
    condition_message: str | None = None
    usage: Usage | Annotated[list[Any], Meta(max_length=0)] | None = None
    reported_usage: Usage | Annotated[list[Any], Meta(max_length=0)] | None = None
    request_usage: Usage | Annotated[list[Any], Meta(max_length=0)] | None = None
    usage_source: Literal["canonical"]
    usage_basis: Literal["requests", "reported", "checkpoints"]
    usage_coverage: str | UnsetType = UNSET
    request_coverage: Literal["complete", "partial", "unobserved", "unavailable"]
    route: Route | Annotated[list[Any], Meta(max_length=0)] | None = None
    request_ids: list[Annotated[str, Meta(min_length=1)]]
    attempt_ids: list[Annotated[str, Meta(min_length=1)]]
    journal: Journal | None = None
    elapsed_ms: float | UnsetType = UNSET


class PayloadRef(Struct, kw_only=True, gc=False, omit_defaults=True):
    store: Annotated[str, Meta(min_length=1)]
    hash: Annotated[str, Meta(min_length=64, max_length=64)]
    bytes: Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
    format: Literal["text", "json"]
    status: Literal["stored", "omitted"]
    reason: Literal["per_result", "per_turn", "quota", "capture_failure"] | None = None


class Manifest(Struct, kw_only=True, gc=False, omit_defaults=True):
    request: PayloadRef
    system: PayloadRef
    tools: PayloadRef
    messages: list[PayloadRef]
    settings: PayloadRef


class RequestStart(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="request_start"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    request_id: Annotated[str, Meta(min_length=1)]
    attempt_id: Annotated[str, Meta(min_length=1)]
    attempt: Annotated[int, Meta(ge=1, le=MAX_INTEGER)] | UnsetType = UNSET
    usage_source: Literal["breakdown"]
    provider: str | UnsetType = UNSET
    wire: str | UnsetType = UNSET
    requested_model: str | None = None
    request_ts: str | UnsetType = UNSET
    phase: Literal["start"] | UnsetType = UNSET
    manifest: Manifest
    journal: Journal | None = None


class RequestEnd(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="request_end"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    request_id: Annotated[str, Meta(min_length=1)]
    attempt_id: Annotated[str, Meta(min_length=1)]
    attempt: Annotated[int, Meta(ge=1, le=MAX_INTEGER)] | UnsetType = UNSET
    usage_source: Literal["breakdown"]
    provider: str | UnsetType = UNSET
    wire: str | UnsetType = UNSET
    requested_model: str | None = None
    request_ts: str | UnsetType = UNSET
    elapsed_ms: float | UnsetType = UNSET
    condition_classes: list[str] | None = None
    condition_message: str | None = None
    raw_usage: dict[str, Any] | Annotated[list[Any], Meta(max_length=0)] | None = None
    usage: Usage | UnsetType = UNSET
    reported_model: str | None = None
    response_id: str | None = None
    stop_reason: str | None = None
    http_status: int | None = None
    request_headers: dict[str, Any] | Annotated[list[Any], Meta(max_length=0)] | UnsetType = UNSET
    cancelled: bool | UnsetType = UNSET
    phase: Literal["end"] | UnsetType = UNSET
    status: str


class RequestError(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="request_error"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    request_id: Annotated[str, Meta(min_length=1)]
    attempt_id: Annotated[str, Meta(min_length=1)]
    attempt: Annotated[int, Meta(ge=1, le=MAX_INTEGER)] | UnsetType = UNSET
    usage_source: Literal["breakdown"]
    provider: str | UnsetType = UNSET
    wire: str | UnsetType = UNSET
    requested_model: str | None = None
    request_ts: str | UnsetType = UNSET
    elapsed_ms: float | UnsetType = UNSET
    condition_classes: list[str] | None = None
    condition_message: str | None = None
    raw_usage: dict[str, Any] | Annotated[list[Any], Meta(max_length=0)] | None = None
    usage: Usage | UnsetType = UNSET
    reported_model: str | None = None
    response_id: str | None = None
    stop_reason: str | None = None
    http_status: int | None = None
    request_headers: dict[str, Any] | Annotated[list[Any], Meta(max_length=0)] | UnsetType = UNSET
    cancelled: bool | UnsetType = UNSET
    phase: Literal["error"] | UnsetType = UNSET
    status: str


class ToolCall(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="tool_call"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    call_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    tool: str | UnsetType = UNSET
    arguments: PayloadRef | UnsetType = UNSET


class Decision(Struct, kw_only=True, gc=False, omit_defaults=True):
    approval: str | None = None
    model: str | None = None
    reason: str | list[str] | None = None
    approved: bool | None = None
    action: str | None = None


class Policy(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="policy"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    call_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    tool: str | UnsetType = UNSET
    decision: Decision | Annotated[list[Any], Meta(max_length=0)]


class ToolEvent(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="tool_event"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    call_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    tool: str | UnsetType = UNSET
    outcome: str
    decision: Decision | Annotated[list[Any], Meta(max_length=0)] | None = None
    success: bool | None = None
    elapsed_ms: float | None = None
    result: PayloadRef | None = None


class ToolPayload(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="tool_payload"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    call_id: Annotated[str, Meta(min_length=1)] | None = None
    turn: TurnRef | UnsetType = UNSET
    tool: str | UnsetType = UNSET
    stage: str | UnsetType = UNSET
    full: PayloadRef
    admitted: PayloadRef
    truncated: bool | UnsetType = UNSET


class ToolCaptureStart(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="tool_capture_start"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn: TurnRef
    call_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None


class ToolCaptureEnd(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="tool_capture_end"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn: TurnRef
    call_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    status: str


class CaptureReceipt(Struct, kw_only=True, gc=False, omit_defaults=True):
    stream: Annotated[str, Meta(min_length=1)]
    turn: TurnRef | UnsetType = UNSET
    call_id: Annotated[str, Meta(min_length=1)] | UnsetType = UNSET
    bytes: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | UnsetType = UNSET


class ToolCaptureChild(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="tool_capture_child"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    call_id: Annotated[str, Meta(min_length=1)]
    capture: CaptureReceipt


class DeliveryStart(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="delivery_start"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    delivery_id: Annotated[str, Meta(min_length=1)]
    turn: TurnRef | None = None
    room: str
    thread: str | None = None
    operation: str | UnsetType = UNSET
    replaces: str | None = None
    text_hash: Annotated[str, Meta(min_length=64, max_length=64)]
    generated_hash: Annotated[str, Meta(min_length=64, max_length=64)] | UnsetType = UNSET
    rich_hash: Annotated[str, Meta(min_length=64, max_length=64)] | None = None
    attachment: Any = None


class DeliveryEnd(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="delivery_end"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    delivery_id: Annotated[str, Meta(min_length=1)]
    turn: TurnRef | None = None
    room: str
    thread: str | None = None
    operation: str | UnsetType = UNSET
    replaces: str | None = None
    text_hash: Annotated[str, Meta(min_length=64, max_length=64)]
    generated_hash: Annotated[str, Meta(min_length=64, max_length=64)] | UnsetType = UNSET
    rich_hash: Annotated[str, Meta(min_length=64, max_length=64)] | None = None
    attachment: Any = None
    status: Literal["confirmed", "unconfirmed", "error", "interrupted"]
    event_ids: list[str] | UnsetType = UNSET
    acknowledged: bool | UnsetType = UNSET
    condition_classes: list[str] | UnsetType = UNSET
    condition_message: str | UnsetType = UNSET
    elapsed_ms: float | UnsetType = UNSET


class AuxiliaryTurn(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="auxiliary_turn"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    child: TurnRef
    role: str | UnsetType = UNSET


class AuxiliaryDispatch(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="auxiliary_dispatch"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    dispatch_id: Annotated[str, Meta(min_length=1)]
    origin: Origin
    timeout_seconds: float | None = None


class AuxiliaryExit(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="auxiliary_exit"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    dispatch_id: Annotated[str, Meta(min_length=1)]
    status: Literal["complete", "error"]
    child: TurnRef | None = None
    usage: Usage | Annotated[list[Any], Meta(max_length=0)] | None = None
    usage_source: Literal["derived"] | UnsetType = UNSET
    usage_turns: list[TurnRef] | UnsetType = UNSET
    condition_classes: list[str] | UnsetType = UNSET
    condition_message: str | UnsetType = UNSET


class MonitorVerdict(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="monitor_verdict"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    approval_request_id: Annotated[str, Meta(min_length=1)]
    job_id: Annotated[str, Meta(min_length=1)] | None = None
    verdict: str
    usage: Usage | Annotated[list[Any], Meta(max_length=0)] | None = None
    usage_source: Literal["derived"]
    usage_turns: list[TurnRef]


class Gap(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="gap"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    lost_records: Annotated[int, Meta(ge=1, le=MAX_INTEGER)]
    first_failure: str | UnsetType = UNSET
    last_failure: str | UnsetType = UNSET


class PayloadOmitted(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="payload_omitted"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    turn_id: Annotated[str, Meta(min_length=1)]
    kind: str | UnsetType = UNSET
    payload: PayloadRef
    reason: Literal["per_result", "per_turn", "quota", "capture_failure"]


class PayloadExpiry(Struct, kw_only=True, gc=False, omit_defaults=True, tag_field="type", tag="payload_expiry"):
    version: Literal[1]
    ts: str
    stream_id: Annotated[str, Meta(min_length=1)]
    store: Annotated[str, Meta(min_length=1)]
    hash: Annotated[str, Meta(min_length=64, max_length=64)]
    reason: str | UnsetType = UNSET
    status: str


Record = TurnStart | TurnMetadata | TurnConfig | TurnEnd | RequestStart | RequestEnd | RequestError | ToolCall | Policy | ToolEvent | ToolPayload | ToolCaptureStart | ToolCaptureEnd | ToolCaptureChild | DeliveryStart | DeliveryEnd | AuxiliaryTurn | AuxiliaryDispatch | AuxiliaryExit | MonitorVerdict | Gap | PayloadOmitted | PayloadExpiry
TYPES = {
    "turn_start": TurnStart,
    "turn_metadata": TurnMetadata,
    "turn_config": TurnConfig,
    "turn_end": TurnEnd,
    "request_start": RequestStart,
    "request_end": RequestEnd,
    "request_error": RequestError,
    "tool_call": ToolCall,
    "policy": Policy,
    "tool_event": ToolEvent,
    "tool_payload": ToolPayload,
    "tool_capture_start": ToolCaptureStart,
    "tool_capture_end": ToolCaptureEnd,
    "tool_capture_child": ToolCaptureChild,
    "delivery_start": DeliveryStart,
    "delivery_end": DeliveryEnd,
    "auxiliary_turn": AuxiliaryTurn,
    "auxiliary_dispatch": AuxiliaryDispatch,
    "auxiliary_exit": AuxiliaryExit,
    "monitor_verdict": MonitorVerdict,
    "gap": Gap,
    "payload_omitted": PayloadOmitted,
    "payload_expiry": PayloadExpiry,
}


def constraints_hold(records: Iterable[Record | Envelope]) -> bool:
    """Whether all of these records keep to their schemas' patterns and conditionals."""
    timestamps: list[str] = []
    hashes: list[str] = []
    for record in records:
        timestamps.append(record.ts)
        if type(record) is TurnMetadata:
            if record.complete is False and record.details is not None:
                return False
        elif type(record) is TurnConfig:
            if type(record.system_hash) is str:
                hashes.append(record.system_hash)
            if type(record.tools_hash) is str:
                hashes.append(record.tools_hash)
        elif type(record) is RequestStart:
            if type(record.request_ts) is str:
                timestamps.append(record.request_ts)
            hashes.append(record.manifest.request.hash)
            if record.manifest.request.status == "omitted" and record.manifest.request.reason is None:
                return False
            hashes.append(record.manifest.system.hash)
            if record.manifest.system.status == "omitted" and record.manifest.system.reason is None:
                return False
            hashes.append(record.manifest.tools.hash)
            if record.manifest.tools.status == "omitted" and record.manifest.tools.reason is None:
                return False
            for messages_item in record.manifest.messages:
                hashes.append(messages_item.hash)
                if messages_item.status == "omitted" and messages_item.reason is None:
                    return False
            hashes.append(record.manifest.settings.hash)
            if record.manifest.settings.status == "omitted" and record.manifest.settings.reason is None:
                return False
        elif type(record) is RequestEnd:
            if type(record.request_ts) is str:
                timestamps.append(record.request_ts)
        elif type(record) is RequestError:
            if type(record.request_ts) is str:
                timestamps.append(record.request_ts)
        elif type(record) is ToolCall:
            if type(record.arguments) is PayloadRef:
                hashes.append(record.arguments.hash)
                if record.arguments.status == "omitted" and record.arguments.reason is None:
                    return False
        elif type(record) is ToolEvent:
            if type(record.result) is PayloadRef:
                hashes.append(record.result.hash)
                if record.result.status == "omitted" and record.result.reason is None:
                    return False
        elif type(record) is ToolPayload:
            hashes.append(record.full.hash)
            if record.full.status == "omitted" and record.full.reason is None:
                return False
            hashes.append(record.admitted.hash)
            if record.admitted.status == "omitted" and record.admitted.reason is None:
                return False
        elif type(record) is DeliveryStart:
            hashes.append(record.text_hash)
            if type(record.generated_hash) is str:
                hashes.append(record.generated_hash)
            if type(record.rich_hash) is str:
                hashes.append(record.rich_hash)
        elif type(record) is DeliveryEnd:
            hashes.append(record.text_hash)
            if type(record.generated_hash) is str:
                hashes.append(record.generated_hash)
            if type(record.rich_hash) is str:
                hashes.append(record.rich_hash)
            if record.status in ("confirmed", "unconfirmed") and record.event_ids is UNSET:
                return False
            if record.status == "error" and record.condition_message is UNSET:
                return False
        elif type(record) is AuxiliaryExit:
            if record.status == "complete" and (record.usage_source is UNSET or record.usage_turns is UNSET):
                return False
            if record.status == "error" and record.condition_message is UNSET:
                return False
        elif type(record) is Gap:
            if type(record.first_failure) is str:
                timestamps.append(record.first_failure)
            if type(record.last_failure) is str:
                timestamps.append(record.last_failure)
        elif type(record) is PayloadOmitted:
            hashes.append(record.payload.hash)
            if record.payload.status == "omitted" and record.payload.reason is None:
                return False
        elif type(record) is PayloadExpiry:
            hashes.append(record.hash)
    return patterns.are_timestamps(timestamps) and patterns.are_hashes(hashes)
