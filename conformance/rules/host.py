"""Recording is observational: the host's work goes on as if there were none."""

from __future__ import annotations

import builtins
import math
import os
import re
from collections.abc import Iterable

from corteza_ref.format import layout

from ..evidence.activity import Activity, is_maintenance_call
from ..evidence.printed import Printed
from ..evidence.script import Script
from ..evidence.written import failed
from ..faults.cuts import records_in
from ..faults.model import WATCHABLE, FileCall
from ..faults.places import is_payload
from ..wording import count, ending
from .consequences import AFTER_AN_ESCAPE
from .judgement import Judgement
from .rule import Rule, on_process, on_script

HOST_UNDISTURBED = Rule(
    "host.undisturbed",
    statement="A failure to record neither throws into the host nor ends its process.",
    hint="Catch every error inside the writer, count the record as lost, and return as usual. Ignore SIGXFSZ.",
    requirements="HOST-1 TURN-4",
    needs="script",
    leads_to=AFTER_AN_ESCAPE,
)
HOST_EFFECTS_ONCE = Rule(
    "host.effects-once",
    statement="Each request, tool run and message happens exactly once, whether or not it could be recorded.",
    hint="Keep effects out of any retry or error handling that is meant for the recording.",
    requirements="HOST-2 SETTING-3",
    needs="script",
    leads_to="gap.exact-count request.attempts delivery.* usage.*",
)
HOST_FINISHES = Rule(
    "host.finishes",
    statement="Recording does not stop the program from finishing, even when it fails.",
    hint="Give retries a limit, and release locks and settle callbacks on the error path too. If the writer is only "
    "slow, raise --step-timeout for `run`, or --timeout for `sweep`.",
    requirements="HOST-1",
    needs="process",
    leads_to=f"{AFTER_AN_ESCAPE} host.not-held-up",
)
HOST_NOT_HELD_UP = Rule(
    "host.not-held-up",
    statement="Under a fault, no call into the writer holds the host for more than two seconds.",
    hint="Retry a few times at most, without long pauses. Then count the record as lost and return.",
    requirements="HOST-1",
    source="reading",
    needs="process",
    level="warning",
)
HOST_DESCRIPTORS = Rule(
    "host.descriptors",
    statement="The descriptors that a writer holds do not grow with its records or its failures.",
    hint="Close each file on the error path too, and close a stream's descriptor before you drop or replace it.",
    requirements="HOST-6",
    source="reading",
    needs="process",
    optional=True,
)
HOST_EXIT_STATUS = Rule(
    "host.exit-status",
    statement="A recording failure does not change the program's exit status.",
    hint="Catch every error at the writer's edge, those from mkdir, open, rename, close and cleanup included. In the "
    "host, expect a turn's usage to be unknown once records are lost.",
    requirements="HOST-1 HOST-5",
    needs="program",
    leads_to=AFTER_AN_ESCAPE,
)
HOST_OUTPUT = Rule(
    "host.output",
    statement="A recording failure does not change what the program prints on stdout.",
    hint="Send notices to stderr, and never skip or repeat work because its record failed. If the program prints "
    "usage or coverage, which a fault may rightly change, pass --ignore-stdout.",
    requirements="HOST-2 HOST-5",
    needs="program",
)

_ERROR_CLASS = re.compile(r"\b[A-Z][A-Za-z]+(?:Error|Exception)\b")

PATIENCE_SECONDS = 2.0
# A stream, its root, its store and a file in use. The spare ones are for files that close in the background.
_DESCRIPTORS_PER_WRITER, SPARE_DESCRIPTORS = 4, 8
_UNCLOSED_PER_FILE = 3


@on_process
def _judge_burden(activity: Activity, judgement: Judgement) -> None:
    held, wait = activity.seen.descriptors, activity.seen.longest_wait
    if held is not None and (activity.streams or activity.failures):
        most = SPARE_DESCRIPTORS + _DESCRIPTORS_PER_WRITER * max(len(activity.streams), 1)
        message = f"The writer still held {held} descriptors, for {count(len(activity.streams), 'stream')}."
        judgement.require(HOST_DESCRIPTORS, held <= most, message, expected=f"at most {most}", found=held)
    if (unclosed := activity.seen.never_closed) is not None:
        message = f"The writer opened one stream, or files in its store, {unclosed} times and never closed them."
        details = {"expected": f"at most {_UNCLOSED_PER_FILE}", "found": unclosed}
        judgement.require(HOST_DESCRIPTORS, unclosed <= _UNCLOSED_PER_FILE, message, **details)
    hung = activity.seen.program and activity.seen.program.status is None
    if wait is not None and not hung:
        message = f"One call into the writer held the host for {wait:.1f} seconds."
        judgement.require(HOST_NOT_HELD_UP, wait <= PATIENCE_SECONDS, message)


