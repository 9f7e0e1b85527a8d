"""Outages of the stream, and the count that the writer owes afterwards."""

from ..model import Arm, Kill, Pause, Restart, Scenario
from ..steps import begin, counts, end, error, failure, open_writer, reply, request, scenario, tear, under, whole_turn

_UNBUILDABLE = reply(counts(21, 5), unserialisable=True)
_LOSSES = {
    **dict.fromkeys(("turn_start", "payload_omitted", "request_start", "request_end", "turn_end"), reply(counts(8, 2))),
    "request_error": failure(usage=counts(30, 2)),
}


def _lost_turn(name: str, about: str, outage: Arm, *, then: Arm | None = None) -> Scenario:
    recovery = under(then, begin("t3")) if then else [begin("t3")]
    steps = (*whole_turn("t1"), *under(outage, *whole_turn("t2")), *recovery, request("t3"), end("t3"))
    return scenario(f"gap.{name}", about, open_writer(), steps)


SCENARIOS = [
    scenario(
        "gap.one-record",
        "One record is lost, and the count is exactly one.",
        open_writer(),
        begin("t1"),
        request("t1"),
        under(error(), end("t1")),
        whole_turn("t2"),
    ),
    _lost_turn("whole-turn", "A whole turn is lost to a full disk.", error()),
    _lost_turn("io-error", "A whole turn is lost to I/O errors.", error(errno="EIO")),
    _lost_turn("disk-full", "The stream and the store fail together for a whole turn.", error("stream", "store")),
    _lost_turn("gap-fails", "The gap's own write fails once, and keeps its count.", error(), then=error(attempts=1)),
    _lost_turn("gap-torn", "The gap itself is torn, and keeps its count.", error(), then=tear()),
    _lost_turn("gap-lacks-newline", "The gap is written whole but for its LF.", error(), then=tear("before-newline")),
    _lost_turn(
        "lost-after-gap",
        "The gap is written, and then the disk fails again at once.",
        error(),
        then=error(operation="write", occurrence=2),
    ),
    scenario(
        "gap.repeated-outages",
        "Three outages of different lengths each get their own count.",
        open_writer(),
        under(error(), begin("t1")),
        request("t1"),
        under(error(), request("t1"), request("t1"), end("t1")),
        begin("t2"),
        under(error(), request("t2")),
        end("t2"),
    ),
    scenario(
        "gap.two-writers",
        "Two writers in one process lose different numbers of records, and each counts its own.",
        open_writer("a"),
        open_writer("b"),
        begin("a1", "a"),
        begin("b1", "b"),
        under(error(), request("a1"), request("a1"), request("b1")),
        end("b1"),
        end("a1"),
    ),
    scenario(
        "gap.lost-omissions",
        "A request's payload_omitted records are lost with it, and are counted too.",
        open_writer(quota_bytes=0),
        begin("t1"),
        under(error(operation="write"), request("t1")),
        end("t1"),
    ),
    scenario(
        "gap.unbuildable",
        "The host hands over a value that cannot be written as JSON.",
        open_writer(),
        begin("t1"),
        request("t1", _UNBUILDABLE),
        request("t1"),
        end("t1"),
    ),
    scenario(
        "gap.death-before-recovery",
        "The writer is killed during an outage. Its loss stays unknown, and the next writer declares none.",
        open_writer(),
        begin("t1"),
        under(error(), request("t1"), Kill()),
        Restart(),
        open_writer(),
        whole_turn("t1"),
    ),
    scenario(
        "gap.exit-before-recovery",
        "The host exits during an outage, and exits well.",
        open_writer(),
        begin("t1"),
        error(),
        request("t1"),
        end("t1"),
    ),
    scenario(
        "gap.times",
        "Time passes within an outage and after it, and a second outage has times of its own.",
        open_writer(),
        under(error(), begin("t1"), Pause(0.55), request("t1"), Pause(0.55)),
        end("t1"),
        under(error(), begin("t2")),
        end("t2"),
    ),
    scenario(
        "gap.unbuildable-in-outage",
        "Values that JSON cannot hold come in a row, during an outage, just after one, and in a turn's only request.",
        open_writer(),
        begin("t1"),
        request("t1", failure(usage=counts(3, 0), unserialisable=True), _UNBUILDABLE),
        under(error(), request("t1", _UNBUILDABLE)),
        request("t1", _UNBUILDABLE),
        end("t1", reported=None),
        (begin("t2"), request("t2", _UNBUILDABLE), end("t2", reported=None)),
        whole_turn("t3"),
    ),
    scenario(
        "gap.each-type",
        "Each type of record is the only one that its turn loses, and the turn after it loses none.",
        open_writer(turn_bytes=100),
        *(
            (
                *under(error(record=kind, attempts=1), begin(kind), request(kind, outcome), end(kind, reported=None)),
                *whole_turn(f"after-{kind}", sent="{}"),
            )
            for kind, outcome in _LOSSES.items()
        ),
        begin("only-omission"),  # so that the next record is the very one that was being built
        under(error(record="payload_omitted", attempts=1), request("only-omission", sent="x" * 200)),
        end("only-omission"),
    ),
]
