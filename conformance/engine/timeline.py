"""A run in order of time: the commands, the file calls, where a fault fired and lifted, and what landed."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from ..evidence.observation import Observation
from ..evidence.written import landed
from ..faults.model import FileCall
from ..model.results import Finding
from ..wording import count
from .points import record_begun_by

_MAX_LINES = 7
_LIFTED = "(no fault from here on)"
_EFFECTS = {"error": "failed", "kill": "killed here", "occupy": "the name was taken"}


class _Event(NamedTuple):
    text: str
    call: FileCall | None = None
    is_command: bool = False
    is_faulted: bool = False


class Timeline:
    def __init__(self, seen: Observation) -> None:
        self._seen = seen
        exchanges = seen.conversation.exchanges if seen.conversation else ()
        calls = [*(seen.trace or ()), *(seen.conversation.host_calls if seen.conversation else ())]
        timed = [(call.time, _Event(_call(call), call, is_faulted=bool(call.injected))) for call in calls]
        for exchange in exchanges:
            is_faulted = seen.trace is None and bool(exchange.faulted)
            ending = "threw" if exchange.error else "no answer" if exchange.result is None else None
            remarks = ", ".join(filter(None, ("under the fault" * is_faulted, ending)))
            text = f"{exchange.name} {exchange.command.get('turn') or exchange.command.get('writer') or ''}".strip()
            timed.append((exchange.sent_at, _Event(f"{text}: {remarks}" if remarks else text, None, True, is_faulted)))
        self._events = [event for _, event in sorted(timed, key=lambda pair: pair[0])]
        faulted = [at for at, event in enumerate(self._events) if event.is_faulted]
        if faulted and seen.faulted and (seen.lifted or seen.recovered) and not seen.killed:
            self._events.insert(faulted[-1] + 1, _Event(_LIFTED))

    def in_full(self) -> Iterator[str]:
        for event in self._events:
            where = f"  [{event.call.pid}] {event.call.path}" if event.call else ""
            yield f"{self._indented(event)}{where}"

    def around(self, finding: Finding) -> tuple[str, ...]:
        """The fault, its end, the next call there, and the write of the finding's line, with their commands."""
        events = self._events
        faulted = [at for at, event in enumerate(events) if event.is_faulted] if finding.conditions else []
        chosen = set(faulted[:1])
        if faulted:
            cuts = [at for at in faulted[1:] if (call := events[at].call) and call.written is not None]
            after = range(faulted[-1] + 1, len(events))
            place = (last := events[faulted[-1]].call) and last.place
            answers = (at for at in after if (call := events[at].call) and call.place == place)
            lifts = (at for at in after[:1] if events[at].text == _LIFTED)
            chosen.update((cuts or faulted[1:])[:1], lifts, islice(answers, 1))
        if (own := self._origin_of(finding)) is not None:
            chosen.add(own)
        for at in sorted(chosen):
            command = next((before for before in range(at, -1, -1) if events[before].is_command), at)
            if len(chosen) < _MAX_LINES:
                chosen.add(command)
        lines: list[str] = []
        for is_shown, run in groupby(range(min(chosen, default=0), max(chosen, default=-1) + 1), chosen.__contains__):
            stretch = [events[at] for at in run]
            if is_shown:
                lines += map(self._indented, stretch)
            elif failures := sum(event.is_faulted for event in stretch):
                lines.append(f"… {count(failures, 'more failure')}")
            elif not lines[-1].endswith(_LIFTED):
                lines[-1] += " …"
        return tuple(lines)

    def _origin_of(self, finding: Finding) -> int | None:
        """The write that ended the finding's line, or else the last call on its file."""
        at, ended = None, 0
        for index, event in enumerate(self._events):
            if event.call and event.call.path == finding.path:
                at, ended = index, ended + landed(event.call).count(b"\n")
                if finding.line and ended >= finding.line:
                    break
        return at

    def _indented(self, event: _Event) -> str:
        return f"  {event.text}" if self._seen.conversation and not event.is_command else event.text


def _call(call: FileCall) -> str:
    text = f"{call.operation} {'directory' if call.place == 'other' else call.place}"
    if call.operation == "write":
        if call.place == "stream":
            carried = " + ".join(filter(None, ("LF" * call.data.startswith(b"\n"), record_begun_by(call))))
            text += f" ({carried or 'the rest of a line'})"
        if call.written is not None:
            text += f": cut, {call.written:,} of {count(len(call.data), 'byte')} landed"
        elif not call.injected:
            text += f": {count(len(call.data), 'byte')} landed"
    return f"{text}: {_EFFECTS[call.injected]}" if call.injected in _EFFECTS else text
