"""Bytes that trip readers up. Some are damage, and some are valid and must be read like any other record."""

from __future__ import annotations

from codecs import BOM_UTF8

from corteza_ref.format.lines import MAX_LINE_BYTES

from ..fault_context import FaultContext, Place, fault
from ..host_turn import error
from ..line_buffer import Line


def _spare_line(context: FaultContext) -> Line:
    """Play a turn, and give its `turn_config`, on which no other record and no total depends."""
    context.plain_turn()
    return context.find("turn_config")


def _spoil(context: FaultContext, rule: str, line: Line, data: bytes) -> Line:
    line.data, line.is_record = data, False
    return context.expect_hole(rule, line)


def _failed_turn(context: FaultContext, message: str) -> Line:
    turn = context.begin()
    turn.ask()
    turn.fail(error(message))
    return context.find("turn_end")


@fault("damage", "A blank line stands between two records.")
def blank_line(context: FaultContext) -> Place:
    context.plain_turn()
    blank = Line(context.rng.pick((b"\n", b"\n", b"\r\n", b" \t\n")), is_record=False)
    return context.expect_hole("tail.blank-line", context.buffer.before(context.rng.pick(context.buffer.lines), blank))


@fault("damage", "A line of NUL bytes stands in mid-file.")
def nul_run(context: FaultContext) -> Place:
    line = _spare_line(context)
    nuls = Line(bytes(context.rng.between(100, 900)) + b"\n", is_record=False)
    return context.expect_hole("tail.nul-run", context.buffer.before(line, nuls))


@fault("damage", "NUL bytes stand before a record on its line, which makes the line malformed.")
def nul_padding(context: FaultContext) -> Place:
    line = _spare_line(context)
    return _spoil(context, "tail.nul-run", line, bytes(context.rng.between(1, 500)) + line.data)


@fault("damage", "The stream ends in NUL bytes, as after a power cut.")
def nul_tail(context: FaultContext) -> Place:
    context.plain_turn()
    context.session.die()
    tail = Line(bytes(context.rng.between(1, 4096)), is_record=False)
    return context.expect("tail.nul-run", context.buffer.after(context.find("turn_end"), tail))


def _glue(context: FaultContext, *, torn: bool) -> Line:
    second = _spare_line(context)
    first = context.find("turn_metadata")
    context.buffer.drop(first)
    return _spoil(context, "tail.glued", second, (context.tear(first.data) if torn else first.data[:-1]) + second.data)


@fault("damage", "Two whole records share a line, and neither is read.")
def glued_lines(context: FaultContext) -> Place:
    return _glue(context, torn=False)


@fault("damage", "A record follows a fragment with no LF between them.")
def glued_fragment(context: FaultContext) -> Place:
    return _glue(context, torn=True)


@fault("damage", "A string holds a Latin-1 byte.")
def invalid_utf8(context: FaultContext) -> Place:
    line = _spare_line(context).edit(note="café")
    return _spoil(context, "record.json", line, line.data.replace("é".encode(), b"\xe9"))


@fault("violation", "A number is written as `NaN`.")
def not_a_number(context: FaultContext) -> Place:
    line = _spare_line(context).edit(settings__temperature=float("nan"))
    return _spoil(context, "record.json", line, line.data)


@fault("violation", "An object has no `type`, so it is no record.")
def missing_type(context: FaultContext) -> Place:
    line = _spare_line(context).edit(type=...)
    return _spoil(context, "record.json", line, line.data)


@fault("damage", "A line is longer than the 32 MiB that the reader holds, and is not JSON.", portable=False)
def oversized_line(context: FaultContext) -> Place:
    line = _spare_line(context)
    return _spoil(context, "record.limit", line, line.data[:-2] + b',"note":"' + b"x" * MAX_LINE_BYTES + b"\n")


@fault("damage", "A record holds an integer of 2^64, which is valid but past what `check` judges.")
def huge_integer(context: FaultContext) -> Place:
    context.plain_turn()
    return context.expect_hole("record.limit", context.find("request_start").edit(attempt=2**64))


@fault("damage", "A turn's lines end in CRLF. They are still records.")
def crlf(context: FaultContext) -> Place:
    context.plain_turn()
    for line in context.buffer.lines:
        line.data = line.data[:-1] + b"\r\n"
    return context.buffer.lines[0]


@fault("damage", "A stream begins with a byte order mark, which is ignored.")
def byte_order_mark(context: FaultContext) -> Place:
    context.own_process()
    context.plain_turn(observed=False)
    line = context.find("turn_start")
    line.data = BOM_UTF8 + line.data
    return line


@fault("honest", "A message holds an escaped lone surrogate. It is valid, and must not break a view.")
def lone_surrogate(context: FaultContext) -> Place:
    return _failed_turn(context, "cannot open file 'r\udce9sum\udce9 \ud83d.txt'")


@fault("honest", "A message holds raw U+2028, U+2029 and U+0085, none of which ends a line.")
def line_separators(context: FaultContext) -> Place:
    return _failed_turn(context, "one\u2028two\u2029three\x85four")


@fault("honest", "A message holds markup, a formula and terminal escapes, which a view must show as text.")
def markup_in_text(context: FaultContext) -> Place:
    return _failed_turn(context, '=1+1 <b title="x">bold</b> [link](#) \x1b[31mred\x1b[0m \u202ereversed')


@fault("honest", "A long message nearly matches credential patterns, which is slow for a backtracking redactor.")
def redaction_bait(context: FaultContext) -> Place:
    return _failed_turn(context, "token" + "a" * 8000 + " " + "secret_" * 1000)


@fault("damage", "A record has a type that the format does not define.")
def unknown_type(context: FaultContext) -> Place:
    return context.expect("record.unknown-type", _spare_line(context).edit(type="turn_annotation"))


@fault("damage", "A record is of version 2.")
def newer_version(context: FaultContext) -> Place:
    return context.expect_hole("record.version", _spare_line(context).edit(version=2))
