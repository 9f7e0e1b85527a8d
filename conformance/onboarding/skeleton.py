"""The files that `init` writes, and the commands that go with them."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from textwrap import indent, wrap
from typing import Any

from msgspec import Struct

from ..evidence.schemas import load_schema
from ..rules.rule import PROFILES

WORKFLOW = "conformance.yml"
_GO_PROGRAM = "conformance-adapter"

_WRITTEN_OUT = ("core", "tools")
_WIDTH = 112


class Language(Struct, frozen=True):
    source: str
    interpreter: str | None  # None for Go, which is built first
    comment: str
    stub: str  # a row of the table of other commands, with NAME for the command
    ci_setup: str = ""


LANGUAGES = {
    "python": Language("adapter.py", "python3", "    #", '    "NAME": lambda command: not_connected("NAME"),'),
    "node": Language(
        "adapter.js",
        "node",
        "  //",
        '  NAME: (command) => notConnected("NAME"),',
        '- uses: actions/setup-node@v5\n  with:\n    node-version: "22"\n',
    ),
    "go": Language(
        "adapter.go",
        None,
        "\t//",
        '\t"NAME": func(command Message) Message { return notConnected[Message]("NAME") },',
        "- uses: actions/setup-go@v6\n  with:\n    go-version: stable\n",
    ),
    "r": Language(
        "adapter.R",
        "Rscript",
        "  #",
        '  NAME = function(command) not_connected("NAME"),',
        "- run: sudo apt-get update && sudo apt-get install -y --no-install-recommends r-base-core r-cran-jsonlite\n",
    ),
}


def command_line(language: Language, folder: Path, *arguments: str) -> str:
    """The shell command that aims the suite at the adapter in `folder`."""
    suite = ["corteza-conformance", *arguments, "--"]
    source = _as_argument(folder / language.source)
    if language.interpreter:
        return shlex.join([*suite, language.interpreter, source])
    program = os.path.join(os.curdir, folder / _GO_PROGRAM)
    return f"{shlex.join(['go', 'build', '-o', program, source])} && {shlex.join([*suite, program])}"


def skeleton_files(language: Language, folder: Path) -> dict[Path, str]:
    stubs = "\n".join(_stub_lines(language))
    source = _template(language.source).replace("@commands", stubs)
    return {folder / language.source: source, folder / WORKFLOW: _workflow(language, folder)}


def create_all(contents: dict[Path, str]) -> None:
    """Create every file or none. Raises OSError, and FileExistsError rather than overwrite."""
    with ExitStack() as undo:
        for path, text in contents.items():
            with path.open("x", encoding="utf-8") as file:
                undo.callback(path.unlink)
                file.write(text)
        undo.pop_all()


def _workflow(language: Language, folder: Path) -> str:
    """A job starts at the top of the repository: this directory, or the folder itself if that lies elsewhere."""
    whole = folder.resolve()
    within = whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else Path()
    command = command_line(language, within, "run", "--report-dir", "conformance-report")
    # Such a path is single-quoted, where '' adds nothing but keeps Actions from seeing an expression.
    scalar = json.dumps(command.replace("${{", "$''{{"), ensure_ascii=False)
    return _template(WORKFLOW).replace("@setup\n", indent(language.ci_setup, " " * 6)).replace("@command", scalar)


def _template(name: str) -> str:
    return files(__package__).joinpath("templates", f"{name}.in").read_text(encoding="utf-8")


def _as_argument(path: Path) -> str:
    return os.path.join(os.curdir, path) if str(path).startswith("-") else str(path)


def _stub_lines(language: Language) -> list[str]:
    """The table of the other profiles' commands, made from their schemas so that none is missing."""
    comment, lines = language.comment, []
    for profile, about in PROFILES.items():
        if profile not in _WRITTEN_OUT:
            lines += ["", f"{comment} The profile {profile}: {about}."]
            for name, text in _commands(profile):
                lines += [f"{comment} {line}" for line in wrap(text, _WIDTH)]
                lines += [language.stub.replace("NAME", name)] if name else []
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
