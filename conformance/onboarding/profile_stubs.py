"""A skeleton's table of the commands of the other profiles, made from their schemas so that none is missing."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import wrap
from typing import Any

from ..evidence.schemas import load_schema
from ..rules.rule import PROFILES

_WRITTEN_OUT = ("core", "tools")
_WIDTH = 112


def stub_lines(comment: str, entry: str) -> list[str]:
    """`comment` begins a comment line, and `entry` is a row of the table, with NAME for the command."""
    lines = []
    for profile, about in PROFILES.items():
        if profile not in _WRITTEN_OUT:
            lines += ["", f"{comment} The profile {profile}: {about}."]
            for name, text in _commands(profile):
                lines += [f"{comment} {line}" for line in wrap(text, _WIDTH)]
                lines += [entry.replace("NAME", name)] if name else []
    return lines[1:]


def _commands(profile: str) -> Iterator[tuple[str | None, str]]:
    """Each command with what it asks. One that extends a core command, or is another profile's, has no name."""
    shapes = load_schema(f"adapter/{profile}.json").get("$defs", {})
    for name, shape in shapes.items():
        fields = shape.get("properties", {})
        if "cmd" in fields:
            result = f" Return {_fields(shapes[f'{name}.result'])}." if f"{name}.result" in shapes else ""
            yield name, f"{shape['description']} From {_fields(shape) or 'no field'}.{result}"
        elif "." not in name and fields:
            yield None, f"{name} is also given {_fields(shape)}."
        elif "." not in name and "$ref" in shape:
            yield None, f"With tools it also gets {name}, of the profile {shape['$ref'].partition('.')[0]}."


def _fields(shape: dict[str, Any]) -> str:
    required = shape.get("required", ())
    return ", ".join(name + "?" * (name not in required) for name in shape.get("properties", ()) if name != "cmd")
