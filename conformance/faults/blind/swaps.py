"""Path tricks: something of the wrong kind stands in for a file or a directory, for a while."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path


class Swap:
    """The original waits beside the audit directory, on the same filesystem, so open descriptors stay good."""

    def __init__(self, root: str, name: str, *, with_directory: bool) -> None:
        self._path = Path(root, name)
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.aside = Path(tempfile.mkdtemp(prefix=".set-aside-", dir=os.path.dirname(root)), "original")
        self._with_directory = with_directory
        try:
            if self._path.exists():
                self._path.rename(self.aside)
        except OSError:
            self.aside.parent.rmdir()
            raise
        if with_directory:
            self._path.mkdir(0o700)
        else:
            self._path.touch(0o600)

    def undo(self) -> None:
        if self._with_directory:
            shutil.rmtree(self._path, ignore_errors=True)
        elif self._path.is_file():
            self._path.unlink()
        if self.aside.is_dir() and self._path.is_dir():  # the writer cleared the obstacle and started afresh
            shutil.copytree(self._path, self.aside, symlinks=True, dirs_exist_ok=True)
            shutil.rmtree(self._path)
        if self.aside.exists() and not self._path.exists():
            self.aside.rename(self._path)
        shutil.rmtree(self.aside.parent)
