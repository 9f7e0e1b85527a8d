"""Every fault that the generator can inject.

A fault plays its own turn, and says from the specification what a checker must find. Nothing here runs a checker.
"""

from . import crashes, effects, files, lines, outages, payloads, turns, usage  # noqa: F401  (they fill FAULTS)
from .registry import FAULTS, Fault

__all__ = ["FAULTS", "Fault"]
