"""A writer claims its stream's name, and a crash leaves that claim behind."""

from hashlib import sha256

from msgspec import structs

from ...faults.model import Fault, Place
from ..model import PLACEHOLDER, Arm, Kill, Plant, Restart, Scenario, Together
from ..steps import begin, body, end, error, kill_at, on, open_writer, request, scenario, under, whole_turn

_TAKEN = [Arm(Fault(action="occupy", places=("reservation",), operation="mkdir", occurrence=n)) for n in (1, 2)]
_NAMED_PLACES: tuple[Place, ...] = ("stream", "store")
_GAP = '{"version":1,"type":"gap","ts":"2020-01-01T00:00:00.000Z","stream_id":"20200101T000000-3-1","lost_records":1'
_LEFTOVERS = {
    ".20200101T000000-1-1.writer": None,
    ".20200101T000000-2-1.writer": None,
    "20200101T000000-2-1.jsonl": "",
    "20200101T000000-3-1.jsonl": _GAP,
    f"payloads/20200101T000000-3-1/{'0' * 64}.tmp": "half a payl",
    f"payloads/20200101T000000-3-1/{sha256(b'null').hexdigest()}": "null",
}


def _killed(name: str, when: str, kill: Arm) -> Scenario:
    about = f"The writer is killed {when}, and another starts among its leftovers."
    life = (open_writer(), *whole_turn("t1"))
    return scenario(f"reservation.{name}", about, kill, life, Restart(), life)


SCENARIOS = [
    scenario(
        "reservation.relative-root",
        "A writer is given a relative root, and records absolute paths.",
        structs.replace(open_writer(root={PLACEHOLDER: "relative_dir"}), may_be_refused=True),
        whole_turn("t1"),
    ),
    scenario(
        "reservation.clean-start",
        "A writer starts in a directory that does not exist yet, under a umask that hides nothing.",
        open_writer(),
        whole_turn("t1"),
        umask=0,
    ),
    _killed("killed-before-stream", "before it creates its stream", kill_at("stream", operation="open")),
    _killed("killed-before-first-write", "before its first write", kill_at("stream", operation="write")),
    _killed("killed-in-first-write", "halfway through its first write", kill_at("stream", cut="half")),
    _killed("killed-after-first-write", "as it removes its reservation", kill_at("reservation", operation="rmdir")),
    scenario(
        "reservation.killed-in-turn",
        "The writer is killed in mid-turn, and another starts beside its stream.",
        open_writer(),
        begin("t1"),
        request("t1"),
        Kill(),
        Restart(),
        open_writer(),
        whole_turn("t1"),
    ),
    scenario(
        "reservation.among-leftovers",
        "A writer starts among reservations, an empty stream, a torn one, a payload and a staging file, all years old.",
        (Plant(path, text, days_old=1000) for path, text in _LEFTOVERS.items()),
        open_writer(),
        whole_turn("t1"),
    ),
    scenario(
        "reservation.name-taken",
        "Another writer makes the very same reservation an instant earlier.",
        _TAKEN[0],
        open_writer(),
        whole_turn("t1"),
    ),
    scenario(
        "reservation.name-taken-twice",
        "The writer's second choice of name is taken too.",
        _TAKEN,
        open_writer(),
        whole_turn("t1"),
    ),
    scenario(
        "reservation.refused",
        "The reservation cannot be made until the first turn has begun.",
        under(error("reservation", operation="mkdir"), open_writer(), begin("t1")),
        request("t1"),
        end("t1"),
    ),
    scenario(
        "reservation.first-write-fails",
        "The first writes fail, so the reservation has to outlast them.",
        open_writer(),
        under(error(operation="write"), begin("t1")),
        request("t1"),
        end("t1"),
    ),
    scenario(
        "reservation.removal-fails",
        "The reservation cannot be removed, which costs no record.",
        error("reservation", operation="rmdir", errno="EIO"),
        open_writer(),
        whole_turn("t1"),
    ),
    scenario(
        "reservation.many-processes",
        "Six processes start writing to one new directory at the same moment.",
        Together(tuple(on(f"process-{number}", open_writer(), *whole_turn("t1")) for number in range(1, 7))),
    ),
    scenario(
        "reservation.many-writers",
        "One process opens four writers within a second, and takes turns among them.",
        [open_writer(name) for name in "abcd"],
        [begin(name, name) for name in "abcd"],
        [request(name) for name in "dcba"],
        [end(name) for name in "badc"],
    ),
    *(
        scenario(
            f"reservation.{place}-exists",
            f"A {place} has the very id that the writer chooses, and no reservation stands beside it.",
            Arm(Fault(action="occupy", places=(place,), at_first_sight=True)),
            open_writer(),
            whole_turn("t1"),
        )
        for place in _NAMED_PLACES
    ),
    scenario(
        "reservation.refused-for-a-turn",
        "The reservation cannot be made for a whole turn, whose payloads the next turn sends again.",
        under(error("reservation", operation="mkdir"), open_writer(), *whole_turn("t1")),
        whole_turn("t2", sent=body("Question of t1")),
    ),
]
