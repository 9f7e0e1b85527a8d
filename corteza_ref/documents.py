"""Small versioned JSON files that are written whole or not at all."""

import json
from pathlib import Path
from typing import Any

from . import private_files

VERSION = 1


def encode_document(fields: dict[str, Any]) -> bytes:
    """Raises for a value that JSON cannot hold: state that would read back changed must not be saved."""
    text = json.dumps({"version": VERSION, **fields}, ensure_ascii=False, allow_nan=False) + "\n"
    return text.encode("utf-8", "backslashreplace")  # which for a lone surrogate is also its JSON escape


def replace_document(path: Path, fields: dict[str, Any]) -> None:
    data = encode_document(fields)
    private_files.ensure_directory(path.parent)
    private_files.replace_file(path, data)


def commit_document(path: Path, fields: dict[str, Any]) -> None:
    """Write a file that is final. Raises FileExistsError if anyone else got there first."""
    data = encode_document(fields)
    private_files.ensure_directory(path.parent)
    private_files.commit_file(path, data)


def read_document(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise ValueError(f"{path} does not hold a JSON object")
    if document.get("version") != VERSION:
        raise ValueError(f"{path} has version {document.get('version')!r}, and this library reads version {VERSION}")
    return document
