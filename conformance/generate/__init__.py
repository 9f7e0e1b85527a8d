"""Audit directories with known answers. The Hypothesis strategies are in `strategies`."""

from .faults import FAULTS, Fault
from .generator import GenerateError, Shape
from .run import DEFAULT_ROOT, generate

__all__ = ["DEFAULT_ROOT", "FAULTS", "Fault", "GenerateError", "Shape", "generate"]
