"""Rules on what a host does beyond turns and tools: deliveries, other processes, its own files and its settings."""

from functools import partial

from ..rule import DRIVEN, Rule

_deliveries, _auxiliary, _evaluators, _jobs, _journal, _settings = (
    partial(Rule, commands=DRIVEN, source="prose", profile=profile)
    for profile in ("deliveries", "auxiliary", "evaluators", "jobs", "journal", "settings")
)

RULES = [
    _deliveries(
        id="delivery.message",
        statement="A delivery's records give its room, thread, operation and turn, and the hashes of its texts.",
        hint="Hash the UTF-8 of the text as posted for `text_hash`, and as it was before any filter for "
        "`generated_hash`. An edit names the event that it `replaces`.",
    ),
    _deliveries(
        id="delivery.outcome",
        statement="A delivery ends as the send did, and lists every event id that the room acknowledged.",
        hint="Collect the id of each part as it is posted, and keep them if a later part fails. A send that returns "
        "with no acknowledgement is `unconfirmed`.",
    ),
    _auxiliary(
        id="auxiliary.in-process",
        statement="Auxiliary work in the caller's process shares its stream, and an open parent turn links to it.",
        hint="Reuse the caller's writer with a new turn id. If the parent is still open, write `auxiliary_turn` "
        "after the child's `turn_start`.",
    ),
    _auxiliary(
        id="auxiliary.origin",
        statement="Auxiliary work names its role, its parent turn, and any call or dispatch that it serves.",
        hint="Carry the parent's turn reference, call id and dispatch id in the context that a child is given, and "
        "copy them into its `origin`.",
    ),
    _auxiliary(
        id="auxiliary.archival",
        statement="A dispatch is recorded by the process that makes it. Asynchronous archival leaves no forward "
        "pointer in the caller's stream.",
        hint="Write `auxiliary_dispatch` and `auxiliary_exit` with the dispatching process's own writer, before the "
        "model process starts and after it ends. Handing work to the background writes nothing.",
    ),
    _auxiliary(
        id="auxiliary.exit",
        statement="A dispatch exits as its child did: with the child's turn and derived usage, or with the error.",
        hint="Have the child hand back its turn reference and canonical usage. Mark that usage `derived`, and list "
        "the turn in `usage_turns`.",
    ),
    _evaluators(
        id="evaluator.as-it-happened",
        statement="An evaluator records each call under `tool-workers/`: its start, its output before the cap, and "
        "how it ended.",
        hint="Write `tool_capture_start` before running the code. Capture the whole output before cutting it, and "
        "name the parent's turn and call in every record.",
    ),
    _evaluators(
        id="evaluator.allowance",
        statement="An evaluator captures within what is left of its parent turn's `turn_bytes`.",
        hint="Work out what the turn has left at each call, put it in the context, and use it as the evaluator's "
        "`turn_bytes` for that call.",
    ),
    _evaluators(
        id="evaluator.charged",
        statement="A parent links to the capture that an evaluator hands back, and charges its bytes to the turn.",
        hint="Write `tool_capture_child` with the evaluator's stream and the bytes that it stored, and add them to "
        "the turn's total. Write none when the evaluator failed or died.",
    ),
    _jobs(
        id="job.warm-worker",
        statement="A worker keeps one stream across jobs, and each record that takes a job id has the current one.",
        hint="Keep the writer when a job ends. Take the job id from the turn for each record, and give a job's turn "
        "an `origin` of the kind `job`.",
    ),
    _jobs(
        id="job.outcome",
        statement="A job's outcome has its status and the derived usage of its turns, or is `indeterminate` when its "
        "worker died.",
        hint="Sum the canonical usage of the job's own turns, and list them in `usage_turns`. After a death, settle "
        "only a job that has no outcome, and leave its turn open.",
    ),
    _jobs(
        id="job.verdict",
        statement="A monitor's verdict names its request and job, with the derived usage of the monitor's turns.",
        hint="Give the monitor's turn an `origin` of the kind `approval`, and list it in the verdict's `usage_turns`.",
    ),
    _jobs(
        id="job.required-writes",
        statement="A failure to write a job's intent or to commit an approval reaches the caller.",
        hint="Keep these writes out of the guard that silences audit failures, and check for short writes.",
    ),
    _journal(
        id="journal.required-writes",
        statement="A failure to write the journal reaches the caller.",
        hint="Keep journal writes out of the guard that silences audit failures, and check for short writes.",
    ),
    _journal(
        id="journal.exact",
        statement="A reopened journal has exactly the messages that it accepted, with nothing redacted.",
        hint="Write a new file and rename it into place, so that a failed write leaves the old history. Redact only "
        "views.",
    ),
    _journal(
        id="journal.manifests-valid",
        statement="Earlier manifests stay valid when the history grows, is edited or compacted, or is reopened.",
        hint="Store each message in the payload store under its own hash, and never remove one with the history.",
    ),
    _journal(
        id="transcript.usage",
        statement="A transcript follows its schema, and a reply in it has its turn's usage, derived and in `llm.api` "
        "form.",
        hint="Write `input_tokens` and `output_tokens` whatever the provider calls them, with `usage_source`, "
        "`usage_turns` and `usage_format`.",
    ),
    _journal(
        id="transcript.private",
        statement="Transcripts, traces and the directories made for them are closed to other users from the start.",
        hint="Pass mode 0600 to the call that creates the file, and 0700 to `mkdir`. A later `chmod` is too late.",
    ),
    _settings(
        id="settings.root",
        statement="Streams go in the journal's `audit/`, or with no journal in an `audit/` of the user's data "
        "directory.",
        hint="Choose the root when the writer is made. Find the data directory through `XDG_DATA_HOME` or `HOME`.",
    ),
    _settings(
        id="settings.switches",
        statement="`journal_enabled: false` leaves recording on, and `audit.enabled: false` writes nothing.",
        hint="Let only `audit.enabled` switch recording off, and test it before making any directory or payload.",
    ),
    _settings(
        id="settings.limits",
        statement="Each of `audit.limits` applies on its own, and a negative or non-numeric one means the default.",
        hint="Merge the configured limits over the defaults key by key, and skip a value that is no size.",
    ),
]
