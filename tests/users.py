"""Running part of a test without root's rights."""

import os
from contextlib import contextmanager

NOBODY = 65534


@contextmanager
def as_ordinary_user():
    """Import what the block needs first: the interpreter's own files may be out of this user's reach."""
    if os.geteuid():
        yield
        return
    group = os.getegid()
    os.setegid(NOBODY)
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)
