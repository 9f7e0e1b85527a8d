"""Faults in plain words."""

from __future__ import annotations

from .model import Cut, Fault, Place

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_PLACES = {
    "stream": "the stream",
    "store": "the payload store",
    "reservation": "the reservation",
    "other": "the audit directory",
    "stderr": "stderr",
    "provider": "the provider",
}
_CALLS = {
    None: "call on",
    "call": "call to",
    "write": "write to",
    "truncate": "truncation of",
    "map": "mapping of",
    "rename": "rename to",
    "link": "link to",
    "read-open": "read-only open of",
    "list": "listing of",
    "utimes": "change of times of",
}
_ANSWERS = {
    "429": "gets HTTP 429",
    "500": "gets HTTP 500",
    "cut": "has its reply cut in half",
    "no-usage": "gets a reply with no usage",
    "other-model": "gets a reply that names another model",
}
_CUTS = {
    None: "in half",
    "half": "in half",
    "inside-character": "inside a multi-byte character",
    "before-last-brace": "just before its closing brace",
    "before-newline": "just before its LF",
    "after-leading-newline": "after its leading LF",
}


def describe(fault: Fault) -> str:
    """For example: "third write to the stream cut after 20 bytes, then ENOSPC twice"."""
    if fault.at_first_sight:
        return f"{_PLACES[fault.places[0]]} of the {_ordinal(fault.occurrence)} id that is chosen already exists"
    call = _call(fault)
    if fault.answer:
        repeats = (fault.attempts or 1) - 1
        return f"{call} {_ANSWERS[fault.answer]}" + (f", then again {_times(fault, repeats)}" if repeats else "")
    if fault.action == "occupy":
        return f"{call} finds the name taken"
    if fault.action == "kill":
        return f"{call} cut {_cut(fault.cut)}, then killed" if fault.cuts else f"killed before the {call}"
    spread = "" if set(fault.later_places) == set(fault.places) else f" on {_places(fault.later_places, 'and')}"
    if fault.realistic:
        spread += " wherever possible"
    if fault.action == "tear":
        tear = f"{call} cut {_cut(fault.cut)}"
        if fault.attempts == 0 or not fault.later_places:
            return tear
        return f"{tear}, then {fault.errno}{spread} {_times(fault, fault.attempts)}"
    error = f"{call} fails with {fault.errno}"
    more = None if fault.attempts is None else fault.attempts - 1
    if (more is not None and more < 1) or not fault.later_places:
        return error
    return f"{error}, then again{spread} {_times(fault, more)}"


def _call(fault: Fault) -> str:
    if fault.record:
        return f"write of the {_ordinal(fault.occurrence)} `{fault.record}`"
    operation = "write" if fault.cuts or fault.places == ("stderr",) else fault.operation
    call = _CALLS.get(operation, f"{operation} of")
    if operation is not None and fault.places in (("store",), ("other",)):
        call = f"{call.rpartition(' ')[0]} in"
    return f"{_ordinal(fault.occurrence)} {call} {_places(fault.places, 'or')}"


def _places(places: tuple[Place, ...], conjunction: str) -> str:
    return f" {conjunction} ".join(_PLACES[place] for place in places)


def _ordinal(number: int) -> str:
    if 1 <= number <= len(_ORDINALS):
        return _ORDINALS[number - 1]
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _cut(cut: Cut | None) -> str:
    if isinstance(cut, int):
        return f"after {cut} byte{'' if cut == 1 else 's'}"
    return _CUTS[cut]


def _times(fault: Fault, count: int | None) -> str:
    if count is None:
        return "until the fault lifts" if fault.gives_way else "without end"
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
