"""Each of the two notices comes once in a process, whichever comes first."""

from ..model import Pause, Restart, Send, Step
from ..steps import begin, body, end, error, open_writer, request, scenario, tear, under, whole_turn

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
        "Two writers in one process both fail and both fill up, and so does one made later. Each notice comes once.",
        open_writer("a", quota_bytes=_QUOTA),
        open_writer("b", quota_bytes=_QUOTA),
        _outage("a1", "a"),
        _outage("b1", "b"),
        _overflow("a2", "a"),
        _overflow("b2", "b"),
        (open_writer("c", quota_bytes=_QUOTA), *_outage("c1", "c"), *_overflow("c2", "c")),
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
    scenario(
        "notice.one-for-both-failures",
        "A failed capture, a lost record and a tear share one notice. The quota's comes even if a record is lost.",
        open_writer(quota_bytes=_QUOTA),
        begin("t1"),
        under(error("store"), request("t1")),
        under(error(attempts=1), request("t1", sent="x" * 2 * _QUOTA)),
        under(tear(), request("t1")),
        end("t1"),
    ),
    *(
        scenario(
            f"notice.stderr-{name}",
            f"Both notices fall due while stderr gives {errno}, as it does until the host exits.",
            open_writer(quota_bytes=_QUOTA),
            error("stderr", errno=errno),
            begin("t1"),
            error(attempts=6),
            [request("t1")] * 4,
            end("t1"),
            _overflow("t2"),
        )
        for name, errno in (("full", "ENOSPC"), ("closed", "EBADF"), ("unread", "EPIPE"))
    ),
    scenario(
        "notice.a-minute-later",
        "The disk fails and the quota is reached again after a minute, and neither notice comes again.",
        open_writer(quota_bytes=_QUOTA),
        (*_outage("t1"), *_overflow("t2"), Pause(61), *_outage("t3"), *_overflow("t4")),
        slow=True,
    ),
]
