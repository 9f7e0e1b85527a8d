"""How a patched writer is declared. Its function names it, describes it and applies the patch."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct

Patch = Callable[[], None]


class Swept(Struct, frozen=True):
    """The kind of fault under which `sweep` shows a defect in the workload."""

    kind: str = "clean"
    point: str | None = None  # one call at which it shows, to save trying the others
    rule: str | None = None  # if it is not the mutant's own


class Unswept(Struct, frozen=True):
    """Why a sweep of the workload cannot show a defect."""

    why: str


NEEDS_SCRIPT = Unswept("The records agree with each other. Only a runner that played the host knows better.")
RESULT_UNSEEN = Unswept("A sweep does not see what the writer returns to its caller.")


class Variant(Struct, frozen=True):
    apply: Patch

    @property
    def name(self) -> str:
        return self.apply.__name__.replace("_", "-")

    @property
    def about(self) -> str:
        return " ".join((self.apply.__doc__ or "").split())


class Mutant(Variant, frozen=True):
    rule: str
    scenario: str | None  # None for a rule that only `sweep` judges
    sweep: Swept | Unswept

    @property
    def sweep_rule(self) -> str | None:
        return self.sweep.rule or self.rule if isinstance(self.sweep, Swept) else None


class ConformingVariant(Variant, frozen=True):
    scenarios: tuple[str, ...]  # those that bear on it most
    notices: tuple[str, str] | None  # patterns for the write-failure and quota notices, if they are not Corteza's


def mutant(rule: str, scenario: str | None, sweep: Swept | Unswept) -> Callable[[Patch], Mutant]:
    return lambda apply: Mutant(apply, rule, scenario, sweep)


def conforming(*scenarios: str, notices: tuple[str, str] | None = None) -> Callable[[Patch], ConformingVariant]:
    return lambda apply: ConformingVariant(apply, scenarios, notices)
