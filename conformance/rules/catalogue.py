"""Every rule, by id. Importing this also fills the hooks of `rule.py`."""

from __future__ import annotations

from importlib import import_module
from pkgutil import walk_packages

from .. import rules
from .rule import Rule


def _collect() -> dict[str, Rule]:
    found: dict[str, Rule] = {}
    for module in walk_packages(rules.__path__, f"{rules.__name__}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, Rule) and found.setdefault(value.id, value) is not value:
                raise ValueError(f"two rules are named {value.id}")
    return dict(sorted(found.items()))


CATALOGUE = _collect()
_MERGED = {rule.formerly: rule.id for rule in CATALOGUE.values() if rule.formerly}


def current_id(name: str) -> str:
    """The id that a rule has today, given the one in a stored file."""
    return _MERGED.get(name, name)
