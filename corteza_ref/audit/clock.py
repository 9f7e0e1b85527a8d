"""Timestamps and ids."""

import itertools
import os
import time
from functools import lru_cache

_counter = itertools.count(1)


@lru_cache(maxsize=1)
def _format_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


@lru_cache(maxsize=1)
def format_timestamp(epoch_ms: int) -> str:
    second, millisecond = divmod(epoch_ms, 1000)
    return f"{_format_second(second)}.{millisecond:03d}Z"


def unique_id() -> str:
    """An id that sorts by time. The random part separates containers, whose processes share pids."""
    second = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
    return f"{second}-{os.getpid():x}-{next(_counter)}-{os.urandom(3).hex()}"
