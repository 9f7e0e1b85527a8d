"""Streams and payloads that the runner plants, with what a reader must make of each."""

import json
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from ...evidence.conversation import HOST_FOLDER, Expectation
from ..model import ROOT_MARK, Plant, Scenario, Send, Step
from ..steps import Json, expect, host_path, scenario, send

_STORE = "payloads/s1"
_SECRET = "plum/é-42"  # no pattern would find it, and JSON can spell it in several ways
_NO_DAMAGE = {"malformed_lines": [], "torn_tail": False, "malformed_tail": False, "interior_damage": False}


def _record(note: str, **fields: Any) -> Json:
    return {"version": 1, "type": "remark", "ts": "2026-05-04T03:02:01.000Z", "stream_id": "s1", "note": note, **fields}


def _line(record: Json, ending: bytes = b"\n") -> bytes:
    return json.dumps(record, ensure_ascii=False).encode() + ending


def _plant(name: str, data: bytes) -> Plant:
    return Plant(f"{HOST_FOLDER}/{name}", data=data)


def _read(name: str, answer: Expectation, **options: Any) -> Send:
    return expect(send("read_stream", path=host_path(f"{name}.jsonl"), **options), answer)


def _stream(rule: str, name: str, data: bytes, records: list[Json], **damage: Any) -> tuple[Step, ...]:
    answer = _NO_DAMAGE | damage | {"records": records, "n_malformed": len(damage.get("malformed_lines", ()))}
    return _plant(f"{name}.jsonl", data), _read(name, Expectation(rule, f"Reading {name}.jsonl", answer))


def _no_record(name: str, line: bytes) -> tuple[Step, ...]:
    data = _line(_A) + line + b"\n" + _line(_B)
    return _stream("reader.lines", name, data, [_A, _B], malformed_lines=[2], interior_damage=True)


def _naming_a_file(name: str, prefix: str) -> tuple[Step, ...]:
    """The line is the absolute path of a file that holds one record."""
    path = f"{HOST_FOLDER}/{name}.jsonl"
    text = f"{_line(_A).decode()}{prefix}{ROOT_MARK}/{HOST_FOLDER}/other-type-and-version.jsonl\n{_line(_B).decode()}"
    return Plant(path, text), _no_record(name, b"")[1]


def _damaged(name: str, data: bytes, records: list[Json], lines: list[int], *flags: str) -> tuple[Step, ...]:
    return _stream("reader.damage", name, data, records, malformed_lines=lines, **dict.fromkeys(flags, True))


def _ref(content: bytes, **fields: Any) -> Json:
    usual = {"hash": sha256(content).hexdigest(), "bytes": len(content), "format": "text", "status": "stored"}
    return {"store": host_path(_STORE), **usual, **fields}


def _stored(content: bytes, instead: bytes | None = None) -> Plant:
    return _plant(f"{_STORE}/{sha256(content).hexdigest()}", content if instead is None else instead)


def _payload(ref: Json, answer: Expectation, **options: Any) -> Send:
    return expect(send("read_payload", ref=ref, **options), answer)


def _refused(about: str, ref: Json, kind: str, *shows: str) -> Send:
    return _payload(ref, Expectation("reader.errors", f"Reading {about}", {"kind": kind, "value": None}, shows))


def _hidden(what: str) -> Expectation:
    return Expectation("reader.secrets", f"The default view of {what}", shows=("before", "after"), hides=("plum",))


def _exact(what: str, **answer: Any) -> Expectation:
    return Expectation("reader.secrets", f"The exact view of {what}", answer)


def _scenario(name: str, about: str, *steps: Step | Iterable[Step]) -> Scenario:
    return scenario(f"reader.{name}", about, *steps, profiles=("reader",))


_A, _B = _record("first"), _record("second")
_SEPARATED = _record("one\u2028two\u2029three\x85four")
_LONG = _record("東京, " * 30_000)  # characters lie across the ends of any buffer
_FOREIGN = {"type": "", "version": 7}
_TORN = _line(_record("東京"))[:-5]
_TOLD = f"before {_SECRET} after"
_TELLING = _record(_TOLD, nested=[{"deep": _SECRET}])
_TEXT, _JSON = _TOLD.encode(), json.dumps({"said": [_TOLD]}).encode()

