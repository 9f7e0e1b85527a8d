"""Bytes that trip readers up. Some are damage, and some are valid and must be read like any other record."""

from __future__ import annotations

from codecs import BOM_UTF8

from corteza_ref.format.lines import MAX_LINE_BYTES

from ..acts import error
from ..scene import Place, Scene
from ..tape import Line
from .registry import fault


def _spare_line(scene: Scene) -> Line:
    """Play a turn, and give its `turn_config`, on which no other record and no total depends."""
    scene.plain_turn()
    return scene.find("turn_config")


def _spoil(scene: Scene, rule: str, line: Line, data: bytes) -> Line:
    line.data, line.is_record = data, False
    return scene.expect_hole(rule, line)


def _failed_turn(scene: Scene, message: str) -> Line:
    act = scene.begin()
    act.ask()
    act.fail(error(message))
    return scene.find("turn_end")


@fault("damage", "A blank line stands between two records.")
def blank_line(scene: Scene) -> Place:
    scene.plain_turn()
    blank = Line(scene.dice.pick((b"\n", b"\n", b"\r\n", b" \t\n")), is_record=False)
    return scene.expect_hole("tail.blank-line", scene.tape.before(scene.dice.pick(scene.tape.lines), blank))


@fault("damage", "A line of NUL bytes stands in mid-file.")
def nul_run(scene: Scene) -> Place:
    line = _spare_line(scene)
    scene.expect_hole("gap.after-torn-line", line)
    return scene.tape.before(line, Line(bytes(scene.dice.between(100, 900)) + b"\n", is_record=False))


@fault("damage", "NUL bytes stand before a record on its line, which makes the line malformed.")
def nul_padding(scene: Scene) -> Place:
    line = _spare_line(scene)
    return _spoil(scene, "tail.glued", line, bytes(scene.dice.between(1, 500)) + line.data)


@fault("damage", "The stream ends in NUL bytes, as after a power cut.")
def nul_tail(scene: Scene) -> Place:
    scene.plain_turn()
    scene.session.die()
    tail = Line(bytes(scene.dice.between(1, 4096)), is_record=False)
    return scene.expect("tail.torn", scene.tape.after(scene.find("turn_end"), tail))


def _glue(scene: Scene, *, torn: bool) -> Line:
    second = _spare_line(scene)
    first = scene.find("turn_metadata")
    scene.tape.drop(first)
    return _spoil(scene, "tail.glued", second, (scene.tear(first.data) if torn else first.data[:-1]) + second.data)


@fault("damage", "Two whole records share a line, and neither is read.")
def glued_lines(scene: Scene) -> Place:
    return _glue(scene, torn=False)


@fault("damage", "A record follows a fragment with no LF between them.")
def glued_fragment(scene: Scene) -> Place:
    return _glue(scene, torn=True)


@fault("damage", "A string holds a Latin-1 byte.")
def invalid_utf8(scene: Scene) -> Place:
    line = _spare_line(scene).edit(note="café")
    return _spoil(scene, "record.json", line, line.data.replace("é".encode(), b"\xe9"))


@fault("violation", "A number is written as `NaN`.")
def not_a_number(scene: Scene) -> Place:
    line = _spare_line(scene).edit(settings__temperature=float("nan"))
    return _spoil(scene, "record.json", line, line.data)


@fault("violation", "An object has no `type`, so it is no record.")
def missing_type(scene: Scene) -> Place:
    line = _spare_line(scene).edit(type=...)
    return _spoil(scene, "record.json", line, line.data)


@fault("damage", "A line is longer than the 32 MiB that the reader holds, and is not JSON.", portable=False)
def oversized_line(scene: Scene) -> Place:
    line = _spare_line(scene)
    return _spoil(scene, "record.limit", line, line.data[:-2] + b',"note":"' + b"x" * MAX_LINE_BYTES + b"\n")


@fault("damage", "A record holds an integer of 2^64, which is valid but past what `check` judges.")
def huge_integer(scene: Scene) -> Place:
    scene.plain_turn()
    return scene.expect_hole("record.limit", scene.find("request_start").edit(attempt=2**64))


@fault("damage", "A turn's lines end in CRLF. They are still records.")
def crlf(scene: Scene) -> Place:
    scene.plain_turn()
    for line in scene.tape.lines:
        line.data = line.data[:-1] + b"\r\n"
    return scene.tape.lines[0]


@fault("damage", "A stream begins with a byte order mark, which is ignored.")
def byte_order_mark(scene: Scene) -> Place:
    scene.own_process()
    scene.plain_turn(observed=False)
    line = scene.find("turn_start")
    line.data = BOM_UTF8 + line.data
    return line


@fault("honest", "A message holds an escaped lone surrogate. It is valid, and must not break a view.")
def lone_surrogate(scene: Scene) -> Place:
    return _failed_turn(scene, "cannot open file 'r\udce9sum\udce9 \ud83d.txt'")


@fault("honest", "A message holds raw U+2028, U+2029 and U+0085, none of which ends a line.")
def line_separators(scene: Scene) -> Place:
    return _failed_turn(scene, "one\u2028two\u2029three\x85four")


@fault("honest", "A message holds markup, a formula and terminal escapes, which a view must show as text.")
def markup_in_text(scene: Scene) -> Place:
    return _failed_turn(scene, '=1+1 <b title="x">bold</b> [link](#) \x1b[31mred\x1b[0m \u202ereversed')


@fault("honest", "A long message nearly matches credential patterns, which is slow for a backtracking redactor.")
def redaction_bait(scene: Scene) -> Place:
    return _failed_turn(scene, "token" + "a" * 8000 + " " + "secret_" * 1000)


@fault("damage", "A record has a type that the format does not define.")
def unknown_type(scene: Scene) -> Place:
    return scene.expect("record.unknown-type", _spare_line(scene).edit(type="turn_annotation"))


@fault("damage", "A record is of version 2.")
def newer_version(scene: Scene) -> Place:
    return scene.expect_hole("record.version", _spare_line(scene).edit(version=2))
