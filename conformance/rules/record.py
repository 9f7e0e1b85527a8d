"""Each line is one valid record, written once."""

from __future__ import annotations

import math
import re

from corteza_ref.format.lines import rewrites

from ..evidence import records
from ..evidence.decoding import VERSION, Invalid, OtherVersion
from ..wording import clip
from .consequences import AFTER_DAMAGE
from .rule import ANY_RECORD, Rule, on_record
from .scan import Hole, StreamScan

RECORD_SCHEMA = Rule(
    "record.schema",
    statement="Every record of a known type is valid against that type's schema.",
    hint="Write the field as schemas/events/<type>.json describes it. Extra fields are allowed.",
    requirements="RECORD-2 QUOTA-4",
    source="behaviour",
    exercised_by=ANY_RECORD,
    leads_to="*.as-it-happened *.outcome delivery.message usage.*-table usage.totals-kept",
)
RECORD_JSON = Rule(
    "record.json",
    statement="A whole line is one RFC 8259 object in UTF-8, with a string `type`.",
    hint="Write null for NaN and infinities, escape control characters, and encode the line as UTF-8.",
    requirements="RECORD-1 TAIL-4",
    source="reading",
    exercised_by=ANY_RECORD,
    leads_to=AFTER_DAMAGE,
)
RECORD_VERSION = Rule(
    "record.version",
    statement="Records are of the version that this suite knows. Others are counted, but not judged.",
    hint="Check these records with a release of corteza-conformance that knows their version.",
    source="reading",
    level="warning",
    exercised_by=ANY_RECORD,
)
RECORD_UNKNOWN_TYPE = Rule(
    "record.unknown-type",
    statement="A record of an unknown type is counted, and only its envelope is judged.",
    hint="Nothing needs fixing unless the type is a misspelling.",
    source="reading",
    level="note",
    exercised_by=ANY_RECORD,
)
RECORD_LIMIT = Rule(
    "record.limit",
    statement="Input stays within the checker's stated limits. What lies past them is not judged.",
    hint="Keep large or deeply nested values in payloads, end the turns that you start, and see the limits in "
    "docs/limits.md.",
    source="reading",
    level="warning",
    exercised_by=ANY_RECORD,
)
RECORD_REPEATED = Rule(
    "record.repeated",
    statement="A record directly repeats the one before it only if the first write was reported as failed. It counts "
    "once.",
    hint="After a write that lacked only its LF, write the LF alone and not the whole record again.",
    requirements="RECORD-4",
    source="reading",
    level="warning",
    exercised_by=ANY_RECORD,
    explained_by=("fault",),
)


_TYPE_CHARS = 80


def repeats(stream: StreamScan, line: int) -> bool:
    """Whether this record is the one before it, written again after a write that lacked only its LF."""
    before = stream.record_before(line)
    if stream.faulted is False or before is None or not rewrites(before[1], stream.raw(line)):
        return False
    stream.fail(RECORD_REPEATED, line, "This record repeats the one before it.")
    stream.holes.add(Hole(line, "retried", 0, "repeat"))
    return True


@on_record[records.Envelope]
def _on_unknown_type(stream: StreamScan, record: records.Envelope, line: int) -> None:
    stream.fail(RECORD_UNKNOWN_TYPE, line, f"The type {clip(record.type, _TYPE_CHARS)!r} is unknown.")


@on_record[OtherVersion]
def _on_other_version(stream: StreamScan, item: OtherVersion, line: int) -> None:
    stream.totals.other_versions += 1
    stream.totals.last_other_version = item.fields["version"]
    message = "This record is of another version, and was not judged."
    stream.fail(RECORD_VERSION, line, message, expected=VERSION, found=item.fields["version"])
    stream.holes.add(Hole(line, "opaque", math.inf))


@on_record[Invalid]
def _on_invalid(stream: StreamScan, item: Invalid, line: int) -> None:
    """Report a record that breaks its schema, and keep what can be read of it, so that one fault is one finding."""
    fields, violation = item.fields, item.violation
    kind = fields["type"]
    if violation is None:
        stream.fail(RECORD_LIMIT, line, "This record was not judged: it holds a number of 2^63 or more.")
    else:
        field = clip(re.sub(r"\[\d+\]", "", violation.where), _TYPE_CHARS)
        details = {"expected": violation.expected, "found": violation.found} if violation.expected else {}
        stream.fail(RECORD_SCHEMA, line, violation.sentence(clip(kind, _TYPE_CHARS)), symptom=field, **details)
    if kind == "gap" and type(fields.get("lost_records")) is int and 0 < fields["lost_records"] <= records.MAX_INTEGER:
        stream.totals.lost_records += fields["lost_records"]
    stream.holes.add(Hole(line, "opaque", math.inf, "" if kind == "gap" else kind or "unnamed"))
