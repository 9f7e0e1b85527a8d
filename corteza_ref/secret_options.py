"""`--secret` and `--secrets-file`, as both commands take them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_MAX_FILE_BYTES = 1 << 20


def read_secrets_file(path: Path) -> list[str]:
    """One secret to a line. It may be a pipe. Raises ValueError with the reason, which never quotes the file."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise ValueError("it is larger than 1 MiB")
        text = content.decode("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ValueError(f"cannot read it as UTF-8 text: {error}") from None
    if "\x00" in text:
        raise ValueError("it holds NUL bytes, as UTF-16 does: save it as UTF-8")
    return [line.strip() for line in text.replace("\r", "\n").split("\n")]


def given_secrets(ctx: click.Context) -> list[str]:
    """What the command line has named so far."""
    secrets: list[str] = ctx.meta.setdefault("secrets", [])
    return secrets


def secret_options(function: F) -> F:
    """Adds --secret and --secrets-file, which arrive together as `secrets`."""
    # Both are eager, so that a complaint about another option hides them too.
    function = click.option(
        "--secrets-file",
        type=click.Path(dir_okay=False, path_type=Path),
        multiple=True,
        is_eager=True,
        expose_value=False,
        callback=_add_files,
        help="Hide each line of this file. Unlike --secret, it stays out of process listings.",
    )(function)
    return click.option(
        "--secret",
        "secrets",
        multiple=True,
        metavar="TEXT",
        is_eager=True,
        callback=_add_texts,
        help="Hide this too. Repeatable.",
    )(function)


def _add_files(ctx: click.Context, param: click.Parameter, paths: tuple[Path, ...]) -> None:
    for path in paths:
        try:
            given_secrets(ctx).extend(read_secrets_file(path))
        except ValueError as error:
            raise click.BadParameter(str(error)) from None


def _add_texts(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    """Returns the shared list, so that the files' lines are in it whichever option comes first."""
    given_secrets(ctx).extend(texts)
    return given_secrets(ctx)
