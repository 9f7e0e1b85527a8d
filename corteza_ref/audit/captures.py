"""What one turn captures: its limits, its payload refs and its omissions."""

from typing import TYPE_CHECKING, Literal

from .encoding import JsonObject, sha256, to_json, to_utf8
from .store import PayloadStore, Reason

if TYPE_CHECKING:
    from .writer import Writer

Kind = Literal["request", "context", "tool_args", "tool_full", "tool_preview"]


class Captures:
    def __init__(self, writer: "Writer", turn_id: str, allowance: int | None) -> None:
        self._writer = writer
        self._turn_id = turn_id
        self._allowance = allowance
        self._captured: dict[str, PayloadStore] = {}
        self.used_bytes = 0
        self.met_turn_limit = False

    @property
    def remaining_bytes(self) -> int | None:
        return None if self._allowance is None else max(0, self._allowance - self.used_bytes)

    def charge(self, size: int) -> None:
        self.used_bytes += size

    def text(self, kind: Kind, text: object) -> JsonObject:
        return self.put(kind, "text", to_utf8(text))

    def json(self, kind: Kind, value: object) -> JsonObject:
        return self.put(kind, "json", to_json(value))

    def put(self, kind: Kind, payload_format: Literal["text", "json"], data: bytes) -> JsonObject:
        """Capture these bytes and return their ref, which has the true hash and size even if they were omitted."""
        store = self._writer.store
        digest = sha256(data)
        with self._writer.stream.lock:
            reason = self._capture(store, kind, digest, data)
        ref = {
            "store": store.recorded_directory,
            "hash": digest,
            "bytes": len(data),
            "format": payload_format,
            "status": "stored",
        }
        if reason:
            ref |= {"status": "omitted", "reason": reason}
            self._record_omission(kind, ref)
            self._notify(reason)
        return ref

    def _capture(self, store: PayloadStore, kind: Kind, digest: str, data: bytes) -> Reason | None:
        if self._exceeds_result_limit(kind, len(data)):
            return "per_result"
        if self._is_captured(store, digest):
            return None
        if self._exceeds_turn_limit(len(data)):
            self.met_turn_limit = True
            return "per_turn"
        if reason := store.put(digest, data):
            return reason
        self.charge(len(data))  # first, so that an interrupt cannot leave the bytes free of charge
        self._captured[digest] = store
        return None

    def _exceeds_result_limit(self, kind: Kind, size: int) -> bool:
        limit = self._writer.limits.result_bytes
        return kind == "tool_full" and limit is not None and size > limit

    def _is_captured(self, store: PayloadStore, digest: str) -> bool:
        return self._captured.get(digest) is store

    def _exceeds_turn_limit(self, size: int) -> bool:
        return self._allowance is not None and self.used_bytes + size > self._allowance

    def _record_omission(self, kind: Kind, ref: JsonObject) -> None:
        fields = {"turn_id": self._turn_id, "kind": kind, "payload": ref, "reason": ref["reason"]}
        self._writer.stream.append("payload_omitted", fields)

    def _notify(self, reason: Reason) -> None:
        if reason == "quota":
            self._writer.runtime.notices.quota_reached()
        elif reason == "capture_failure":
            self._writer.runtime.notices.write_failure()