SCENARIOS = [
    _scenario(
        "lines",
        "Line endings, separators that end no line, and lines that only look like records.",
        _stream("reader.lines", "bom-and-crlf", b"\xef\xbb\xbf" + _line(_A, b"\r\n") + _line(_B, b"\r\n"), [_A, _B]),
        _stream("reader.lines", "unicode-separators", _line(_SEPARATED), [_SEPARATED]),
        _stream("reader.lines", "other-type-and-version", _line(_FOREIGN), [_FOREIGN]),
        _stream("reader.lines", "lone-surrogate", b'{"type":"remark","note":"\\ud83d"}\n', [{"type": "remark"}]),
        _no_record("lone-cr", _line(_A, b"\r") + _line(_B, b"")),
        _no_record("second-bom", b"\xef\xbb\xbf" + _line(_A, b"")),
        _no_record("two-objects", _line(_A, b"") * 2),
        _no_record("array", b'[{"type":"remark"}]'),
        _no_record("no-type", b'{"types":"remark"}'),
        _no_record("number-for-type", b'{"type":3}'),
        _no_record("nan", b'{"type":"remark","cost":NaN}'),
        _no_record("infinity", b'{"type":"remark","cost":-Infinity}'),
        _no_record("null", b"null"),
        _no_record("null-for-type", b'{"type":null}'),
        _no_record("trailing-comma", b'{"type":"remark",}'),
        _no_record("raw-tab", b'{"type":"remark","note":"a\tb"}'),
        _stream("reader.lines", "long-line", _line(_LONG) + _line(_B), [_LONG, _B]),
        _no_record("comment", b'{"type":"remark"} // checked'),
        _no_record("not-utf8", b'{"type":"remark","note":"\xff"}'),
        _no_record("file-name", b"other-type-and-version.jsonl"),
        _naming_a_file("absolute-path", ""),
        _naming_a_file("file-url", "file://"),
    ),
    _scenario(
        "damage",
        "Each combination of the damage flags, and blank lines.",
        _damaged("empty", b"", [], []),
        _damaged("no-final-lf", _line(_A) + _line(_B, b""), [_A, _B], []),
        _damaged("torn", _line(_A) + _TORN, [_A], [2], "torn_tail", "malformed_tail"),
        _damaged("only-a-fragment", b'{"ver', [], [1], "torn_tail", "malformed_tail"),
        _damaged("ended-fragment", _line(_A) + _TORN + b"\n", [_A], [2], "malformed_tail"),
        _damaged("only-an-lf", b"\n", [], [1], "malformed_tail"),
        _damaged("many", b"x\n" * 300 + _line(_A), [_A], list(range(1, 301)), "interior_damage"),
        _damaged("blank-last-line", _line(_A) + b"\n", [_A], [2], "malformed_tail"),
        _damaged("blank-lines", b"\n" + _line(_A) + b"  \n\n" + _line(_B), [_A, _B], [1, 3, 4], "interior_damage"),
        _damaged(
            "both", _TORN + b"\n" + _line(_A) + _TORN, [_A], [1, 3], "interior_damage", "torn_tail", "malformed_tail"
        ),
    ),
    _scenario(
        "secrets",
        "A supplied secret in records and payloads, raw and escaped, in the default view and the exact one.",
        _plant("told.jsonl", _line(_TELLING) + json.dumps(_TELLING).replace("/", "\\/").encode() + b"\n"),
        _stored(_TEXT),
        _stored(_JSON),
        _read("told", _hidden("a stream"), secrets=[_SECRET]),
        _read("told", _hidden("a stream, given several secrets"), secrets=["(unrelated[", _SECRET]),
        _read("told", _exact("a stream", records=[_TELLING] * 2), secrets=[_SECRET], redact=False),
        _payload(_ref(_TEXT), _hidden("a text payload"), secrets=[_SECRET]),
        _payload(_ref(_TEXT), _exact("a text payload", value=_TOLD), secrets=[_SECRET], redact=False),
        _payload(_ref(_JSON, format="json"), _hidden("a JSON payload"), secrets=[_SECRET]),
        _payload(_ref(_JSON, format="json"), _exact("a JSON payload", value={"said": [_TOLD]}), redact=False),
    ),
    _scenario(
        "errors",
        "A stream that is not there, and payloads that are omitted, misnamed, missing, or damaged after a first read.",
        _stored(b"whole"),
        _stored(b"cut short", instead=b"cut"),
        _read("absent", Expectation("reader.errors", "Reading a missing stream", {"records": None}, ("absent.jsonl",))),
        _refused("an omitted payload", _ref(b"whole", status="omitted", reason="per_turn"), "omitted", "per_turn"),
        _refused("a ref with a short hash", _ref(b"whole", hash="abc123"), "invalid"),
        _refused("a hash in upper case", _ref(b"whole", hash=sha256(b"whole").hexdigest().upper()), "invalid"),
        _refused("an omitted payload with no file", _ref(b"gone", status="omitted", reason="quota"), "omitted"),
        _stored(b"emptied", instead=b""),
        _refused("an emptied payload", _ref(b"emptied"), "damaged"),
        _stored(b""),
        _payload(_ref(b""), Expectation("reader.errors", "Reading an empty payload", {"value": ""})),
        _refused("a missing payload", _ref(b"gone"), "missing"),
        _refused("a truncated payload", _ref(b"cut short"), "damaged"),
        _payload(_ref(b"whole"), Expectation("reader.errors", "Reading an intact payload", {"value": "whole"})),
        _stored(b"whole", instead=b"whale"),
        _refused("a payload that has since changed", _ref(b"whole"), "damaged"),
    ),
]
