"""From a batch of lines to typed records. msgspec accepts quickly; jsonschema decides and explains each rejection."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct

from corteza_ref.format.lines import Batch, LimitError, MalformedError, parse_record

from .records import MAX_INTEGER, TYPES, Envelope, Record, constraints_hold
from .schemas import Violation, violation

VERSION = 1
MAX_EXPLANATIONS = 500

_decode = msgspec.json.Decoder(Record).decode


class Malformed(Struct, frozen=True):
    """A line that is no record."""

    reason: str
    past_limit: bool = False


class Invalid(Struct, frozen=True):
    """A record that breaks its schema. Without a violation, it is valid but holds a number too large to judge."""

    fields: dict[str, Any]
    violation: Violation | None


class OtherVersion(Struct, frozen=True):
    fields: dict[str, Any]


# An Envelope is a valid record of an unknown type.
Item = Record | Envelope | Malformed | Invalid | OtherVersion


class Decoder:
    """Once jsonschema has confirmed many violations the verdict is settled, and msgspec words the rest."""

    def __init__(self, *, explains: bool = True) -> None:
        self._explanations_left = MAX_EXPLANATIONS if explains else 0

    def decode_clean(self, batch: Batch) -> list[Record] | None:
        """Give a batch's records if all of its lines are plainly valid."""
        if not batch.is_ordinary:
            return None
        try:
            records = list(map(_decode, batch.lines))
        except (ValueError, RecursionError):
            return None
        return records if constraints_hold(records) else None

    def decode_each(self, batch: Batch) -> list[Item]:
        """Say what each line of a batch is, whatever it holds."""
        if not batch.is_ordinary:
            return list(map(self.decode_exactly, batch.lines))
        quick = list(map(_decode_or_none, batch.lines))
        sound = constraints_hold(filter(None, quick))
        return [
            record if record and (sound or constraints_hold([record])) else self.decode_exactly(line)
            for record, line in zip(quick, batch.lines, strict=True)
        ]

    def decode_exactly(self, line: bytes) -> Item:
        try:
            fields = plain(parse_record(line))
        except MalformedError as error:
            return Malformed(str(error), isinstance(error, LimitError))
        if type(fields.get("version")) is int and fields["version"] != VERSION:
            return OtherVersion(fields)
        known = fields["type"] in TYPES
        try:
            record: Record | Envelope = msgspec.convert(fields, TYPES.get(fields["type"], Envelope))
            if constraints_hold([record]):
                return record
            complaint = "a pattern or a conditional requirement is not met"
        except msgspec.ValidationError as error:
            complaint = str(error)
        if self._explanations_left <= 0 and f"<= {MAX_INTEGER}" not in complaint:
            return Invalid(fields, Violation("", complaint, "", ""))
        found = violation(f"events/{fields['type']}.json" if known else "record.json", fields)
        self._explanations_left -= found is not None
        return Invalid(fields, found)


def type_of(item: Item) -> str:
    """Empty for a malformed line."""
    if isinstance(item, Invalid | OtherVersion):
        return str(item.fields["type"])
    return item.type if isinstance(item, Envelope) else str(item.__struct_config__.tag or "")


def _decode_or_none(line: bytes) -> Record | None:
    try:
        record: Record = _decode(line)
    except (ValueError, RecursionError):
        return None
    return record


def plain(value: Any) -> Any:
    """Respell what JSON allows and msgspec refuses: `1e+05` as an integer, and lone surrogates."""
    if type(value) is str:
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if type(value) is dict:
        return {plain(key): plain(member) for key, member in value.items()}
    if type(value) is list:
        return list(map(plain, value))
    return int(value) if type(value) is float and value.is_integer() else value
