"""Rules on the payload store, its limits and its upkeep."""

from ...model.results import Command
from ..rule import AT_REST, EVERYWHERE, Rule

# Limits are declared only in the optional `turn_metadata`. `run` sets them, and has exact rules of its own.
_UNDRIVEN: tuple[Command, ...] = ("check", "sweep")

RULES = (
    Rule(
        id="payload.hash",
        statement="A file that is named by a hash holds bytes with that SHA-256.",
        hint=(
            "Write to `<hash>.tmp`, check that every byte was written and that close succeeded, and only then rename. "
            "If the writer does so, the file was damaged later."
        ),
        source="prose",
        commands=EVERYWHERE,
    ),
    Rule(
        id="payload.size",
        statement="A reference's `bytes` is the size of its payload.",
        hint="Count the UTF-8 bytes that were hashed, not characters.",
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="payload.missing",
        statement="A payload whose reference says `stored` is in its store, unless its expiry is on record.",
        hint=(
            "Store the payload before writing its reference. Copy `payloads/` and `maintenance/` along with the "
            "streams."
        ),
        source="prose",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="payload.foreign-store",
        statement=(
            "A reference names its own stream's store, `payloads/<stream_id>`. Nothing outside the given tree is "
            "opened."
        ),
        hint="Give each writer its own store, named after its stream.",
        source="behaviour",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="payload.leftover",
        statement=(
            "A store holds only payloads and pins. Staging files and locks remain when a writer dies while capturing."
        ),
        hint=(
            "Remove the staging file and the lock when a capture fails. Leftovers may be deleted once their writer is "
            "gone."
        ),
        source="behaviour",
        commands=AT_REST,
        level="warning",
    ),
    Rule(
        id="payload.expired",
        statement="A payload that was expired on record can no longer be read.",
        hint="Pin the payloads that must outlive expiry.",
        source="prose",
        commands=AT_REST,
        level="note",
        profile="maintenance",
    ),
    Rule(
        id="quota.omission-recorded",
        statement="An omitted reference follows a `payload_omitted` record for it in the same turn.",
        hint="Write `payload_omitted` when a capture is refused, before the record that holds the reference.",
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="quota.omission-agrees",
        statement="A `payload_omitted` record and the omitted reference agree on the reason and the size.",
        hint=(
            "Build one reference, with the true hash and size, `status: omitted` and the reason, and use it in both "
            "records."
        ),
        source="behaviour",
        commands=EVERYWHERE,
    ),
    Rule(
        id="quota.within-limits",
        statement=(
            "What was stored stays within the limits that `turn_metadata` declares for a result, a turn and the store."
        ),
        hint=(
            "Before storing, test `result_bytes` (full tool results only), `turn_bytes` and `quota_bytes`, in that "
            "order. Bytes already on disk still count toward a later turn."
        ),
        source="prose",
        commands=_UNDRIVEN,
    ),
    Rule(
        id="quota.reason-justified",
        statement="An omission's reason names the first declared limit that the payload would have passed.",
        hint=(
            "A size equal to a limit passes. Apply `per_result` only to full tool results and test it first, and "
            "charge identical bytes once."
        ),
        source="behaviour",
        commands=_UNDRIVEN,
    ),
    Rule(
        id="quota.omitted",
        statement="A payload was omitted, so only its hash and size are known.",
        hint="Raise the limit in `audit.limits` to keep such payloads. `capture_failure` points to a storage fault.",
        source="prose",
        commands=AT_REST,
        level="note",
    ),
    Rule(
        id="expiry.paired",
        statement="Each result of an expiry follows the `intent` for that payload.",
        hint="Write the intent, delete only if that write succeeded, then write `removed` or `failed`.",
        source="prose",
        commands=EVERYWHERE,
        profile="maintenance",
    ),
    Rule(
        id="expiry.unresolved",
        statement="Each intent to expire a payload has a result.",
        hint="The expiry run was interrupted. Run it again.",
        source="prose",
        commands=AT_REST,
        level="warning",
        profile="maintenance",
    ),
    Rule(
        id="expiry.pinned",
        statement="No pinned payload has been expired.",
        hint="Look for `<hash>.pin` while holding the payload's lock, just before deleting it.",
        source="prose",
        commands=AT_REST,
        level="warning",
        profile="maintenance",
    ),
)
