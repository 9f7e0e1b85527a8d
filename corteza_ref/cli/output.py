"""Tables, CSV and JSON in which recorded text stays text."""

import csv
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ..reading.wording import format_cost
from ..terminal import printable, printable_json

_MAX_COLUMN = 60
_STRING_OR_INFINITY = re.compile(r'("(?:[^"\\]++|\\.)*+")|Infinity')
# Some spreadsheets split an unquoted line at semicolons, which makes a cell of what follows one.
_FORMULA_START = re.compile(r"(^|;)(?=[ \"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def to_json(value: object, indent: int | None = None) -> str:
    document = json.dumps(value, indent=indent, separators=None if indent else (",", ":"), ensure_ascii=False)
    if "Infinity" in document:
        # A number too large for a float was read as infinite, which JSON cannot say.
        document = _STRING_OR_INFINITY.sub(lambda match: match[1] or "1e999", document)
    return printable_json(document)


def write_json_line(document: str) -> None:
    """JSON is UTF-8 whatever the locale."""
    sys.stdout.buffer.write(document.encode() + b"\n")


def write_json(value: object) -> None:
    write_json_line(to_json(value, indent=2))


def write_json_with_rows(head: dict[str, object], name: str, rows: Iterable[object]) -> None:
    """Write an object whose last field is a list too long to hold, with a line for each row."""
    opening = to_json(head | {name: []}, indent=2).removesuffix("]\n}")
    sys.stdout.buffer.write(opening.encode())
    for index, row in enumerate(rows):
        sys.stdout.buffer.write(f"{',' if index else ''}\n    {to_json(row)}".encode())
    write_json_line("\n  ]\n}")


def write_table(rows: Callable[[], Iterable[Sequence[str]]], text_columns: int) -> None:
    """Align the first `text_columns` left and the rest right. `rows` is called twice, so that none is held."""
    widths: dict[int, int] = defaultdict(int)
    for row in rows():
        for index, cell in enumerate(map(printable, row)):
            widths[index] = max(widths[index], min(len(cell), _MAX_COLUMN))
    for row in rows():
        padded = (
            cell.ljust(widths[index]) if index < text_columns else cell.rjust(widths[index])
            for index, cell in enumerate(map(printable, row))
        )
        print("  ".join(padded).rstrip())


def amount_cells(counts: Iterable[int | None], cost: float | None) -> list[str]:
    """What is unknown is a dash, never a zero."""
    return [*("-" if count is None else f"{count:,}" for count in counts), "-" if cost is None else format_cost(cost)]


def write_csv(rows: Iterable[Sequence[object]]) -> None:
    """None is an empty cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in rows:
        writer.writerow([_FORMULA_START.sub(r"\1'", printable(cell)) if type(cell) is str else cell for cell in row])


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
