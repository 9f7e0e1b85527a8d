"""The two ways to start a writer, an adapter and a program. Each only turns faults into observations."""

import os
import time

from ..evidence.observation import Clock

# Writers run in a time zone other than UTC, since only there does local time differ from the right one.
# Runtimes with zone data of their own need the name, and a C library with none needs the POSIX form.
_ZONE = "Asia/Tokyo" if os.path.exists("/usr/share/zoneinfo/Asia/Tokyo") else "JST-9"
_OFFSET = 9 * 3600


def zone_variables() -> dict[str, str]:
    """Nothing where the user's own zone will do."""
    return {} if time.localtime().tm_gmtoff else {"TZ": _ZONE}


def clock_since(began: float) -> Clock:
    return Clock(began, time.time(), time.localtime().tm_gmtoff or _OFFSET)
