"""Rules on lines, streams and the files of an audit directory."""

from ..rule import AT_REST, EVERYWHERE, Rule

RULES = (
    Rule(
        id="record.schema",
        statement="Every record of a known type is valid against that type's schema.",
        hint="Write the field as schemas/events/<type>.json describes it. Extra fields are allowed.",
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="record.json",
        statement="A whole line is one RFC 8259 object in UTF-8, with a string `type`.",
        hint="Write null for NaN and infinities, escape control characters, and encode the line as UTF-8.",
        source="reading",
        commands=EVERYWHERE,
    ),
    Rule(
        id="record.version",
        statement="Records are of the version that this suite knows. Others are counted, but not judged.",
        hint="Check these records with a release of corteza-conformance that knows their version.",
        source="reading",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="record.unknown-type",
        statement="A record of an unknown type is counted, and only its envelope is judged.",
        hint="Nothing needs fixing unless the type is a misspelling.",
        source="reading",
        commands=AT_REST,
        level="note",
    ),
    Rule(
        id="record.limit",
        statement="Input stays within the checker's stated limits. What lies past them is not judged.",
        hint=(
            "Keep large or deeply nested values in payloads, end the turns that you start, and see the limits in "
            "docs/limits.md."
        ),
        source="reading",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="record.repeated",
        statement=(
            "A record directly repeats the one before it only if the first write was reported as failed. It counts "
            "once."
        ),
        hint="After a write that lacked only its LF, write the LF alone and not the whole record again.",
        source="reading",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="stream.one-id",
        statement="All the records of a stream carry one `stream_id`.",
        hint=(
            "Give each writer, a forked child included, a new id and its own file. Never append to another writer's "
            "stream."
        ),
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="stream.renamed",
        statement="A stream's file is named `<stream_id>.jsonl`.",
        hint="Keep the name when copying a stream: references and payload stores are found by it.",
        source="behaviour",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="stream.copied",
        statement="Each stream is in the tree once. The turns and gaps of a copy count once.",
        hint="Remove the copy, or make sure that whatever sums these files counts each turn id once.",
        source="reading",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="layout.irregular-file",
        statement="Streams and payloads are regular files. Symbolic links, FIFOs and devices are never opened.",
        hint="Put the file itself there. To check what a link points to, name it on the command line.",
        source="reading",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="layout.unreadable",
        statement="Every stream, payload and directory can be read.",
        hint="Audit files are private: run the check as their owner, or on a copy that you can read.",
        source="reading",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="layout.foreign-file",
        statement="A `.jsonl` file that is neither a stream nor a transcript is passed over.",
        hint="To have it judged as a stream all the same, name it on the command line.",
        source="reading",
        commands=AT_REST,
        level="note",
    ),
    Rule(
        id="privacy.loose-mode",
        statement="Streams, payloads, their stores and transcripts are closed to the group and to others.",
        hint=(
            "Create files with mode 0600 and directories with 0700. Copying can loosen modes: `chmod -R go-rwx` "
            "restores them."
        ),
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="reservation.leftover",
        statement=(
            "No reservation remains. One does when its writer died before its first write, or has yet to make it."
        ),
        hint=(
            "Remove `.<stream_id>.writer` after the first successful write. A leftover may be deleted once its writer "
            "is gone."
        ),
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="tail.glued",
        statement="No record shares its line with earlier bytes.",
        hint=(
            "After a failed or short write, make sure that the file ends in LF before appending. End every record "
            "with an LF."
        ),
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="tail.torn",
        statement=(
            "A stream's last line is whole. A torn one means that the writer died, met a fault or is still writing."
        ),
        hint="Whatever followed the tear is unknown. Look for a crash or a full disk at that time.",
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="tail.fragment",
        statement="A stream holds no fragment of a record, although its writer recovered from the tear correctly.",
        hint="A write was cut short here. Look for a full disk or a size limit at that time.",
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="tail.blank-line",
        statement="A stream has no blank lines. Readers count them as malformed.",
        hint="Write a repairing LF only when the file's last byte is not already LF.",
        source="prose",
        commands=EVERYWHERE,
        level="warning",
    ),
    Rule(
        id="gap.after-torn-line",
        statement="The record after a fragment is a `gap`, or the fragment's own record written again.",
        hint=(
            "Compare the count that write() returns with the line's length. Count a short write as a lost record, and "
            "write an LF and a `gap` before the next record."
        ),
        source="reading",
        commands=EVERYWHERE,
    ),
    Rule(
        id="gap.covers-missing",
        statement="Gaps count at least as many records as the surviving records prove to be missing.",
        hint=(
            "Add one to the pending count for every record that is not written, and clear the count only when its gap "
            "is written."
        ),
        source="reading",
        commands=EVERYWHERE,
    ),
    Rule(
        id="gap.recorded",
        statement="No records were lost. A `gap` is the writer's own admission that some were.",
        hint="Storage failed between `first_failure` and `last_failure`. Totals lack whatever the lost records held.",
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="transcript.schema",
        statement="Every line of a transcript is valid against the transcript schema.",
        hint=(
            "Write the session header first, and mark an assistant's usage with `usage_source: derived`, "
            "`usage_turns` and `usage_format: llm.api`."
        ),
        source="prose",
        commands=AT_REST,
        profile="journal",
    ),
    Rule(
        id="outcome.schema",
        statement="A job's outcome.json is valid against the job outcome schema.",
        hint="Write one JSON object, atomically, and mark its usage with `usage_source: derived` and `usage_turns`.",
        source="prose",
        commands=AT_REST,
        profile="jobs",
    ),
)
