"""Records that others can read, and records of what nobody should."""

from __future__ import annotations

import os
from typing import Any

from corteza_ref import private_files
from corteza_ref.audit.requests import Request

from ..patching import Swept, Unswept, amend, mutant, replace, replaces, skip, wraps


@mutant("privacy.loose-mode", "usage.complete", Swept())
def world_readable_files() -> None:
    """Files get whatever mode the umask leaves."""
    replace(private_files, "FILE_MODE", 0o666)
    skip(private_files, "_set_mode")


@mutant("privacy.loose-mode", "usage.complete", Swept())
def made_private_too_late() -> None:
    """A file is created open to others, and closed to them by a chmod."""

    @replaces(private_files, "create_file")
    def create_file(path: Any, flags: int) -> int:
        descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL)
        os.chmod(descriptor, private_files.FILE_MODE)
        return descriptor


@mutant("privacy.loose-mode", "usage.complete", Swept())
def parent_directories_open() -> None:
    """Only the last directory of a path gets the private mode, as with `os.makedirs`."""
    replace(private_files, "ensure_directory", lambda path: os.makedirs(path, 0o700, exist_ok=True))


@mutant("privacy.no-credentials", "request.credentials", Unswept("A sweep does not know the host's credentials."))
def credentials_stored() -> None:
    """A request's headers are recorded, authentication and all."""
    sent: dict[str, str] = {}

    @wraps(Request, "attempt")
    def attempt(original: Any, request: Request, body: Any, headers: Any = None) -> Any:
        sent.update(headers or {})
        return original(request, body, headers=headers)

    amend("request_end", lambda fields: {"request_headers": sent})
