"""Each of the two notices comes once in a process, whichever comes first."""

from ..model import Restart, Send, Step
from ..steps import begin, body, end, error, open_writer, request, scenario, under, whole_turn

_QUOTA = 2000


def _outage(turn: str, writer: str = "w") -> tuple[Step, ...]:
    return begin(turn, writer), *under(error(), request(turn)), end(turn)


def _overflow(turn: str, writer: str = "w") -> tuple[Send, ...]:
    return whole_turn(turn, writer, sent=body(f"{turn} " * _QUOTA))


SCENARIOS = [
    scenario(
        "notice.write-failure-once",
        "Two outages, with a recovery between them, give one notice.",
        open_writer(),
        _outage("t1"),
        _outage("t2"),
    ),
    scenario(
        "notice.capture-failure",
        "Failed captures give the write-failure notice once, and not the quota notice.",
        open_writer(),
        begin("t1"),
        under(error("store"), request("t1"), request("t1", sent=body("Another question"))),
        end("t1"),
    ),
    scenario(
        "notice.quota-once",
        "Omissions for quota in two turns give one notice.",
        open_writer(quota_bytes=_QUOTA),
        _overflow("t1"),
        _overflow("t2"),
    ),
    scenario(
        "notice.failure-then-quota",
        "The write-failure notice does not silence the quota notice.",
        open_writer(quota_bytes=_QUOTA),
        _outage("t1"),
        _overflow("t2"),
        _outage("t3"),
    ),
    scenario(
        "notice.quota-then-failure",
        "The quota notice does not silence the write-failure notice.",
        open_writer(quota_bytes=_QUOTA),
        _overflow("t1"),
        _outage("t2"),
        _overflow("t3"),
    ),
    scenario(
        "notice.two-writers",
        "Two writers in one process both fail and both fill up. Each notice still comes once.",
        open_writer("a", quota_bytes=_QUOTA),
        open_writer("b", quota_bytes=_QUOTA),
        _outage("a1", "a"),
        _outage("b1", "b"),
        _overflow("a2", "a"),
        _overflow("b2", "b"),
    ),
    scenario(
        "notice.again-after-restart",
        "A new process in the same directory gives both notices anew.",
        *(open_writer(quota_bytes=_QUOTA), _outage("t1"), _overflow("t2"), Restart()) * 2,
    ),
    scenario(
        "notice.none-for-turn-limit",
        "Omissions for `per_turn` give no notice.",
        open_writer(turn_bytes=_QUOTA),
        _overflow("t1"),
    ),
]
