"""Outages of the stream, and the count that the writer owes afterwards."""

from ..model import Arm, Kill, Restart, Scenario
from ..steps import begin, counts, end, error, open_writer, reply, request, scenario, tear, under, whole_turn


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
        request("t1", reply(counts(21, 5), unserialisable=True)),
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
]
