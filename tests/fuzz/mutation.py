"""Changes that keep lines of JSON well formed, which random bytes seldom do."""

import json
import random
import re

_MEMBER = re.compile(rb'"\w+": ?("(?:[^"\\]|\\.)*"|[-\w.+]+)')
_VALUES = [
    *(b"null", b"true", b"[]", b"{}", b"[null]", b"NaN"),
    *(b"0", b"-0", b"-1", b"1", b"2", b"1.0", b"1e+05", b"0.5", b"1e999", b"1e-999", b"9007199254740993", b"1e19"),
    *(json.dumps(text).encode() for text in ("", "\ud800", "\0", "é\u2028", "..", "(", "a{99999999999}")),
    str(2**63).encode(),
    b"9" * 4301,
    b"[" * 300 + b"]" * 300,
]


def reshaped(data, seed):
    choose = random.Random(seed)
    members = list(_MEMBER.finditer(data))
    if not members or choose.random() < 0.25:
        return _with_lines_moved(data, choose)
    member, other = choose.choice(members), choose.choice(members)
    name, value = data[member.start() : member.start(1)], choose.choice([*_VALUES, *[other[1]] * 10])
    namesake = choose.choice([each[0] for each in members if each[0].startswith(name)])
    changed = choose.choice([name + value] * 4 + [namesake, other[0], b'"x":' + value, member[0] + b"," + name + value])
    return data[: member.start()] + changed + data[member.end() :]


def _with_lines_moved(data, choose):
    lines = data.splitlines(keepends=True) or [b""]
    line = lines.pop(choose.randrange(len(lines))) if choose.random() < 0.6 else choose.choice(lines)
    torn = line[: choose.randint(0, len(line))]
    lines.insert(choose.randint(0, len(lines)), choose.choice([line, line, b"", torn, torn + b"\n"]))
    return b"".join(lines)
