"""The catalogue, for people to look up. `docs/rules.md` is the Markdown form."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import fill

from click import style

from ..rules.rule import HEADLINE_AREAS, PROFILES, Rule, Source
from ..wording import count, shorten
from .escaping import as_json, as_prose

VERSION = 1

SOURCES: dict[Source, str] = {
    "prose": "Corteza's documentation states it",
    "behaviour": "Corteza's own writer does it",
    "reading": "this project's reading, where Corteza's documentation is silent",
}
_LEVELS = {
    "error": "fails the gate",
    "warning": "fails the gate under `--fail-on warning`",
    "note": "never fails the gate",
}


def as_list(rules: Sequence[Rule], width: int | None) -> str:
    """A line each, clipped to `width` if there is one."""
    longest = max(len(rule.id) for rule in rules)
    lines = [f"{rule.id:{longest}}  {rule.level:7}  {rule.statement}" for rule in rules]
    return "".join(f"{shorten(line, width) if width else line}\n" for line in lines)


def as_explanation(rule: Rule, width: int) -> str:
    details = {
        "hint": rule.hint,
        "level": f"{rule.level}: {_LEVELS[rule.level]}{_at_rest(rule)}",
        "requires": ", ".join(rule.requirements.split()) + " of the specification" if rule.requirements else "",
        "profile": f"{rule.profile}: {PROFILES[rule.profile]}",
        "judged by": ", ".join(rule.commands),
        "source": SOURCES[rule.source],
        "formerly": rule.formerly,
    }
    lines = [style(rule.id, bold=True), fill(rule.statement, width, initial_indent="  ", subsequent_indent="  "), ""]
    for label, text in details.items():
        if text:
            lines.append(fill(text, width, initial_indent=f"  {label:11}", subsequent_indent=" " * 13))
    return "\n".join(lines) + "\n"


def as_data(rules: Sequence[Rule]) -> str:
    fields = ("id", "statement", "hint", "source", "commands", "level", "profile", "area", "level_at_rest", "formerly")
    described = [
        {name: getattr(rule, name) for name in fields} | {"requirements": rule.requirements.split()} for rule in rules
    ]
    return as_json({"version": VERSION, "rules": described}) + "\n"


def as_page(rules: Sequence[Rule]) -> str:
    areas: dict[str, list[Rule]] = {area: [] for area in HEADLINE_AREAS}
    for rule in rules:
        areas.setdefault(rule.area, []).append(rule)
    areas = {area: members for area, members in areas.items() if members}
    blocks = [
        "<!-- Generated: corteza-conformance rules --format markdown > docs/rules.md -->",
        "# Rules",
        f"{count(len(rules), 'rule')}, by area. `corteza-conformance rules ID` explains one in a terminal.\n"
        "[By requirement](#by-requirement) ties them to the [specification](specification/README.md).",
        " · ".join(f"[{area}](#{area})" for area in areas),
        _table("Level", "Effect", _LEVELS),
        _table("Profile", "Covers", PROFILES),
        _table("Source", "Meaning", {str(name): meaning for name, meaning in SOURCES.items()}),
    ]
    for area, members in areas.items():
        blocks += [f"## {area}", *map(_section, members)]
    return "\n\n".join([*blocks, "## By requirement", _table("Requirement", "Rules", _by_requirement(rules))]) + "\n"


def _by_requirement(rules: Sequence[Rule]) -> dict[str, str]:
    ids: dict[str, list[str]] = {}
    for rule in rules:
        for requirement in rule.requirements.split():
            ids.setdefault(requirement, []).append(f"`{rule.id}`")
    order = sorted(ids, key=lambda name: (name.partition("-")[0], int(name.partition("-")[2])))
    return {name: ", ".join(ids[name]) for name in order}


def _at_rest(rule: Rule) -> str:
    return f", but a {rule.level_at_rest} in `check`" if rule.level_at_rest else ""


def _table(key: str, value: str, rows: dict[str, str]) -> str:
    return "\n".join([f"| {key} | {value} |", "|---|---|", *(f"| `{name}` | {text} |" for name, text in rows.items())])


def _section(rule: Rule) -> str:
    commands = ", ".join(f"`{command}`" for command in rule.commands)
    facts = f"*{rule.level}*{_at_rest(rule)} · profile `{rule.profile}` · judged by {commands} · source `{rule.source}`"
    facts += "".join(f" · {name}" for name in rule.requirements.split())
    facts += f" · formerly `{rule.formerly}`" if rule.formerly else ""
    return f"### {rule.id}\n\n{facts}\n\n{as_prose(rule.statement)}\n\n**Hint:** {as_prose(rule.hint)}"
