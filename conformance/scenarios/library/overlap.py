"""Turns, writers, requests and threads that are at work together, and must share nothing by mistake."""

from collections.abc import Iterable
from typing import Any

from ..model import Plant, Scenario, Send, Step
from ..steps import (
    MODEL,
    OTHER_MODEL,
    Json,
    abort,
    begin,
    body,
    checkpoint,
    counts,
    end,
    error,
    failure,
    open_writer,
    reply,
    request,
    scenario,
    scratch,
    send,
    tear,
    under,
    whole_turn,
)


def _sized(letter: str, size: int) -> str:
    """A body with no parts, which adds so many bytes to a turn."""
    return f'"{letter * (size - 2)}"'


def _start(turn: str, name: str, model: str = MODEL, sent: str | None = None) -> Send:
    sent = sent or body(f"Question {name}")
    return send("begin_request", turn=turn, request=name, provider="anthropic", wire="messages", model=model, body=sent)


def _finish(turn: str, name: str, outcome: Json | None = None) -> Send:
    return send("end_request", turn=turn, request=name, outcome=outcome or reply(counts(sum(name.encode()), 5)))


def _together(lanes: Iterable[Iterable[Send]]) -> Send:
    return send("together", lanes=[[step.command for step in lane] for lane in lanes])


def _in_profile(name: str, about: str, *steps: Step | Iterable[Step], **options: Any) -> Scenario:
    return scenario(f"overlap.{name}", about, *steps, profiles=("overlap",), **options)


SCENARIOS = [
    scenario(
        "overlap.turn-allowances",
        "Open turns each have the whole of `turn_bytes`, and each pays for the bytes that they have in common.",
        open_writer(turn_bytes=1000),
        (begin("a"), begin("b")),
        (request("a", sent=_sized("a", 600)), request("b", sent=_sized("b", 600))),
        (begin("c"), request("a", sent=_sized("c", 600)), request("b", sent=_sized("a", 600))),
        (request("c", sent=_sized("a", 600)), end("c"), request("a", sent=_sized("d", 396))),
        (request("a", sent=_sized("a", 600)), request("b", sent=_sized("e", 397))),
        (end("a"), end("b")),
    ),
    scenario(
        "overlap.turn-settings",
        "Open turns differ in role, model, callback, checkpoints and ending, and an outage meets one of them.",
        open_writer(),
        begin("a", role="talker"),
        begin("b", role="doer", provider="openai", model=OTHER_MODEL, request_events=False),
        begin("c", metadata_fails=True),
        (checkpoint("b", 500, 40), checkpoint("c", 7, 1), request("a")),
        (begin("d"), *under(tear(), request("d")), request("a", reply(counts(5, 1))), checkpoint("b", 60, 5)),
        (abort("c"), end("a"), end("b", "incomplete", reported=None, reason="max_tokens"), end("d", reported=None)),
    ),
    scenario(
        "overlap.torn-writers",
        "One writer's line is torn while another goes on, and then the other's is.",
        (open_writer("a"), open_writer("b"), begin("a1", "a"), begin("b1", "b")),
        (*under(tear(), request("a1")), request("b1"), request("a1")),
        (*under(tear(), request("b1")), *under(error("store"), request("a1", sent=body("New"))), end("a1")),
        (request("b1", sent=body("New")), end("b1")),
        (*whole_turn("a2", "a", sent=body("New")), *whole_turn("b2", "b")),
    ),
    scenario(
        "overlap.two-roots",
        "Three writers have two roots and different limits. One root is deep, with spaces and accents in its name.",
        open_writer("a", scratch("one"), turn_bytes=500),
        open_writer("b", scratch("two/déjà vu/100% #1"), quota_bytes=900),
        open_writer("c", scratch("one")),
        (begin(name, name) for name in "abc"),
        (request(name, sent=_sized(letter, 600)) for letter in "xy" for name in "cab"),
        map(end, "bca"),
        umask=0,
    ),
    _in_profile(
        "requests",
        "Three requests of one turn are in flight with one of another, and end in another order.",
        (open_writer(), begin("a"), begin("b")),
        (_start("a", "1"), _start("a", "2", OTHER_MODEL), _start("b", "3"), _start("a", "4")),
        (_finish("a", "2", reply(counts(70, 9), model=OTHER_MODEL)), _finish("a", "1")),
        (_start("b", "5"), _finish("b", "3", failure()), _finish("a", "4"), _finish("b", "5")),
        (end("a"), end("b", reported=None)),
    ),
    _in_profile(
        "request-left-open",
        "Turns end while a request is in flight: their only one, their first, and their last.",
        open_writer(),
        (begin("a"), _start("a", "1"), end("a")),
        (begin("b"), _start("b", "2"), _start("b", "3"), _finish("b", "3"), end("b", "cancelled", reported=None)),
        (begin("c"), request("c"), _start("c", "4"), abort("c", "interrupted")),
        whole_turn("d"),
    ),
    _in_profile(
        "lost-in-flight",
        "Of two requests in flight, one loses its start. In the next turn, one loses its ending.",
        open_writer(),
        (begin("a"), *under(error(), _start("a", "1")), _start("a", "2"), _finish("a", "1"), _finish("a", "2")),
        end("a", reported=None),
        (begin("b"), _start("b", "3"), _start("b", "4"), *under(tear(), _finish("b", "3")), _finish("b", "4")),
        end("b", reported=None),
    ),
    _in_profile(
        "threads",
        "On a slow disk, threads make turns of their own, and then fill the store from one turn.",
        open_writer(quota_bytes=4000),
        _together((begin(name), _start(name, name), _finish(name, name), end(name)) for name in "abcd"),
        begin("t"),
        _together((_start("t", name, sent=_sized(name, 1200)), _finish("t", name)) for name in "efgh"),
        end("t"),
        write_delay=0.005,
    ),
    _in_profile(
        "threads-in-outage",
        "Four threads lose a record each at the same time, and then all find the disk well again.",
        (open_writer(), begin("t")),
        under(error(), _together([_start("t", name)] for name in "abcd")),
        _together([_finish("t", name)] for name in "abcd"),
        end("t"),
        write_delay=0.003,
    ),
    _in_profile(
        "relative-root",
        "A writer is given a relative root. The host changes directory before its first turn, in it and after it.",
        (Plant("first"), Plant("second"), Plant("third")),
        (send("change_directory", path=scratch("first")), open_writer(root="records")),
        (send("change_directory", path=scratch("second")), begin("t1")),
        (send("change_directory", path=scratch("third")), request("t1"), end("t1")),
        (send("change_directory", path=scratch("second")), *whole_turn("t2")),
    ),
]
