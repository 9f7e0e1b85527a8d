"""Every scenario of `run`, by id. Each module of this package lists its own in `SCENARIOS`."""

from importlib import import_module
from pkgutil import iter_modules

LIBRARY = {
    scenario.id: scenario
    for module in iter_modules(__path__)
    for scenario in import_module(f"{__name__}.{module.name}").SCENARIOS
}
