"""Rules that need the script: only a runner that played the host knows what the records should say."""

from functools import partial

from ..rule import DRIVEN, Rule

_driven = partial(Rule, commands=DRIVEN)

RULES = [
    _driven(
        id="host.undisturbed",
        source="prose",
        statement="A failure to record neither throws into the host nor ends its process.",
        hint="Catch every error inside the writer, count the record as lost, and return as usual. Ignore SIGXFSZ.",
    ),
    _driven(
        id="host.effects-once",
        source="prose",
        statement="Each request, tool run and message happens exactly once, whether or not it could be recorded.",
        hint="Keep effects out of any retry or error handling that is meant for the recording.",
    ),
    _driven(
        id="effect.announced",
        source="reading",
        statement="The record that starts an effect is in the stream before the effect happens.",
        hint="Write and flush the start record first, so that a crash during the effect leaves evidence of it.",
    ),
    _driven(
        id="stream.written-on-return",
        source="reading",
        statement="When a call into the writer returns with no fault in force, its records are with the kernel.",
        hint="Write each record before returning: a buffer or a background queue dies with the process.",
    ),
    _driven(
        id="stream.named",
        source="behaviour",
        statement="A stream is `<stream id>.jsonl`, and its refs name the absolute path of `payloads/<stream id>`.",
        hint="Derive both paths from the audit directory and the id that the records carry.",
    ),
    _driven(
        id="reservation.own-stream",
        source="prose",
        statement="Each writer has one stream, which no other writer shares, however many start at once.",
        hint="Make ids that differ between processes and between the writers of one process, such as time, pid and "
        "a counter, and keep the stream for the writer's whole life.",
    ),
    _driven(
        id="turn.own-id",
        source="prose",
        statement="No two turns have the same id, across writers and restarts too.",
        hint="Build the turn id from the stream id and a counter.",
    ),
    _driven(
        id="turn.as-it-happened",
        source="prose",
        statement="A turn's records give the role, provider and model that it began with, and the way that it ended.",
        hint="Record every ending with its own status, errors and interrupts too, and keep the condition's class and "
        "message.",
    ),
    _driven(
        id="turn.reference",
        source="prose",
        statement="A turn that returns gives its caller the absolute path of its stream and its turn id.",
        hint="Return `audit: {stream, turn_id}` even if records were lost, and make the path absolute.",
    ),
    _driven(
        id="turn.metadata-failure",
        source="prose",
        statement="When gathering metadata fails, the turn still has its start and end, and no complete metadata.",
        hint="Write `turn_start` first. Gather metadata in a guarded step of its own, and on failure write "
        "`complete: false` or nothing.",
    ),
    _driven(
        id="request.attempts",
        source="prose",
        statement="Retries are numbered attempts of one request id. Any other request, a fallback too, has its own.",
        hint="Make the request id once for each logical request, and count attempts from 1 within it.",
    ),
    _driven(
        id="request.outcome",
        source="prose",
        statement="An attempt's ending keeps its status and raw usage, and requested and reported models apart.",
        hint="Store the provider's usage object untouched in `raw_usage`, and its model id in `reported_model`.",
    ),
    _driven(
        id="request.manifest",
        source="prose",
        statement="A manifest holds the exact body, and its system prompt, tools, messages in order and settings.",
        hint="Hash the body's own UTF-8 bytes for `request`. Take the other parts from the parsed body, and store "
        "`null` for one that it lacks.",
    ),
    _driven(
        id="privacy.no-credentials",
        source="prose",
        statement="Authentication headers are never stored.",
        hint="Leave the request's headers out of records and payloads. `request_headers` is for a reply's request id.",
    ),
    _driven(
        id="usage.coverage-table",
        source="prose",
        statement="`request_coverage` is what the coverage table gives for the attempts that really happened.",
        hint="`unavailable` without a request callback; `partial` after an attempt that failed, was cancelled, lacked "
        "a count or lost a record; `unobserved` with no attempt; else `complete`. Omitted payloads do not count.",
    ),
    _driven(
        id="usage.basis-table",
        source="prose",
        statement="Canonical usage and its basis are what the basis table gives for what really happened.",
        hint="Complete coverage takes the request sum. Otherwise prefer the reported total, then the request sum, "
        "then the sum of the checkpoints, and label the one that you took. Never add two of them.",
    ),
    _driven(
        id="usage.totals-kept",
        source="prose",
        statement="`turn_end` keeps both the reported total and the request sum, whichever is canonical.",
        hint="Store the client's total in `reported_usage` as it came, and null when there was none.",
    ),
    _driven(
        id="usage.returned",
        source="prose",
        statement="The caller gets the request sum only with complete coverage, and else the reported total.",
        hint="Replace the turn's usage only when coverage is `complete`, and return the request coverage as "
        "`usage_coverage`.",
    ),
    _driven(
        id="quota.per-result",
        source="prose",
        profile="tools",
        statement="A full tool result is omitted as `per_result` exactly when it has more bytes than `result_bytes`.",
        hint="Count UTF-8 bytes, not characters, and let a size equal to the limit pass. The default is 16 MiB.",
    ),
    _driven(
        id="quota.per-turn",
        source="prose",
        statement="A capture is omitted as `per_turn` exactly when it would take its turn past `turn_bytes`.",
        hint="Charge each distinct hash once a turn, even if an earlier turn stored it, and charge nothing that was "
        "omitted. A total equal to the limit passes, and each turn starts from zero.",
    ),
    _driven(
        id="quota.per-store",
        source="prose",
        statement="A capture is omitted as `quota` exactly when a new file would take the store past `quota_bytes`.",
        hint="Count each hash-named file of this writer's store once. A total equal to the quota passes, and a "
        "smaller payload may still fit after a larger one did not.",
    ),
    _driven(
        id="quota.reason-order",
        source="behaviour",
        statement="An omission has the first reason that applies: `per_result`, `per_turn`, `quota`, "
        "`capture_failure`.",
        hint="Test the limits in that order. `per_result` is for full tool results alone, and `capture_failure` for "
        "errors.",
    ),
    _driven(
        id="quota.deduplicated",
        source="prose",
        statement="Bytes that a writer already holds are stored and charged once, so a full store still takes them.",
        hint="Look for the hash before you test the quota, and before you charge the turn for it again.",
    ),
    _driven(
        id="quota.damaged-reuse",
        source="prose",
        statement="A stored file is verified when a later turn reuses it: a damaged one is replaced or not relied on.",
        hint="Hash the file at its first use in each turn. If it is wrong, write it anew or omit the capture as "
        "`capture_failure`.",
    ),
    _driven(
        id="tool.as-it-happened",
        source="prose",
        profile="tools",
        statement="A call's records give its decision, approval, start, capture and outcome, in order, under one id.",
        hint="Write `tool_call`, `policy`, any `approval` event, and then `deny`, `declined`, or `start`, "
        "`tool_payload` and `ran`.",
    ),
    _driven(
        id="tool.captured",
        source="prose",
        profile="tools",
        statement="A call's arguments, its full output before the cap, and the admitted preview are captured exactly.",
        hint="Capture the whole text before cutting it, and the preview separately.",
    ),
]
