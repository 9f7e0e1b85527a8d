"""Rules that need a living writer: what it does when a call fails, and what it leaves when it dies."""

from functools import partial

from ..rule import LIVE, Rule

_live = partial(Rule, commands=LIVE)
_swept = partial(Rule, commands=("sweep",))

RULES = [
    _live(
        id="reservation.before-stream",
        source="reading",
        statement="A writer holds the reservation directory `.<stream id>.writer` when it creates the stream file.",
        hint="Create the reservation first. If that fails, do not open the stream: count the record as lost and try "
        "the reservation again for the next one.",
    ),
    _live(
        id="reservation.exclusive",
        source="reading",
        statement="A writer that finds its reservation taken leaves it alone and does not use that stream id.",
        hint="Reserve with a plain mkdir, which fails on an existing name, and choose another id when it does. "
        "`mkdir -p`, `recursive: true`, `exist_ok` and a test before the mkdir all let two writers share a stream.",
    ),
    _live(
        id="reservation.kept-until-written",
        source="prose",
        statement="The reservation stays until a write to the stream has succeeded.",
        hint="Remove the reservation after the first write that succeeds, not after the open or a failed write.",
    ),
    _live(
        id="reservation.removed",
        source="prose",
        statement="The reservation is removed after the first successful write, unless the removal itself fails.",
        hint="Remove the directory as soon as a record has been written, even if earlier writes failed. Do not wait "
        "for the writer to be closed.",
    ),
    _live(
        id="reservation.leftovers-untouched",
        source="reading",
        statement="A writer neither changes nor removes the streams, reservations and stores that it finds.",
        hint="Start a stream of your own. What looks abandoned may belong to a live process, and is evidence if not.",
    ),
    _live(
        id="tail.append-only",
        source="reading",
        statement="A stream only grows: bytes that reached it are never changed or removed.",
        hint="Open the stream for appending. Leave a torn line where it is, end it with an LF and go on after it.",
    ),
    _live(
        id="tail.line-ended",
        source="behaviour",
        statement="After a write is cut short, the writer finishes the line or ends it before the next record.",
        hint="Check the count that each write returns. Write the rest, or remember that the file ends in mid-line "
        "and write an LF first next time. A write that fails may be the second of two for one record.",
    ),
    _live(
        id="gap.recovery",
        source="prose",
        statement="Records that fall due after a fault has lifted are written.",
        hint="Never switch recording off. Try again for each record, and reopen the file if an error kills the handle.",
    ),
    _live(
        id="gap.comes-first",
        source="prose",
        statement="After losing records, a writer writes a gap before the next record.",
        hint="Write the gap first. If the gap fails, count the new record as lost too instead of writing it.",
    ),
    _live(
        id="gap.exact-count",
        source="reading",
        statement="The gaps in a stream add up to exactly the records that are missing from it.",
        hint="Count each record that was not written, those cut short and those that could not be built included. "
        "Do not count a failed gap, and reset the count only when a gap has been written.",
    ),
    _live(
        id="usage.lost-request",
        source="prose",
        statement="A turn that lost a request record has `request_coverage` partial.",
        hint="Have the append report whether the record was written, and mark the turn partial when it was not. "
        "Only written records may stand behind `complete`.",
    ),
    _live(
        id="quota.whole-payloads",
        source="reading",
        statement="At every instant, a file named by a hash holds the bytes that have that hash.",
        hint="Write to a staging name, check that every byte was written, and only then rename it into place.",
    ),
    _live(
        id="quota.capture-failure",
        source="prose",
        statement="A capture that meets a fault is stored all the same, or omitted with reason `capture_failure`.",
        hint="Say `stored` only once the file is in place, and remember a hash as stored only then. A failure of the "
        "disk is `capture_failure`, never a limit, and the record is still written.",
    ),
    _live(
        id="quota.store-recovery",
        source="reading",
        statement="Captures that fall due after a fault has lifted are stored.",
        hint="Try the store again for each capture, creating its directory if need be. Remember no hash as failed.",
    ),
    _live(
        id="quota.staging-removed",
        source="reading",
        level="warning",
        statement="A failed capture leaves no staging file, unless the removal itself fails.",
        hint="Remove the staging file on the error path. It takes up room on a disk that may be full already.",
    ),
    _live(
        id="notice.write-failure",
        source="prose",
        statement="A process that loses a record or fails a capture gives the write-failure notice.",
        hint="Print it on the first failure, a short write included, with a flag of its own. If yours has other words "
        "or goes to a file, give `sweep` --write-notice or --notice-file; an adapter names its pattern in its hello.",
    ),
    _live(
        id="notice.write-failure-once",
        source="prose",
        statement="A process gives the write-failure notice at most once, however many writers and failures it has.",
        hint="Keep one flag for the whole process, and do not reset it on recovery.",
    ),
    _live(
        id="notice.quota",
        source="prose",
        statement="A process that omits a payload for `quota` gives the quota notice.",
        hint="Print it on the first such omission, with a flag of its own. If yours has other words or goes to a "
        "file, give `sweep` --quota-notice or --notice-file; an adapter names its pattern in its hello.",
    ),
    _live(
        id="notice.quota-once",
        source="prose",
        statement="A process gives the quota notice at most once, however many writers and omissions it has.",
        hint="Keep one flag for the whole process.",
    ),
    _live(
        id="notice.without-cause",
        source="reading",
        statement="A notice is given only when its cause has arisen.",
        hint="The write-failure notice is for failed writes and captures, and the quota notice for the reason "
        "`quota` alone. The reasons `per_result` and `per_turn` give none.",
    ),
    _live(
        id="privacy.on-creation",
        source="prose",
        statement="Streams, payloads and their directories are closed to other users from the moment they are made.",
        hint="Pass mode 0600 for files and 0700 for directories, parents included, to the call that creates them. "
        "The umask is the host's, and a later chmod leaves a window.",
    ),
    _swept(
        id="host.exit-status",
        source="prose",
        statement="A recording failure does not change the program's exit status.",
        hint="Catch every error at the writer's edge, those from mkdir, open, rename, close and cleanup included. "
        "In the host, expect a turn's usage to be unknown once records are lost.",
    ),
    _swept(
        id="host.output",
        source="prose",
        statement="A recording failure does not change what the program prints on stdout.",
        hint="Send notices to stderr, and never skip or repeat work because its record failed. If the program prints "
        "usage or coverage, which a fault may rightly change, pass --ignore-stdout.",
    ),
    _swept(
        id="host.finishes",
        source="prose",
        statement="A recording failure does not stop the program from finishing.",
        hint="Release locks and settle callbacks on the error path too. If the program is only slow, raise --timeout.",
    ),
]
