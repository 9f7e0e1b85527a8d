import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from ..housekeeping.pins import audit_payload_pin, audit_payload_unpin
from ..reading.payloads import PayloadError, Ref, audit_payload_read, payload_bytes, store_id
from ..reading.references import find_references
from ..terminal import printable
from . import common
from .output import write_json

T = TypeVar("T")


def _hash_prefix(text: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{6,64}", text):
        raise ValueError("give a payload's SHA-256, or at least its first 6 hex digits")
    return text.lower()


def _subcommand(function: Callable[..., None]) -> Any:
    function = common.directory_argument(click.argument("prefix", metavar="HASH", type=_hash_prefix)(function))
    return command.command(cls=common.Command, errors=(PayloadError,))(function)


@click.group("payload")
def command() -> None:
    """Show, pin or unpin a payload.

    HASH may be the first digits of a hash, as `read` shows them. Only DIRECTORY is searched, so it may be a copy.

    \b
    Example:
      corteza-ref payload show audit/ 985b0e7b94f6
    """


@_subcommand
@common.exact_option
@common.secret_options
def show(directory: Path, prefix: str, exact: bool, secrets: list[str]) -> None:
    """Verify a payload and print it, with credentials hidden.

    With --exact, and not on a terminal, the output is the stored bytes.

    \b
    Example:
      corteza-ref payload show audit/ 985b0e7b94f6 --exact > request.json
    """
    common.refuse_secrets_if_exact(exact, secrets)
    if exact and not sys.stdout.isatty():
        sys.stdout.buffer.write(next(_try_each(directory, prefix, payload_bytes))[1])
        return
    _, value = next(
        _try_each(directory, prefix, lambda ref, root: audit_payload_read(ref, not exact, secrets, root=root))
    )
    if isinstance(value, str):
        print(printable(value.removesuffix("\n"), multiline=True))
    else:
        write_json(value)


@_subcommand
def pin(directory: Path, prefix: str) -> None:
    """Exempt a payload from expiry, in every store that holds it intact.

    \b
    Example:
      corteza-ref payload pin audit/ 985b0e7b94f6
    """
    for ref, _ in _try_each(directory, prefix, lambda ref, root: audit_payload_pin(ref, root=root)):
        print(printable(f"pinned {ref['hash']} in {store_id(ref['store'])}"))


@_subcommand
def unpin(directory: Path, prefix: str) -> None:
    """Let a payload expire again, in every store.

    \b
    Example:
      corteza-ref payload unpin audit/ 985b0e7b94f6
    """
    for ref, was_pinned in _try_each(directory, prefix, lambda ref, root: audit_payload_unpin(ref, root=root)):
        print(printable(f"{'unpinned' if was_pinned else 'was not pinned:'} {ref['hash']} in {store_id(ref['store'])}"))


def _try_each(directory: Path, prefix: str, action: Callable[[Ref, Path], T]) -> Iterator[tuple[Ref, T]]:
    """Yield the result for each store where the action works. If there is none, raise the first error."""
    errors: list[PayloadError] = []
    refs = find_references(directory, prefix)
    for ref, root in refs:
        try:
            yield ref, action(ref, root)
        except PayloadError as error:
            errors.append(error)
    if len(errors) == len(refs):
        raise errors[0]
