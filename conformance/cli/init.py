"""`corteza-conformance init`."""

from __future__ import annotations

from pathlib import Path

import click

from corteza_ref.terminal import printable

from ..onboarding.skeleton import LANGUAGES, command_line, create_all, skeleton_files
from .output import Refusal, emit


@click.command("init")
@click.option(
    "--language",
    "language_name",
    type=click.Choice(list(LANGUAGES), case_sensitive=False),
    required=True,
    help="The language of your writer.",
)
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
def command(language_name: str, folder: Path) -> None:
    """Write an adapter skeleton and a CI workflow.

    They go in DIR, or in this directory. If either file exists, nothing is written. The skeleton speaks the whole
    protocol, and marks where to call your writer.

    \b
    Example:
      corteza-conformance init --language node conformance
    """
    language = LANGUAGES[language_name]
    try:
        contents = skeleton_files(language, folder)
        folder.mkdir(parents=True, exist_ok=True)
        create_all(contents)
    except FileExistsError as error:
        raise Refusal(f"{error.filename} exists, so nothing was written. Move it, or name another DIR.") from None
    except OSError as error:
        raise Refusal(f"cannot write to {folder}: {error.strerror}") from None
    adapter, workflow = contents
    lines = [
        f"Wrote {adapter}. Call your writer from the functions at its top.",
        f"Wrote {workflow}. Move it to .github/workflows/ when you want the gate in CI.",
        "",
        "Next, and after each function that you connect:",
        f"  {command_line(language, folder, 'smoke')}",
    ]
    emit("".join(f"{printable(line)}\n" for line in lines))
