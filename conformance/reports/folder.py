"""The report directory: every format, and the evidence. All of it is private, and no symlink in it is followed."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from msgspec import structs

from corteza_ref.private_files import create_file, ensure_directory, make_directory, replace_file
from corteza_ref.terminal import printable

from ..model.report import Report
from . import render, text

EVIDENCE = "evidence"
_TEXT_ROWS = 5000

# Keeps conversations out of commits, and marks the folder as ours to replace.
_MARKER = ".gitignore"
_MARKER_TEXT = b"# Evidence kept by corteza-conformance. The next report replaces this folder.\n*\n"

_INDEX = "index.html"

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
"""


def prepare_folder(folder: Path) -> None:
    """Raise OSError now, rather than after a long run, if the report could not be written."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise NotADirectoryError("it is not a directory")
    ensure_directory(folder)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError("it is not writable")
    if os.path.lexists(folder / EVIDENCE) and not _is_ours(folder / EVIDENCE):
        raise FileExistsError(f"it holds an `{EVIDENCE}` that no report made; move that, or name another directory")


def write_folder(folder: Path, report: Report, evidence: Sequence[Mapping[str, bytes]]) -> Report:
    """Write everything, given each case's files. Returns the report with the places of its evidence."""
    prepare_folder(folder)
    if (folder / EVIDENCE).exists():
        shutil.rmtree(folder / EVIDENCE)
    cases = [
        structs.replace(case, evidence=_keep(folder, case.name, files)) if files else case
        for case, files in zip(report.cases, evidence, strict=True)
    ]
    kept = {case.name: case.evidence for case in cases if case.evidence}
    findings = [
        structs.replace(each, evidence=str(PurePosixPath(kept[each.case], each.evidence or "")))
        if each.case in kept
        else each
        for each in report.findings
    ]
    report = structs.replace(report, cases=cases, findings=findings)
    documents = {
        "report.txt": text.render(report, height=_TEXT_ROWS),
        "report.json": render(report, "json"),
        "report.html": render(report, "html"),
        "report.sarif": render(report, "sarif"),
        "junit.xml": render(report, "junit"),
        "summary.md": render(report, "markdown"),
        "badge.svg": render(report, "badge"),
    }
    for name, document in documents.items():
        replace_file(folder / name, document.encode())
    return report


def _is_ours(root: Path) -> bool:
    marker = root / _MARKER
    return not root.is_symlink() and marker.is_file() and marker.read_bytes() == _MARKER_TEXT


def _keep(folder: Path, case_name: str, files: Mapping[str, bytes]) -> str:
    root = folder / EVIDENCE
    if not root.exists():
        make_directory(root)
        _write(root / _MARKER, _MARKER_TEXT)
    stem = re.sub(r"[^\w.-]+", "-", case_name, flags=re.ASCII).strip(".-")[:100] or "case"
    name, serial = stem, 1
    while (root / name).exists():
        serial += 1
        name = f"{stem}-{serial}"
    for relative, content in files.items():
        # The writer under test chose these names.
        parts = ["%2E%2E" if part == ".." else part for part in PurePosixPath(relative.lstrip("/")).parts]
        path = root.joinpath(name, *parts or ["%2E"])
        if relative.endswith("/"):
            ensure_directory(path)
        else:
            ensure_directory(path.parent)
            _write(path, content)
    _write_indexes(root / name, (name,))
    return f"{EVIDENCE}/{name}"


def _write_indexes(folder: Path, title: tuple[str, ...]) -> None:
    """A case's folder holds one run, or a folder for each."""

    runs = [each for each in folder.iterdir() if len(title) == 1 and each.name.startswith("call-")]
    names = [f"{run.name}/{_INDEX}" for run in runs]
    for run in runs:
        _write_indexes(run, (*title, run.name))
    for parent, folders, files in os.walk(folder):
        folders[:] = [each for each in folders if Path(parent, each) not in runs]
        within = Path(parent).relative_to(folder)
        names += [(within / each).as_posix() for each in files]
        if within.parts and not (files or folders):
            names.append(f"{within.as_posix()}/")
    if _INDEX not in names:
        _write(folder / _INDEX, _render_index(f"Evidence: {', '.join(title)}", names).encode())


def _write(path: Path, content: bytes) -> None:
    with open(create_file(path), "wb") as file:
        file.write(content)


def _render_index(title: str, names: Iterable[str]) -> str:
    """Many servers, and most viewers of CI artifacts, list no folders. A name that ends in / is an empty one."""
    from html import escape

    def item(name: str) -> str:
        shown = escape(printable(name))
        entry = f"{shown} (empty)" if name.endswith("/") else f'<a href="./{quote(os.fsencode(name))}">{shown}</a>'
        return f"<li>{entry}</li>\n"

    heading = escape(printable(title))
    return f"{_HEAD}<title>{heading}</title>\n<h1>{heading}</h1>\n<ul>\n{''.join(map(item, sorted(names)))}</ul>\n"
