"""Every patched writer, by name."""

from __future__ import annotations

import sys
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import TypeVar

from . import broken, unusual
from .patching import ConformingVariant, Mutant, Variant

_V = TypeVar("_V", bound=Variant)


def _collect(package: ModuleType, kind: type[_V]) -> dict[str, _V]:
    found: dict[str, _V] = {}
    for module in iter_modules(package.__path__):
        for value in vars(import_module(f"{package.__name__}.{module.name}")).values():
            if isinstance(value, kind) and found.setdefault(value.name, value) is not value:
                raise ValueError(f"two writers are named {value.name}")
    return found


MUTANTS = _collect(broken, Mutant)
CONFORMING = _collect(unusual, ConformingVariant)
VARIANTS: dict[str, Variant] = {**MUTANTS, **CONFORMING}


def adapter_command(*names: str) -> tuple[str, ...]:
    """Starts the reference's adapter with these patches."""
    return sys.executable, "-P", "-m", str(__package__), *names


def host_command(*names: str) -> tuple[str, ...]:
    """Runs the workload with these patches."""
    return adapter_command("--host", *names)
