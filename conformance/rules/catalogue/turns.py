"""Rules on turns, their requests and the links between them."""

from ..rule import AT_REST, EVERYWHERE, Rule

RULES = (
    Rule(
        id="turn.start-first",
        statement=(
            "A turn's records follow its `turn_start` in the same stream, unless a gap or a damaged line stands where "
            "that could be."
        ),
        hint="Write `turn_start` before any other work of the turn. If that write fails, count it in a gap.",
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="turn.started-once",
        statement="A turn id is started once, in one stream.",
        hint=(
            "Build turn ids from the stream id and a counter that is safe under threads, and take a new stream id "
            "after a fork."
        ),
        source="reading",
        commands=EVERYWHERE,
    ),
    Rule(
        id="turn.ended-once",
        statement="A turn is ended once. A second ending would be charged twice.",
        hint=(
            "Write `turn_end` in one place, such as a `finally` block, and make later attempts to end the turn do "
            "nothing."
        ),
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="turn.closed",
        statement="No request or tool call begins, and no metadata is written, after its turn has ended.",
        hint="Write `turn_end` last, and give later work a turn of its own.",
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="turn.same-role",
        statement="A turn ends with the role that it started with.",
        hint="Keep the role with the turn and not with the writer: nested turns have roles of their own.",
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="turn.late-record",
        statement=(
            "Requests and calls finish before their turn ends. What finishes later is missing from the turn's totals."
        ),
        hint="Wait for or cancel outstanding work before ending the turn.",
        source="behaviour",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="turn.unresolved",
        statement=(
            "Every turn has an ending. Without one its usage is unknown, and its tools and charges may still have "
            "taken effect."
        ),
        hint=(
            "If the process did not die and is not still running, write `turn_end` on every path out of the turn, "
            "errors and interrupts included."
        ),
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="job.id-on-records",
        statement="Each record of a turn that has a `job_id` field carries the job id that the turn started with.",
        hint="Keep the job id with the turn and not with the writer: a warm worker runs many jobs on one stream.",
        source="prose",
        commands=EVERYWHERE,
        profile="jobs",
    ),
    Rule(
        id="request.paired",
        statement=(
            "An attempt has one `request_start`, then at most one ending, under the same request id and attempt number."
        ),
        hint=(
            "Write `request_start` before sending. Give each retry a new `attempt_id`, and count a failed write in a "
            "gap."
        ),
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="request.listed",
        statement=(
            "`turn_end.request_ids` lists each request that has a written record once, and `attempt_ids` each attempt "
            "whose start was written."
        ),
        hint="Add an id to the turn's lists when, and only when, its record has been written.",
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="link.dangling",
        statement="The turns and streams that records refer to are in the tree, unless a gap explains their absence.",
        hint=(
            "Check the whole audit directory, with the streams of child processes. A reference holds the turn's id "
            "and its own stream's path."
        ),
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
)
