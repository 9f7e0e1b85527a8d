"""Patterns over bytes, compiled on first use so that a command with nothing to hide pays nothing."""

import re
from functools import cache
from typing import Any

import re2


def re2_options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 << 20
    options.log_errors = False
    return options


@cache
def searcher(pattern: str) -> Any:
    """For searching text of any length."""
    return re2.compile(pattern.encode(), re2_options())


@cache
def matcher(pattern: str) -> re.Pattern[bytes]:
    """For matching at a known place. It is quicker to call than RE2, but backtracks: keep it bounded or possessive."""
    return re.compile(pattern.encode())
