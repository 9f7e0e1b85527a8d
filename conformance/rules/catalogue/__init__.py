"""Every rule, by id. Each module of this package lists its own in `RULES`."""

from importlib import import_module
from pkgutil import iter_modules

from ..rule import Rule


def _collect() -> dict[str, Rule]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    rules: dict[str, Rule] = {}
    for rule in sorted((rule for module in modules for rule in module.RULES), key=lambda rule: rule.id):
        if rules.setdefault(rule.id, rule) is not rule:
            raise ValueError(f"two rules are named {rule.id}")
    return rules


CATALOGUE = _collect()
