"""Rules on what is done with records and replies afterwards: reading, upkeep and telemetry."""

from functools import partial

from ..rule import DRIVEN, Rule

_reader, _maintenance, _telemetry = (
    partial(Rule, commands=DRIVEN, source="prose", profile=profile)
    for profile in ("reader", "maintenance", "telemetry")
)

RULES = [
    _reader(
        id="reader.lines",
        source="reading",
        statement="A reader ends lines at LF alone, and takes as a record just a JSON object with a string `type`.",
        hint="Split the bytes on LF, drop a CR before it and one leading BOM, and give each line to a strict JSON "
        "parser that opens no files.",
    ),
    _reader(
        id="reader.damage",
        statement="A reader counts and locates malformed lines, blank ones too, and sets the three damage flags.",
        hint="Number every line from 1. `torn_tail` needs a malformed last line with no LF, and `interior_damage` a "
        "malformed line before the last.",
    ),
    _reader(
        id="reader.errors",
        statement="A missing stream, and an omitted, invalid, missing or damaged payload, each give their own error.",
        hint="Check a payload's status, then its ref, then its file, then its hash, on every read. Never return an "
        "empty value for what is not there.",
    ),
    _reader(
        id="reader.secrets",
        statement="A reader hides supplied secrets by default, and gives the exact content on request.",
        hint="Replace each secret in every decoded string of a record or payload, unless redaction is switched off.",
    ),
    _reader(
        id="reader.no-rewrite",
        statement="Reading changes no stream and no payload.",
        hint="Open files read-only. Redact a copy, and report a torn tail without mending it.",
    ),
    _maintenance(
        id="pin.counted",
        statement="A pin is a `.pin` file beside its payload, which still counts toward the quota.",
        hint="Create `HASH.pin` and change nothing else. Count every hash-named file toward the quota.",
    ),
    _maintenance(
        id="expiry.on-request",
        statement="No payload is removed for its age unless expiry was asked for.",
        hint="Run no expiry at start-up, between turns or at exit. Removing evidence is the operator's decision.",
    ),
    _maintenance(
        id="expiry.preview",
        statement="By default, expiry only lists the unpinned payloads that are over 30 days old.",
        hint="Default to `days = 30` and a dry run, which removes nothing and writes no maintenance stream.",
    ),
    _maintenance(
        id="expiry.eligible",
        statement="Expiry removes exactly the old, unpinned, unlocked payloads of its store, and touches no stream.",
        hint="Take only hash-named regular files whose modification time is more than `days` ago, with no `.pin` or "
        "`.lock` beside them.",
    ),
    _maintenance(
        id="expiry.last-capture",
        statement="A payload that a later turn captures again counts as captured then.",
        hint="Set the file's modification time at its first use in each turn.",
    ),
    _maintenance(
        id="expiry.logged",
        statement="Expiry removes a payload only once its intent is on record, and then records the true result.",
        hint="Write `intent` to a new stream in `maintenance/`, and stop if that write fails or is short. After the "
        "removal, write `removed` or `failed`.",
    ),
    _maintenance(
        id="expiry.live-writer",
        source="reading",
        statement="A running writer stores an expired payload again when a later turn captures it.",
        hint="Remember stored hashes for one turn only. In the next, look for the file.",
    ),
    _telemetry(
        id="telemetry.schema",
        source="reading",
        statement="Generations, counters and drift entries follow their schemas.",
        hint="Compare the value with `schemas/telemetry/`. Counts are integers or null.",
    ),
    _telemetry(
        id="telemetry.model",
        statement="Every reply gives a generation, with its model id and family, or `unknown`.",
        hint="Look at `model`, `modelVersion`, `meta.model` and a stream's first event. A Claude id's family is its "
        "tier word, and any other id only loses a final date.",
    ),
    _telemetry(
        id="telemetry.counts",
        statement="A generation's counts are the provider's own: null when unreported, and the last of a stream.",
        hint="Never default a count to 0. Counts in a stream are running totals, so replace them and do not add.",
    ),
    _telemetry(
        id="telemetry.short",
        statement="A generation keeps apart a finished reply, the provider's cap, our own clipping and an error.",
        hint="Take `finish_reason` from the provider alone. Measure `raw_chars` first, and clip only to a given "
        "`max_len`.",
    ),
    _telemetry(
        id="telemetry.counters",
        statement="Counters count every call by family, from any number of processes, and count a missing figure as "
        "missing.",
        hint="Add to `missing` where a count is null, keep unidentified calls under `unknown`, and update the store "
        "under a lock.",
    ),
    _telemetry(
        id="telemetry.drift",
        statement="The drift log has the newest 20 changes of a route's exact model id, and nothing else.",
        hint="Keep the last known id of each route in the store. A first call, a repeat and `unknown` are no change.",
    ),
    _telemetry(
        id="telemetry.no-text",
        statement="The counters and the drift log hold no conversation text.",
        hint="Store ids, numbers and times. Keep the reply, its reasoning and error messages out of the store.",
    ),
]
