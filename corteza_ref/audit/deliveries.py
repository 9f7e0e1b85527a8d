"""Messages posted to a room. Only hashes of the text are kept."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from .conditions import Condition, condition_fields
from .encoding import JsonObject, optional_text, sha256, to_utf8
from .span import Span

if TYPE_CHECKING:
    from .writer import Writer


def text_hashes(posted: str, generated: str | None, rich: str | None) -> JsonObject:
    return {
        "text_hash": sha256(to_utf8(posted)),
        "generated_hash": sha256(to_utf8(posted if generated is None else generated)),
        "rich_hash": None if rich is None else sha256(to_utf8(rich)),
    }


class Delivery(Span):
    """Made by `Writer.deliver`, just before the message is sent."""

    def __init__(self, writer: "Writer", describe: Callable[[], JsonObject]) -> None:
        super().__init__(writer)
        self.id = f"{writer.stream.id}:d:{writer.runtime.new_id()}"
        self._describe = describe
        self._event_ids: list[str] = []
        self._record_here("delivery_start", self._keys)

    def acknowledge(self, *event_ids: str | None) -> None:
        """Note events that the room accepted. A long message can become several, and None names none."""
        self._event_ids += filter(None, map(optional_text, event_ids))

    def end(self, event_ids: Iterable[str] = (), *, acknowledged: bool = False) -> None:
        """The send returned. Pass `acknowledged=True` if the room accepted it without naming an event."""
        self.acknowledge(*([event_ids] if isinstance(event_ids, str | int) else event_ids or ()))
        self._end_with("delivery_end", lambda: self._completion(bool(acknowledged or self._event_ids)))

    def fail(self, error: BaseException | Condition) -> None:
        self._end_with("delivery_end", lambda: self._failure(Condition.of(error)))

    def _keys(self) -> JsonObject:
        return {"delivery_id": self.id, **self._describe()}

    def _completion(self, acknowledged: bool) -> JsonObject:
        return {
            **self._keys(),
            "status": "confirmed" if acknowledged else "unconfirmed",
            "event_ids": self._event_ids,
            "acknowledged": acknowledged,
            "elapsed_ms": self._elapsed_ms(),
        }

    def _failure(self, condition: Condition) -> JsonObject:
        described = condition_fields(condition._replace(message=condition.message or ""))
        fields = {**self._keys(), "status": condition.status, "condition_classes": described["condition_classes"]}
        if not condition.interrupted:
            fields |= {"condition_message": described["condition_message"], "elapsed_ms": self._elapsed_ms()}
        if self._event_ids:  # the parts that went out before the failure are in the room all the same
            fields["event_ids"] = self._event_ids
        return fields
