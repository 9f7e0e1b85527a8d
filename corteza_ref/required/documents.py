"""Small versioned JSON files that are written whole or not at all."""

import json
from pathlib import Path

from .. import private_files
from ..audit.encoding import JsonObject, to_utf8

VERSION = 1


def encode_document(fields: JsonObject) -> bytes:
    """Raises for a value that JSON cannot hold: state that would read back changed must not be saved."""
    return to_utf8(json.dumps({"version": VERSION, **fields}, ensure_ascii=False, allow_nan=False) + "\n")


def replace_document(path: Path, fields: JsonObject) -> None:
    data = encode_document(fields)
    private_files.ensure_directory(path.parent)
    private_files.replace_file(path, data)


def commit_document(path: Path, fields: JsonObject) -> None:
    """Write a file that is final. Raises FileExistsError if anyone else got there first."""
    data = encode_document(fields)
    private_files.ensure_directory(path.parent)
    private_files.commit_file(path, data)


def read_document(path: Path) -> JsonObject:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise ValueError(f"{path} does not hold a JSON object")
    if document.get("version") != VERSION:
        raise ValueError(f"{path} has version {document.get('version')!r}, and this library reads version {VERSION}")
    return document
