"""How a patched writer is declared, and ways to change the reference from outside.

A writer's function names it, describes it and applies the patch. A name that the reference no longer has is an error,
never a silent no-op.
"""

from __future__ import annotations

import errno
import time
from collections.abc import Callable
from contextlib import suppress
from inspect import getattr_static
from itertools import count
from typing import Any

from msgspec import Struct

from corteza_ref.audit import requests
from corteza_ref.audit.encoding import JsonObject
from corteza_ref.audit.files import Files
from corteza_ref.audit.stream import Stream

Patch = Callable[[], None]


class Swept(Struct, frozen=True):
    """The kind of fault under which `sweep` shows a defect in the workload."""

    kind: str = "clean"
    point: str | None = None  # one call at which it shows, to save trying the others
    rule: str | None = None  # if it is not the mutant's own


class Unswept(Struct, frozen=True):
    """Why a sweep of the workload cannot show a defect."""

    why: str


A_WRITE = "stream:write:request_start:1"  # with records before it and after it
NEEDS_SCRIPT = Unswept("The records agree with each other. Only a runner that played the host knows better.")
RESULT_UNSEEN = Unswept("A sweep does not see what the writer returns to its caller.")


class Variant(Struct, frozen=True):
    apply: Patch

    @property
    def name(self) -> str:
        return self.apply.__name__.replace("_", "-")

    @property
    def about(self) -> str:
        return " ".join((self.apply.__doc__ or "").split())


class Mutant(Variant, frozen=True):
    rule: str
    scenario: str | None  # None for a rule that only `sweep` judges
    sweep: Swept | Unswept

    @property
    def sweep_rule(self) -> str | None:
        return self.sweep.rule or self.rule if isinstance(self.sweep, Swept) else None


class ConformingVariant(Variant, frozen=True):
    scenarios: tuple[str, ...]  # those that bear on it most
    notices: tuple[str, str] | None  # patterns for the write-failure and quota notices, if they are not Corteza's


def mutant(rule: str, scenario: str | None, sweep: Swept | Unswept) -> Callable[[Patch], Mutant]:
    return lambda apply: Mutant(apply, rule, scenario, sweep)


def conforming(*scenarios: str, notices: tuple[str, str] | None = None) -> Callable[[Patch], ConformingVariant]:
    return lambda apply: ConformingVariant(apply, scenarios, notices)


def replace(owner: object, name: str, value: object) -> None:
    """Give a class or a module another value for an attribute that it has."""
    is_static = isinstance(getattr_static(owner, name), staticmethod)
    setattr(owner, name, staticmethod(value) if is_static and callable(value) else value)


def replaces(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """`replace`, as a decorator."""
    return lambda function: replace(owner, name, function)


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace a function with one that is given the original as its first argument."""
    original = getattr(owner, name)
    replace(owner, name, lambda *arguments, **options: wrapper(original, *arguments, **options))


def wraps(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """`wrap`, as a decorator."""
    return lambda wrapper: wrap(owner, name, wrapper)


def before(owner: object, name: str, action: Callable[..., object]) -> None:
    """Have `action` called first, with the function's positional arguments."""

    @wraps(owner, name)
    def preceded(original: Any, *arguments: Any, **options: Any) -> Any:
        action(*arguments)
        return original(*arguments, **options)


def after(owner: object, name: str, action: Callable[..., object]) -> None:
    """Have `action` called once the function has returned, with its positional arguments."""

    @wraps(owner, name)
    def followed(original: Any, *arguments: Any, **options: Any) -> Any:
        result = original(*arguments, **options)
        action(*arguments)
        return result


def skip(owner: object, name: str) -> None:
    """Make a function do nothing."""
    replace(owner, name, lambda *arguments, **options: None)


def swallow(owner: object, name: str) -> None:
    """Make a function return None where it would raise an OSError."""

    @wraps(owner, name)
    def quietly(original: Any, *arguments: Any) -> None:
        with suppress(OSError):
            original(*arguments)


def amend(event_type: str, change: Callable[[JsonObject], JsonObject]) -> None:
    """Overwrite fields in each record of a type. `change` gets the record's fields and returns the new values."""

    @wraps(Stream, "append")
    def append(original: Any, stream: Stream, kind: str, fields: JsonObject) -> Any:
        return original(stream, kind, fields | change(fields) if kind == event_type else fields)


def alter_usage(change: Callable[[JsonObject], JsonObject]) -> None:
    """Pass the provider's usage through `change` before it is normalised."""
    wrap(requests, "normalise_usage", lambda original, raw: original(change(raw)))


def retry_failed_calls(retries: int | None, pause: float = 0) -> None:
    """Make each call again while the disk is full or failing, up to so many times."""

    def persist(original: Any, *arguments: Any) -> Any:
        retried = count()
        while True:
            try:
                return original(*arguments)
            except OSError as error:
                if next(retried) == retries or error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
                    raise
            time.sleep(pause)

    for name in ("write", "create", "reopen", "rename", "make_directory", "ensure_directory"):
        wrap(Files, name, persist)
