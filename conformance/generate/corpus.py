"""The corpus under fixtures/. To write it again: `python -m corteza_conformance.generate.corpus fixtures`.

Related faults share a case, because each folder and each payload takes a whole block of the disk.
"""

from __future__ import annotations

import shutil
from pathlib import Path

import click

from corteza_ref.audit.encoding import to_json

from .answers import FILE_NAME, VERSION, finding
from .generator import Shape
from .line_buffer import reading
from .reader_cases import READER_CASES
from .run import generate

DIRECTORIES = "directories"
READER = "reader"
PLACEHOLDER = ".gitkeep"

CLEAN_SEED = 178  # chosen for the many event types in its few turns
CLEAN_TURNS = 4

CASES = {
    "torn-tail": "torn-tail",
    "tails": "cut-character missing-final-newline nul-tail",
    "killed-turn": "killed-turn",
    "reservations": "crash-reservation crash-empty-stream stuck-reservation",
    "leftovers": "crash-staging-file crash-lock",
    "unresolved": "unresolved-call unresolved-delivery unresolved-dispatch killed-evaluator",
    "gaps": "gap torn-line lost-turn-start lost-turn-end lost-request-start lost-request-end",
    "wrong-gaps": "undercounted-gap torn-line-without-gap counted-lost-request",
    "omissions": "omitted-per-result omitted-per-turn omitted-quota omitted-capture-failure",
    "wrong-omissions": "unrecorded-omission omission-disagrees needless-omission ignored-limit",
    "expiry": "expired-payload unresolved-expiry expiry-without-intent expired-pin",
    "payloads": "damaged-payload truncated-payload missing-payload directory-as-payload wrong-payload-size "
    "foreign-store",
    "damaged-lines": "blank-line nul-run nul-padding glued-lines glued-fragment invalid-utf8 not-a-number "
    "missing-type rewritten-line repeated-record",
    "odd-but-valid": "crlf byte-order-mark lone-surrogate line-separators markup-in-text redaction-bait",
    "schemas": "schema-missing-field schema-wrong-type schema-bad-enum schema-bad-timestamp huge-integer "
    "unknown-type newer-version",
    "files": "renamed-stream copied-stream foreign-file older-transcript unmarked-transcript unmarked-outcome",
    "turns": "missing-turn-start turn-started-twice turn-ended-twice work-after-end changed-role dropped-job-id "
    "mixed-stream-ids request-ended-twice unlisted-attempt",
    "usage": "double-counted-usage double-counted-request cumulative-usage cache-added-to-input zero-replaced "
    "invented-zeros invented-cost wrong-cost wrong-basis wrong-coverage wrong-coverage-label zero-total "
    "wrong-derived-usage",
    "tools": "missing-tool-call call-finished-twice late-outcome wrong-tool-name wrong-truncated-flag ran-after-denial",
    "links": "delivery-without-start changed-delivery false-confirmation exit-without-dispatch own-parent "
    "broken-link capture-without-start wrong-capture",
    "archived": "archived-elsewhere",
}


def write_corpus(folder: Path) -> None:
    """Write `directories/` and `reader/`, which must hold no cases yet."""
    generate(folder / DIRECTORIES / "clean", seed=CLEAN_SEED, turns=CLEAN_TURNS)
    for seed, (name, faults) in enumerate(CASES.items(), 1):
        shape = Shape(minimal=True, turns_per_stream=20)
        generate(folder / DIRECTORIES / name, seed=seed, turns=1, faults=faults.split(), shape=shape)
    for case in (folder / DIRECTORIES).iterdir():
        _permit_loose_modes(case / FILE_NAME)
    for name in READER_CASES:
        _write_reader_case(folder / READER / name)
    for section in (DIRECTORIES, READER):
        _prepare_for_git(folder / section)


def _permit_loose_modes(answers: Path) -> None:
    """Neither git nor a wheel keeps private modes."""
    opening, entry = b'"permitted_findings": [', to_json(finding("privacy.loose-mode", None, None))
    before, after = answers.read_bytes().split(opening)
    answers.write_bytes(before + opening + entry + (b"" if after.startswith(b"]") else b",") + after)


def _write_reader_case(case: Path) -> None:
    about, lines = READER_CASES[case.name]
    data = b"".join(line.data for line in lines)
    malformed = [number for number, line in enumerate(lines, 1) if not line.is_record]
    stream = reading("stream.jsonl", len(lines), malformed, terminated=data.endswith(b"\n"))
    case.mkdir(parents=True)
    (case / stream["path"]).write_bytes(data)
    (case / FILE_NAME).write_bytes(to_json({"version": VERSION, "about": about, "streams": [stream]}) + b"\n")


def _prepare_for_git(section: Path) -> None:
    for path in list(section.rglob("*")):
        if path.is_dir() and not any(path.iterdir()):
            (path / PLACEHOLDER).touch()
    for path in (section, *section.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Replace the cases in FOLDER/directories and FOLDER/reader.

    \b
    Example:
      python -m corteza_conformance.generate.corpus fixtures
    """
    known = {DIRECTORIES: {"clean", *CASES}, READER: set(READER_CASES)}
    cases = [case for section in known for case in (folder / section).glob("*")]
    for case in cases:
        if case.name not in known[case.parent.name] or not (case / FILE_NAME).is_file():
            raise click.ClickException(f"{case} is no case of the corpus: move or remove it first")
    for case in cases:
        shutil.rmtree(case)
    write_corpus(folder)


if __name__ == "__main__":
    main()
