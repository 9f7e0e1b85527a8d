import io
import json
import os
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corteza_ref.format import lines
from corteza_ref.format.lines import TOO_LONG, LimitError, MalformedError, open_regular, parse_record, read_batches


@given(st.lists(st.sampled_from([b"\n", b"\r\n", b"\r", b"a", b"b" * 9, "\u2028".encode()])), st.integers(1, 12))
def test_lines_do_not_depend_on_where_blocks_end(pieces, block_bytes):
    data = b"".join(pieces)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block_bytes)
        patch.setattr(lines, "MAX_LINE_BYTES", 20)
        batches = list(read_batches(io.BytesIO(data)))
    expected = [TOO_LONG if len(line.removesuffix(b"\n")) > 20 else line for line in io.BytesIO(data)]
    assert [pair for batch in batches for pair in enumerate(batch.lines, batch.first_line)] == list(
        enumerate(expected, 1)
    )
    assert all(batch.terminated for batch in batches) == (data[-1:] in (b"", b"\n"))


def test_only_the_first_byte_order_mark_is_dropped():
    bom = "\ufeff".encode()
    (batch,) = read_batches(io.BytesIO(bom + b"a\n" + bom + b"b\n"))
    assert batch.lines == [b"a\n", bom + b"b\n"]


@pytest.mark.parametrize(("data", "valid"), [(b"a\n", True), ("é\n".encode(), True), (b"\xed\xa0\x80\n", False)])
def test_a_batch_knows_whether_it_is_utf8(data, valid):
    assert next(read_batches(io.BytesIO(data))).is_ordinary is valid


def test_a_line_past_the_limit_is_not_held(tmp_path):
    with (tmp_path / "s").open("wb") as file:
        file.seek(4 * lines.MAX_LINE_BYTES)
        file.write(b"\nnext\n")
    tracemalloc.start()
    with open_regular(tmp_path / "s") as file:
        found = [line for batch in read_batches(file) for line in batch.lines]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == [TOO_LONG, b"next\n"]
    assert peak < 1.2 * lines.MAX_LINE_BYTES


def with_value(value):
    return b'{"type":"x","v":' + value + b"}\n"


def nested(depth):
    return with_value(b"[" * (depth - 1) + b"]" * (depth - 1))


@pytest.mark.parametrize(
    "line",
    [
        *map(with_value, [b"1e999", rb'"\ud800"', b"9" * 4300, b"-" + b"9" * 4300, b'"' + b"[" * 999 + b'"']),
        with_value(b"[" + b"[]," * 999 + b"1]"),
        nested(lines.MAX_DEPTH),
    ],
    ids=range(7),
)
def test_unusual_records_are_read_exactly(line):
    assert parse_record(line) == json.loads(line)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b" \r\n", "blank"),
        (with_value(b"NaN"), "NaN is not JSON"),
        (with_value(b"-Infinity"), "Infinity is not JSON"),
        (with_value(b'"\xff"'), "not UTF-8 at byte 18"),
        (with_value(b'"\xed\xa0\x80"'), "not UTF-8"),
        (with_value(b'"\t"'), "control character"),
        (with_value("\u0661".encode()), "not JSON"),
        (b'{"type":"x"}{"type":"x"}', "extra data at column 13"),
        ('{"type":"x"}'.encode("utf-16"), "UTF-16"),
        (b'{"type":"x"}\r{"type":"x"}', "CR alone"),
        (b"[]", "not an object"),
        (b"{}", "no `type`"),
        (b'{"type":null}', "not a string"),
    ],
)
def test_a_malformed_line_has_a_reason(line, reason):
    with pytest.raises(MalformedError, match=reason) as caught:
        parse_record(line)
    assert not isinstance(caught.value, LimitError)


@pytest.mark.parametrize(
    "line", [TOO_LONG, nested(lines.MAX_DEPTH + 1), nested(100_000), with_value(b"9" * 4301)], ids=range(4)
)
def test_a_limit_is_named(line):
    with pytest.raises(LimitError, match="limit of"):
        parse_record(line)


def test_only_regular_files_open(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to("file")
    for name in ("fifo", "link", "."):
        with pytest.raises(OSError, match=tmp_path.name):
            open_regular(tmp_path / name)
    open_regular(tmp_path / "link", follow_symlinks=True).close()
