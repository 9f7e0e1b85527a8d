"""Work on the side: in the caller's process, in a child, and archival both ways."""

from typing import Any

from ..model import Kill, Send
from ..steps import (
    PRICES,
    begin,
    begin_call,
    counts,
    end,
    end_call,
    error,
    failure,
    keep,
    kept,
    on,
    open_writer,
    reply,
    request,
    scenario,
    send,
    under,
    whole_turn,
)

_PROFILES = ("auxiliary",)
_TIMED_OUT = {"class": "timeout_error", "message": "The model process did not finish in time"}
_HAND_OVER = keep("handed", send("hand_over", turn="t"))


def _open_child(source: str) -> Send:
    return send("open_child", writer="w", context=kept(source, "context"), prices=PRICES)


def _child(source: str, role: str) -> tuple[Send, ...]:
    """A child process, up to the end of its one request."""
    begun = begin("c", role=role, context=kept(source, "context"))
    return on("child", _open_child(source), begun, request("c", reply(counts(340, 55, cache_read_input_tokens=8))))


def _dispatch(**parent: Any) -> Send:
    return keep("d", send("dispatch", writer="w", dispatch="d", role="archival", timeout_seconds=120, **parent))


_ARCHIVIST = *_child("d", "archival"), *on("child", end("c"), keep("done", send("hand_back", turn="c")))
_EXIT = send("end_dispatch", dispatch="d", status="complete", report=kept("done", "report"))

SCENARIOS = [
    scenario(
        "auxiliary.in-process",
        "A review and a summary within it run inside their parent. A flush of memory follows its end.",
        open_writer(),
        begin("t"),
        request("t"),
        begin("review", role="review", parent="t"),
        request("review", reply(counts(300, 40))),
        begin("summary", role="summary", parent="review"),
        request("summary", failure()),
        end("summary"),
        end("review"),
        request("t", reply(counts(70, 9))),
        end("t"),
        begin("flush", role="memory_flush", parent="t"),
        end("flush"),
        profiles=_PROFILES,
    ),
    scenario(
        "auxiliary.child-of-a-call",
        "A tool call consults a model in a child process.",
        open_writer(),
        begin("t"),
        begin_call("t", "call"),
        _child("call", "consultant"),
        on("child", end("c")),
        end_call("t", "call", "It agrees."),
        end("t"),
        profiles=(*_PROFILES, "tools"),
    ),
    scenario(
        "auxiliary.archival-sync",
        "An open turn waits for archival, and is not charged for it.",
        open_writer(),
        begin("t"),
        request("t"),
        _dispatch(turn="t"),
        _ARCHIVIST,
        _EXIT,
        end("t"),
        profiles=_PROFILES,
    ),
    scenario(
        "auxiliary.archival-async",
        "A background process dispatches the archival of a turn that has ended, while the caller goes on.",
        open_writer(),
        whole_turn("t"),
        _HAND_OVER,
        on("background", _open_child("handed"), _dispatch(context=kept("handed", "context"))),
        whole_turn("next"),
        _ARCHIVIST,
        on("background", _EXIT),
        profiles=_PROFILES,
    ),
    scenario(
        "auxiliary.archival-killed",
        "The model process is killed in its turn, and the dispatch exits with an error.",
        open_writer(),
        whole_turn("t"),
        _dispatch(turn="t"),
        _child("d", "archival"),
        Kill("child"),
        send("end_dispatch", dispatch="d", status="error", error=_TIMED_OUT),
        profiles=_PROFILES,
    ),
    scenario(
        "auxiliary.outage",
        "The start of a nested turn and the link to it are lost, and both turns go on.",
        open_writer(),
        begin("t"),
        under(error(), begin("review", role="review", parent="t")),
        request("review"),
        end("review"),
        end("t"),
        profiles=_PROFILES,
    ),
]
