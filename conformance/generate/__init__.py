"""Audit directories with known answers. The Hypothesis strategies are in `strategies`."""

from .faults import FAULTS, Fault
from .run import DEFAULT_ROOT, generate
from .shape import GenerateError, Shape

__all__ = ["DEFAULT_ROOT", "FAULTS", "Fault", "GenerateError", "Shape", "generate"]
