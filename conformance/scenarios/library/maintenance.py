"""Pins and expiry, on a store that an earlier process left and on one whose writer still runs."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from ..model import PLACEHOLDER, Age, Plant, Scenario, Send, Step
from ..steps import (
    Json,
    begin,
    body,
    end,
    error,
    on,
    open_writer,
    request,
    scenario,
    scratch,
    send,
    tear,
    under,
    whole_turn,
)

_KEPT, _REUSED, _IDLE = (body(f"A question that is {fate}.") for fate in ("pinned", "asked again", "left alone"))


def _file(text: str, store: str = "old") -> str:
    return f"payloads/{store}/{sha256(text.encode()).hexdigest()}"


def _ref(text: str, *at: str) -> Json:
    return {PLACEHOLDER: "ref", "text": text, "at": list(at)}


def _expire(**options: Any) -> Send:
    return send("expire", store=scratch("payloads/old"), **options)


def _scenario(name: str, about: str, *steps: Step | Iterable[Step]) -> Scenario:
    return scenario(name, about, *steps, profiles=("maintenance",))


_OLD_TREE: tuple[Step, ...] = (
    Plant("old.jsonl", '{"version":1,"type":"remark","ts":"2025-01-02T03:04:05.000Z","stream_id":"old"}\n'),
    *(Plant(_file(text), text) for text in ("ancient", "just due", "not yet due", "recent", "pinned", "locked")),
    Plant(f"{_file('pinned')}.pin", ""),
    Plant(f"{_file('locked')}.lock"),
    Plant("payloads/old/notes.txt", "Somebody's own file."),
    Plant(_file("ancient", "other"), "ancient"),
    Age(400),
    Age(30.5, "just due"),
    Age(29.5, "not yet due"),
    Age(2, "recent"),
)

SCENARIOS = [
    _scenario(
        "pin.counts-toward-quota",
        "A request would fit in the store only if a pinned payload were free.",
        open_writer(quota_bytes=10_000),
        whole_turn("t1", sent=body("a" * 4000)),
        send("pin", ref=_ref(body("a" * 4000))),
        whole_turn("t2", sent=body("b" * 3000)),
    ),
    _scenario(
        "expiry.preview-then-remove",
        "An old store is previewed with the defaults and for 10 and 0 days, and then expired at 30 days and at 10.",
        _OLD_TREE,
        _expire(),
        _expire(days=10),
        _expire(days=0),
        _expire(dry_run=False),
        _expire(days=10, dry_run=False),
    ),
    _scenario(
        "expiry.symbolic-links",
        "An old store has links to another store, and to an old payload there.",
        _OLD_TREE,
        Plant(_file("elsewhere", "other"), "elsewhere"),
        Age(400, "elsewhere"),
        Plant(_file("elsewhere"), link=_file("elsewhere", "other")),
        Plant("payloads/old/shortcut", link="payloads/other"),
        _expire(dry_run=False),
    ),
    _scenario(
        "expiry.never-asked",
        "A writer works beside an old store, its own payloads grow old too, and nobody asks for expiry.",
        _OLD_TREE,
        open_writer(),
        whole_turn("t1", sent=_IDLE),
        Age(400),
        whole_turn("t2", sent=_KEPT),
    ),
    _scenario("expiry.no-log", "The intent cannot be written.", _OLD_TREE, under(error(), _expire(dry_run=False))),
    _scenario("expiry.torn-intent", "The intent is torn.", _OLD_TREE, under(tear(), _expire(dry_run=False))),
    _scenario(
        "expiry.removal-fails",
        "One payload cannot be removed.",
        _OLD_TREE,
        under(error("store", operation="unlink", errno="EIO", attempts=1), _expire(dry_run=False)),
    ),
    _scenario(
        "expiry.beside-a-writer",
        "Another process expires a store in the middle of a turn that reused some of it. The rest is then sent again.",
        open_writer(),
        *(whole_turn(f"t{number}", sent=sent) for number, sent in enumerate((_KEPT, _REUSED, _IDLE))),
        send("pin", ref=_ref(_KEPT)),
        Age(90),
        begin("live"),
        request("live", sent=_REUSED),
        on("janitor", send("expire", store=_ref(_KEPT, "store"), dry_run=False)),
        request("live", sent=_REUSED),
        end("live"),
        whole_turn("later", sent=_IDLE),
    ),
]
