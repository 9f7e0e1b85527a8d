"""Real short writes, and what the writer does with the line that they leave."""

from ...faults.model import Place
from ..model import Arm, Kill, Lift, Restart, Scenario
from ..steps import begin, body, end, error, open_writer, optional, request, scenario, tear, under, whole_turn

_WIDE = {"role": "réviseur-校閲者-🔎"}


def _torn_start(name: str, about: str, fault: Arm) -> Scenario:
    """They differ only in the fault, so one pair of clean runs serves them all."""
    steps = (open_writer(), *whole_turn("t1"), *under(fault, begin("t2", **_WIDE)), request("t2"), end("t2"))
    return scenario(f"tail.{name}", about, steps)


def _short_writes(place: Place, times: int, errors: int = 0) -> list[Arm]:
    """Some runtimes finish a short write themselves, and let the writer see it only if an error follows."""
    return [optional(tear(place=place, occurrence=1 + n * (1 + errors), attempts=errors)) for n in range(times)]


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
    _torn_start(
        "cut-before-brace", "A record lacks only its closing brace and its LF.", optional(tear("before-last-brace"))
    ),
    scenario(
        "tail.cuts-in-characters",
        "A write stops inside a multi-byte character, and one error follows. Then another does, and two follow.",
        open_writer(),
        *(
            (*under(optional(tear("inside-character", attempts=n)), begin(f"t{n}", **_WIDE)), end(f"t{n}"))
            for n in (1, 2)
        ),
    ),
    scenario(
        "tail.short-again-and-again",
        "One record or payload takes several short writes, with an error after none, the last or each.",
        open_writer(),
        under(*_short_writes("stream", 5), begin("t1", **_WIDE)),
        under(*_short_writes("store", 5), request("t1")),
        under(*_short_writes("stream", 1), tear(occurrence=2), request("t1")),
        request("t1"),
        under(*_short_writes("stream", 3, errors=1), request("t1")),
        under(*_short_writes("store", 3, errors=1), request("t1", sent=body("Où ça ? " * 9))),
        end("t1"),
    ),
    scenario(
        "tail.cuts-in-recovery",
        "The write that would mend a tear is cut too: after its LF, near its end, or with no error.",
        open_writer(),
        *(
            (*under(tear(), begin(f"t{n}")), *under(optional(second), request(f"t{n}")), end(f"t{n}"))
            for n, second in enumerate(
                (
                    tear("after-leading-newline"),
                    tear(1, attempts=0),
                    tear(1, attempts=1),
                    tear(2),
                    tear("before-last-brace"),
                )
            )
        ),
    ),
    scenario(
        "tail.newline-owed",
        "Records of each type lack only their LF, and the write that would supply it fails or lands nothing more.",
        open_writer(),
        begin("t1"),
        under(optional(tear("before-newline", record="request_start")), request("t1")),
        under(optional(tear("after-leading-newline")), request("t1")),
        end("t1"),
        begin("t2"),
        under(optional(tear("before-newline", record="request_end")), request("t2")),
        under(tear("before-newline"), end("t2")),
        under(error(), begin("t3")),
        end("t3"),
    ),
]
