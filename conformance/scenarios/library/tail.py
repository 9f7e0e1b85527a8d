"""Real short writes, and what the writer does with the line that they leave."""

from ..model import Arm, Kill, Lift, Restart, Scenario
from ..steps import begin, end, error, open_writer, request, scenario, tear, under, whole_turn

_WIDE = {"role": "réviseur-校閲者-🔎"}


def _torn_start(name: str, about: str, fault: Arm) -> Scenario:
    """They differ only in the fault, so one pair of clean runs serves them all."""
    steps = (open_writer(), *whole_turn("t1"), *under(fault, begin("t2", **_WIDE)), request("t2"), end("t2"))
    return scenario(f"tail.{name}", about, steps)


SCENARIOS = [
    _torn_start("cut-in-half", "A record is cut in half by a full disk, which then clears.", tear()),
    _torn_start("cut-after-one-byte", "Only a record's opening brace is written.", tear(1)),
    _torn_start("cut-in-character", "A record is cut inside a multi-byte character.", tear("inside-character")),
    _torn_start("cut-before-newline", "A record is written whole, but for its LF.", tear("before-newline")),
    _torn_start("short-write", "A write is cut short, and no error follows.", tear(attempts=0)),
    _torn_start(
        "short-write-in-character",
        "A write stops inside a multi-byte character, and no error follows.",
        tear("inside-character", attempts=0),
    ),
    _torn_start("one-error", "A write is cut short, and the next call fails.", tear(attempts=1)),
    _torn_start("two-errors", "A write is cut short, and the next two calls fail.", tear(attempts=2, errno="EIO")),
    scenario(
        "tail.first-record",
        "The stream's very first record is torn.",
        open_writer(),
        under(tear(), begin("t1")),
        request("t1"),
        end("t1"),
    ),
    scenario(
        "tail.turn-end",
        "A turn_end is torn, and the next turn follows.",
        open_writer(),
        begin("t1"),
        request("t1"),
        under(tear(), end("t1")),
        whole_turn("t2"),
    ),
    scenario(
        "tail.newline-fails-too",
        "After a tear, the LF that would end the line cannot be written either.",
        open_writer(),
        under(tear(), begin("t1")),
        under(error(), request("t1")),
        end("t1"),
        whole_turn("t2"),
    ),
    scenario(
        "tail.torn-twice",
        "The first write after a tear is torn as well.",
        open_writer(),
        under(tear(), begin("t1")),
        under(tear(), request("t1")),
        end("t1"),
        whole_turn("t2"),
    ),
    scenario(
        "tail.left-torn",
        "The writer dies with a torn tail, and the next one leaves it as it is.",
        open_writer(),
        begin("t1"),
        tear(),
        request("t1"),
        Kill(),
        Lift(),
        Restart(),
        open_writer(),
        whole_turn("t1"),
    ),
]
