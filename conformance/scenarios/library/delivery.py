"""Messages to a room: every way that a send can end, and outages around one."""

from typing import Any

from ..model import Effect, Send
from ..steps import Json, error, open_writer, scenario, send, tear, under, whole_turn

_PROFILES = ("deliveries",)
_TEXT = "C'est prêt \N{CHECK MARK}\r\n"
_REFUSED = {"status": "error", "error": {"class": "http_error", "message": "The room is read-only"}}


def _posted(event_id: str) -> Json:
    return {"status": "acknowledged", "event_id": event_id}


def _deliver(*outcomes: Json, **fields: Any) -> Send:
    usual = {"turn": "t1", "room": "!kitchen", "text": _TEXT, "generated": _TEXT, "parts": len(outcomes)}
    return send("deliver", *(Effect("room", outcome) for outcome in outcomes), writer="w", **usual | fields)


_OPENING = open_writer(), *whole_turn("t1")
_CLOSING = _deliver(_posted("$later")), *whole_turn("t2")

SCENARIOS = [
    scenario(
        "delivery.sends-and-edits",
        "A filtered reply in a thread, messages in parts, two edits, empty texts, and a rich message from no turn.",
        _OPENING,
        _deliver(_posted("$one"), thread="$root", generated=f"<thinking>Is it?</thinking>{_TEXT}"),
        _deliver(_posted("$two"), _posted("$three"), _posted("$four"), room="!hall"),
        _deliver(_posted("$five"), replaces="$one", text="Done.", generated="Done."),
        _deliver({"status": "acknowledged"}, replaces="$one"),
        _deliver(*(_posted(f"$part-{number}") for number in range(40)), text=""),
        _deliver(_posted("$unprompted"), generated=""),
        _deliver(_posted("$six"), turn=None, rich=f"<p>{_TEXT}</p>"),
        profiles=_PROFILES,
    ),
    scenario(
        "delivery.bad-endings",
        "Sends go unacknowledged, fail, fail in their second part, and are interrupted.",
        _OPENING,
        _deliver({"status": "unacknowledged"}),
        _deliver(_REFUSED),
        _deliver(_posted("$first-part"), _REFUSED, parts=3),
        _deliver({"status": "interrupted"}),
        profiles=_PROFILES,
    ),
    scenario(
        "delivery.outage",
        "A message cannot be recorded at all, and is sent once.",
        _OPENING,
        under(error(), _deliver(_posted("$one"))),
        _CLOSING,
        profiles=_PROFILES,
    ),
    scenario(
        "delivery.torn-ending",
        "A message is sent, and then its `delivery_end` is torn. It is not sent again.",
        _OPENING,
        under(tear(occurrence=2), _deliver(_posted("$one"))),
        _CLOSING,
        profiles=_PROFILES,
    ),
]
