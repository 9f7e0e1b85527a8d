"""Whatever a writer creates is closed to other users."""

from __future__ import annotations

import stat
from pathlib import PurePosixPath

from ...faults.places import place_of
from ..judgement import Judgement
from .life import Life

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def judge_privacy(life: Life, judgement: Judgement) -> None:
    modes = {(path, entry.mode) for state in life.history for path, entry in state.items()}
    modes |= {(call.path, call.mode) for _, call in life.calls if call.mode is not None and not call.existed}
    # The host may keep files of its own here. Of those places, only the folders that hold streams are the writer's.
    roots = {str(PurePosixPath(stream.path).parent) for stream in life.streams}
    loose: dict[str, int] = {}
    for path, mode in sorted(modes):
        judged = place_of(path) != "other" or path in roots
        if judged and life.is_own(path) and not life.was_tampered_with(path) and not stat.S_ISLNK(mode):
            judgement.exercise("privacy.on-creation")
            if mode & _OTHERS:
                loose[path] = stat.S_IMODE(mode)
    for path, mode in loose.items():
        message = f"This was created with mode {mode:04o}, which lets other users in."
        judgement.fail(
            "privacy.on-creation", message, path=path, expected=f"{mode & ~_OTHERS:04o}", found=f"{mode:04o}"
        )
