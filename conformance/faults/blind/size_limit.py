"""The soft file-size limit of every process of a subject, moved from outside."""

from __future__ import annotations

import sys
from contextlib import suppress

from .. import family


def set_size_limit(sessions: family.Sessions, size: int | None) -> None:
    """None gives back the limit that the subject inherited from the runner."""
    assert sys.platform == "linux"
    import resource

    done: set[int] = set()
    while waiting := family.members(sessions) - done:  # again, for children that were forked meanwhile
        for pid in waiting:
            with suppress(ProcessLookupError):
                _, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
                soft = resource.getrlimit(resource.RLIMIT_FSIZE)[0] if size is None else size
                if hard != resource.RLIM_INFINITY and not 0 <= soft <= hard:
                    soft = hard
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (soft, hard))
        done |= waiting
