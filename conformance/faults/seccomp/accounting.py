"""Finds changes on disk that a trace does not account for."""

from __future__ import annotations

import os
from collections import Counter

from ..model import FileCall

Survey = dict[str, os.stat_result]


def unaccounted(before: Survey, after: Survey, trace: list[FileCall]) -> set[str]:
    """Files that came, went or changed with no traced call, or that hold more than was seen to be written."""
    most_bytes = Counter({path: status.st_size for path, status in before.items()})
    touched: set[str] = set()
    unbounded: set[str] = set()  # a size that the calls do not reveal; a directory stands for all below it
    for call in trace:
        if call.injected == "error":
            continue
        touched.add(call.path)
        most_bytes[call.path] += len(call.data)
        if call.operation in ("rename", "link", "truncate") or call.injected == "occupy":
            unbounded.update(filter(None, (call.path, call.source)))

    def accounted_for(path: str) -> bool:
        if any(path[:end] in unbounded for end, letter in enumerate(f"{path}/") if letter == "/"):
            return True
        if path in touched:
            return path not in after or after[path].st_size <= most_bytes[path]
        return path in before and path in after and _version(before[path]) == _version(after[path])

    return {path for path in before.keys() | after.keys() if not accounted_for(path)}


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns
