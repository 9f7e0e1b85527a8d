"""Reading the files that steer a command: settings, baselines and replay files."""

from __future__ import annotations

import os

from corteza_ref.format.lines import open_regular

MAX_BYTES = 16 << 20


def read_small_file(path: str | os.PathLike[str]) -> bytes:
    """Raises ValueError past the limit, and OSError for anything but a regular file, so that it never blocks."""
    with open_regular(path, follow_symlinks=True) as file:
        if os.fstat(file.fileno()).st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
        return file.read()
