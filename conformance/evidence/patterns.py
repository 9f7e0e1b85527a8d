"""The schemas' patterns, each tested on a whole list: a regular expression per string costs more than decoding."""

import re

_MINUTE = r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3]):[0-5][0-9]:"
_TIMESTAMP = rf"{_MINUTE}([0-5][0-9]|60)(\.[0-9]+)?Z"
_is_timestamp = re.compile(_TIMESTAMP).fullmatch
_is_in_range = re.compile(f"{_MINUTE}[0-5]").fullmatch
_is_shape = re.compile(rb"0000-00-00T00:00:00(\.0+)?Z").fullmatch
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


def are_timestamps(texts: list[str]) -> bool:
    """Neighbours share their shape and all but their last digits, so few are distinct in either."""
    if _have_the_shape(texts) and all(map(_is_in_range, {text[:18] for text in texts})):
        return True
    return all(map(_is_timestamp, texts))


def _have_the_shape(texts: list[str]) -> bool:
    shapes = "\n".join([*texts, ""]).encode().translate(_ZEROED)
    first = shapes[: shapes.find(b"\n") + 1]
    if shapes == first * len(texts):
        return bool(_is_shape(first[:-1]))
    return shapes.count(b"\n") == len(texts) and all(map(_is_shape, set(shapes[:-1].split(b"\n"))))


def are_hashes(texts: list[str]) -> bool:
    return set(map(len, texts)) <= {64} and not "".join(texts).encode().translate(None, b"0123456789abcdef")


MATCHERS = {f"^{_TIMESTAMP}$": are_timestamps, "^[0-9a-f]{64}$": are_hashes}
