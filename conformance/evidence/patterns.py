"""The schemas' patterns, each tested on a whole list: a regular expression per string costs more than decoding."""

import re2

_MINUTE = r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3]):[0-5][0-9]:"
_TIMESTAMP = rf"{_MINUTE}([0-5][0-9]|60)(\.[0-9]+)?Z"
_are_timestamp_lines = re2.compile(f"(?:{_TIMESTAMP.replace('(', '(?:')}\n)*".encode()).fullmatch


def are_timestamps(texts: list[str]) -> bool:
    distinct = set(texts)
    return "\n" not in "".join(distinct) and bool(_are_timestamp_lines("\n".join([*distinct, ""]).encode()))


def are_hashes(texts: list[str]) -> bool:
    distinct = set(texts)
    return set(map(len, distinct)) <= {64} and not "".join(distinct).encode().translate(None, b"0123456789abcdef")


MATCHERS = {f"^{_TIMESTAMP}$": are_timestamps, "^[0-9a-f]{64}$": are_hashes}
