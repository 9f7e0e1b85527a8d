"""Small streams that pin down, byte by byte, what a line and a record are."""

from __future__ import annotations

from codecs import BOM_UTF8

from .line_buffer import Line


def _good(data: bytes = b'{"type":"a"}\n') -> Line:
    return Line(data)


def _bad(data: bytes) -> Line:
    return Line(data, is_record=False)


def _holding(*values: bytes, valid: bool) -> list[Line]:
    """Make a line for each value, and a plain record after them all."""
    return [*(Line(b'{"type":"a","x":%b}\n' % value, valid) for value in values), _good()]


def _among_records(*lines: bytes) -> list[Line]:
    return [_good(), *(_bad(line + b"\n") for line in lines), _good()]


READER_CASES: dict[str, tuple[str, list[Line]]] = {
    "empty": ("An empty file is undamaged.", []),
    "only-newline": ("One LF is one blank line, and it is not torn.", [_bad(b"\n")]),
    "no-final-newline": ("A whole last record needs no LF.", [_good(), _good(b'{"type":"b"}')]),
    "torn-tail": ("The last line is malformed and has no LF.", [_good(), _bad(b'{"type":"b","x":[1,')]),
    "malformed-tail": ("The last line is malformed, but ended.", [_good(), _bad(b'{"type":"b\n')]),
    "torn-character": ("The file ends inside a character.", [_good(), _bad(b'{"type":"b","x":"\xf0\x9f\x92')]),
    "torn-and-interior": ("All three flags can be set at once.", [_bad(b'{"ty\n'), _good(), _bad(b"{")]),
    "blank-lines": ("Blank lines are malformed, and keep their numbers.", _among_records(b"", b" \t", b"\r")),
    "blank-tail": ("Spaces after the last LF are a torn line.", [_good(), _bad(b"  ")]),
    "crlf": ("A CR before the LF is ignored.", [_good(b'{"type":"a"}\r\n'), _good(), _good(b'{"type":"b"}\r')]),
    "lone-cr": (
        "A CR ends no line: it is white space within one.",
        [_bad(b'{"type":"a"}\r{"type":"b"}\n'), _good(b'{"type":\r"c"}\n')],
    ),
    "byte-order-mark": (
        "Only the mark at the start of the file is ignored.",
        [_good(BOM_UTF8 + b'{"type":"a"}\n'), _bad(BOM_UTF8 + b'{"type":"b"}\n'), _good()],
    ),
    "padding": (
        "JSON's white space may surround a record. Form feeds, no-break spaces and U+001E may not.",
        [
            _good(b' \t{ "type" : "a" } \n'),
            *_among_records(b'\x0c{"type":"b"}', b'{"type":"b"}\xc2\xa0', b'\x1e{"type":"b"}'),
        ],
    ),
    "unicode-separators": (
        "U+2028, U+2029 and U+0085 end no line.",
        _holding(*(f'"a{separator}b"'.encode() for separator in "\u2028\u2029\x85"), valid=True),
    ),
    "nul-bytes": (
        "A raw NUL spoils its own line, wherever it stands, and no other.",
        _among_records(bytes(64), b'\0\0{"type":"b"}', b'{"type":"b"}\0', b'{"type":"b\0"}'),
    ),
    "escapes": (
        "Escaped NULs, lone surrogates and an escaped key are valid.",
        [_good(b'{"\\u0074ype":"a"}\n'), *_holding(rb'"\u0000"', rb'"\ud83d"', rb'"\udc00\ud800"', valid=True)],
    ),
    "bad-strings": (
        "Raw control characters and unknown escapes are not JSON.",
        _holding(b'"a\tb"', b'"\x1b[0m"', rb'"\x41"', rb'"\u12"', b"'a'", valid=False),
    ),
    "invalid-utf8": (
        "Latin-1, overlong forms, raw surrogates and cut characters are not UTF-8.",
        _holding(b'"\xe9"', b'"\xc0\xaf"', b'"\xed\xa0\x80"', b'"\xe6\x8e"', b'"\xf4\x90\x80\x80"', valid=False),
    ),
    "numbers": (
        "A number is valid whether or not a double can hold it.",
        _holding(b"-0", b"7.875e-05", b"1E+15", b"9007199254740993", b"1e999", b"1" + b"0" * 40, valid=True),
    ),
    "not-numbers": (
        "NaN, infinities and loose spellings are not JSON.",
        _holding(b"NaN", b"Infinity", b"-Infinity", b"01", b"+1", b".5", b"1.", b"0x10", valid=False),
    ),
    "not-objects": ("Only an object is a record.", _among_records(b'[{"type":"b"}]', b'"type"', b"7", b"null")),
    "types": (
        "`type` must be a string at the top level. Any string will do.",
        [
            _good(b'{"type":""}\n'),
            *_among_records(b"{}", b'{"type":null}', b'{"type":["b"]}', b'{"types":"b"}', b'{"x":{"type":"b"}}'),
        ],
    ),
    "glued": (
        "A line holds one value. Nothing is salvaged from one that holds more.",
        _among_records(b'{"type":"b"}{"type":"c"}', b'{"type":"b{"type":"c"}', b'{"type":"b"},'),
    ),
    "lax-json": (
        "Comments, trailing commas and bare keys are not JSON.",
        _among_records(b'{"type":"b"} // note', b'{"type":"b",}', b'{type:"b"}', b'{/**/"type":"b"}'),
    ),
    "pretty-printed": ("A record does not span lines.", _among_records(b"{", b'  "type": "b"', b"}")),
    "paths": ("A line is never a file to open.", _among_records(b"stream.jsonl", b"expected.json", b'"stream.jsonl"')),
    "nested": ("Nesting is valid.", _holding(b"[" * 60 + b"]" * 60, b'{"a":' * 60 + b"0" + b"}" * 60, valid=True)),
    "long-line": (
        "A line may be longer than a 64 KiB buffer, with a character across each boundary.",
        _holding(b'"%b"' % ("\N{ROCKET}" * 16_500).encode(), valid=True),
    ),
}