@on_script
def _judge_commands(script: Script, judgement: Judgement) -> None:
    for hang in script.conversation.hangs:
        judgement.fail(HOST_FINISHES, "The writer did not return to its host.", found=hang)
    for death in script.conversation.deaths:
        judgement.fail(
            HOST_UNDISTURBED,
            "A failure of the disk ended the host's process.",
            found=death,
            symptom=_escape(death, script.seen.trace or ()),
        )
    for exchange in script.exchanges:
        if exchange.faulted:
            judgement.exercise(HOST_UNDISTURBED, HOST_FINISHES)
        if exchange.error is not None:
            judgement.fail(
                HOST_UNDISTURBED,
                f"The writer threw during `{exchange.name}`.",
                found=exchange.error,
                symptom=_escape(exchange.error, script.seen.trace or (), exchange.answered_at),
            )
        if exchange.result is None:
            continue
        asked = tuple(effect.name for effect in exchange.performed)
        if asked != exchange.scripted or (asked and exchange.faulted):
            message = f"`{exchange.name}` did not have the effects that it called for."
            holds = asked == exchange.scripted
            judgement.require(
                HOST_EFFECTS_ONCE, holds, message, expected=exchange.scripted, found=asked, symptom=exchange.name
            )


@on_process
def _judge_program(activity: Activity, judgement: Judgement) -> None:
    result = activity.seen.program
    restarted = activity.seen.before.keys() - {"."}
    if result is None or not (activity.failures or activity.occupied or restarted):
        return
    doing = "retrying the same call" if result.kept_retrying else "running"
    message = f"The program was still {doing} after {result.seconds:.0f} seconds."
    if not judgement.require(HOST_FINISHES, result.status is not None, message) or may_fail_visibly(activity):
        return
    message = f"The program {ending(result.status)}, where without the fault it succeeds."
    found = "\n".join([ending(result.status), *result.last_stderr_lines])
    exited = judgement.require(
        HOST_EXIT_STATUS,
        result.status == 0,
        message,
        expected="exit status 0",
        found=found,
        symptom=_escape(found, activity.seen.trace or ()),
    )
    if exited and activity.clean.stdout is not None:
        _judge_output(activity.clean.stdout, result.stdout, judgement)


def _escape(last_words: str, trace: Iterable[FileCall], before: float = math.inf) -> str:
    """What tells one escaped error from another: its class, or if that is the disk's own, where the disk failed."""
    for name in _ERROR_CLASS.findall(last_words)[-1:]:
        if name != "IOException" and not issubclass(getattr(builtins, name, object), OSError):
            return str(name)
    places = [call.place for call in trace if failed(call) and call.time <= before]
    return places[-1] if places and places[-1] in ("store", "stderr") else ""


def _judge_output(clean: Printed, stdout: bytes, judgement: Judgement) -> None:
    judgement.exercise(HOST_OUTPUT)
    if difference := clean.difference(stdout):
        expected, found = ("(nothing)" if line is None else line or "(an empty line)" for line in difference)
        judgement.fail(HOST_OUTPUT, "The program's stdout differs from a clean run's.", expected=expected, found=found)


def may_fail_visibly(activity: Activity) -> bool:
    """Whether a fault hit something that the host does for itself, where it is rightly told of a failure."""
    refused = activity.seen.refused_stderr.strip().partition("\n")[0]
    notices = activity.seen.notices
    is_own_print = refused and not (re.search(notices.write_failure, refused) or re.search(notices.quota, refused))
    return bool(is_own_print) or _hit_own_reading(activity) or _hit_maintenance(activity)


def _hit_own_reading(activity: Activity) -> bool:
    """Between turns, a host may read its records back, or look for payloads to expire."""
    between_turns = False
    for _, call in activity.calls:
        on_own_stream = call.place == "stream" and not is_maintenance_call(call)
        if on_own_stream and (types := [event_type for event_type, _ in records_in(call.data)]):
            between_turns = types[-1] == "turn_end"
        elif call.injected and between_turns and call.operation in WATCHABLE and not call.flags & os.O_ACCMODE:
            return True
    return False


def _hit_maintenance(activity: Activity) -> bool:
    """Pins and expiry are what the host asked for, not observations of it."""
    return activity.clean.maintains and any(
        is_maintenance_call(call)
        or call.path.endswith(layout.LOCK_SUFFIX)
        or (call.operation == "unlink" and is_payload(call.path))
        for _, call in activity.calls
        if call.injected
    )
