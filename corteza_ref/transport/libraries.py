"""httpx and httpx2 have one interface, but each accepts only its own classes. Neither is imported here."""

import sys
from types import ModuleType

LIBRARIES = ("httpx2", "httpx")


def library_of(value: object) -> ModuleType | None:
    """The library that this client, transport or request belongs to, if any."""
    packages = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((sys.modules[package] for package in packages if package in LIBRARIES), None)


def class_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__name__}"
