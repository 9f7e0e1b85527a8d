"""What the runner itself does to the files in a scenario's scratch directory."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from corteza_ref.format.layout import PIN_SUFFIX, is_hash

from ..faults.places import survey
from ..scenarios.model import ROOT_MARK, Age, Damage, Harm, Pin, Plant

_DAY = 86_400
_HARMED: dict[Harm, Callable[[bytes], bytes]] = {
    "overwrite": lambda content: bytes(byte ^ 1 for byte in content),
    "last-byte": lambda content: content[:-1] + bytes(byte ^ 1 for byte in content[-1:]),
    "truncate": lambda content: content[:-1],
    "empty": lambda content: b"",
    "extend": lambda content: content + b"\n",
}


def plant(root: Path, step: Plant) -> None:
    path = root / step.path
    content = step.data if step.text is None else step.text.encode().replace(ROOT_MARK.encode(), bytes(root))
    folder = path if content is None and step.link is None else path.parent
    for directory in (*reversed(folder.parents), folder):
        if directory.is_relative_to(root):
            directory.mkdir(0o700, exist_ok=True)
    if step.link is not None:
        path.symlink_to(root / step.link)
    elif content is not None:
        path.touch(0o600)
        path.write_bytes(content)
    if step.days_old:
        _backdate(path, step.days_old)


def damage(root: Path, step: Damage) -> list[str]:
    """Returns the paths that it changed."""
    content = step.text.encode()
    copies = list(root.rglob(sha256(content).hexdigest()))
    changed = set(copies)
    for path in copies:
        if step.how == "remove-store":
            changed.update(path.parent.iterdir())
            shutil.rmtree(path.parent)
        elif step.how == "remove":
            path.unlink()
        else:
            path.write_bytes(_HARMED[step.how](content))
    return [path.relative_to(root).as_posix() for path in changed]


def pin(root: Path, step: Pin) -> list[str]:
    """Returns the paths that it made."""
    copies = root.rglob(sha256(step.text.encode()).hexdigest())
    pins = [path.relative_to(root).as_posix() + PIN_SUFFIX for path in copies]
    for path in pins:
        plant(root, Plant(path, "2020-01-01T00:00:00.000Z \n"))
    return pins


def age(root: Path, step: Age) -> None:
    """With no text, the files beside the payloads grow old too, and so do the streams."""
    for path in root.rglob("*" if step.text is None else sha256(step.text.encode()).hexdigest()):
        if path.is_file():
            _backdate(path, step.days)


def _backdate(path: Path, days: float) -> None:
    then = time.time() - days * _DAY
    os.utime(path, (then, then))


def payload_ages(root: Path) -> dict[str, float]:
    files = survey(str(root)).items()
    return {path: (time.time() - status.st_mtime) / _DAY for path, status in files if is_hash(Path(path).name)}
