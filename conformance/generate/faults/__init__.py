"""Every fault that the generator can inject.

A fault plays its own turn, and says from the specification what a checker must find. Nothing here runs a checker.
"""

from ..fault_context import FAULTS, Fault
from . import crashes, effects, files, lines, outages, payloads, turns, usage  # noqa: F401  (they fill FAULTS)

__all__ = ["FAULTS", "Fault"]
