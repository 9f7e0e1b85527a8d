"""Which rules and scenarios the user asked for, and which rules they insist on."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from ..model.results import Command
from ..rules.catalogue import CATALOGUE
from ..rules.rule import Rule


class SettingsError(Exception):
    """A flag, a settings file, a baseline or a replay file cannot be used. The message names the cause."""


class Selection(Struct, frozen=True, kw_only=True):
    """Shell-style patterns. `rules` and `areas` add up, and `profiles` narrows what they give."""

    rules: tuple[str, ...] = ()
    areas: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()

    def includes(self, rule: Rule) -> bool:
        named = not (self.rules or self.areas) or any(
            _any_match(name, self.rules) or _any_match(name.partition(".")[0], self.areas) for name in rule.names
        )
        return named and (not self.profiles or _any_match(rule.profile, self.profiles))

    def pick_rules(self, command: Command | None = None) -> list[Rule]:
        """The selected rules of a command, or of the whole catalogue. Every pattern must match something."""
        rules = rules_of(command)
        among = f" that `{command}` judges" if command else ""
        _insist(self.rules, {name for rule in rules for name in rule.names}, f"rule{among}")
        _insist(self.areas, {rule.area for rule in rules}, f"area{among}")
        _insist(self.profiles, {rule.profile for rule in rules}, f"profile{among}")
        picked = [rule for rule in rules if self.includes(rule)]
        if self.profiles and not picked:
            raise SettingsError(f"no selected rule belongs to the profile {' or '.join(self.profiles)}")
        return picked

    def pick_scenarios(self, names: Collection[str]) -> list[str]:
        """The selected ones among scenario ids, or kinds of fault, in their order. Every pattern must match one."""
        _insist(self.scenarios, names, "scenario")
        return [name for name in names if not self.scenarios or _any_match(name, self.scenarios)]


def rules_of(command: Command | None) -> list[Rule]:
    return [rule for rule in CATALOGUE.values() if command is None or command in rule.commands]


def required_by(names: Iterable[str], command: Command | None = None) -> set[str]:
    """The ids that `--require` stands for: the rules it names, and the error rules of the areas and profiles."""
    rules = rules_of(command)
    required: set[str] = set()
    for name in names:
        meant = {
            rule.id
            for rule in rules
            if any(fnmatchcase(each, name) for each in rule.names)
            or (rule.level_in(command) == "error" and name in (rule.area, rule.profile))
        }
        if not meant:
            known = {word for rule in rules for word in (rule.id, rule.area, rule.profile)} - {name}
            among = f" that `{command}` can fail on" if command else ""
            raise SettingsError(f"cannot require {name!r}: it is no rule, area or profile{among}{suggest(name, known)}")
        required |= meant
    return required


def suggest(word: str, known: Collection[str]) -> str:
    """The end of a sentence about a word that is not known."""
    from difflib import get_close_matches

    close = get_close_matches(word, sorted(known), n=1)
    return f". Did you mean {close[0]!r}?" if close else "."


def _any_match(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def _insist(patterns: Iterable[str], known: Collection[str], noun: str) -> None:
    for pattern in patterns:
        if not any(_any_match(name, [pattern]) for name in known):
            raise SettingsError(f"{pattern!r} matches no {noun}{suggest(pattern, known)}")
