"""The schemas' patterns, each tested on a whole list: a regular expression per string costs more than decoding."""

import re

_TIMESTAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?Z"
_is_timestamp = re.compile(_TIMESTAMP.encode()).fullmatch
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


def are_timestamps(texts: list[str]) -> bool:
    """The pattern tells no digit from another, so it need only see each distinct shape."""
    shapes = "\n".join([*texts, ""]).encode().translate(_ZEROED)
    first = shapes[: shapes.find(b"\n") + 1]
    if shapes == first * len(texts):
        return not texts or bool(_is_timestamp(first[:-1]))
    return shapes.count(b"\n") == len(texts) and all(map(_is_timestamp, set(shapes[:-1].split(b"\n"))))


def are_hashes(texts: list[str]) -> bool:
    return set(map(len, texts)) <= {64} and not "".join(texts).encode().translate(None, b"0123456789abcdef")


MATCHERS = {f"^{_TIMESTAMP}$": are_timestamps, "^[0-9a-f]{64}$": are_hashes}
