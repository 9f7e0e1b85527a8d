"""`corteza-conformance rules`."""

from __future__ import annotations

import shutil
import sys
from typing import get_args

import click

from ..gate.selection import Selection, SettingsError
from ..model.results import Command
from ..reports import reference
from ..rules.catalogue import CATALOGUE
from .output import Refusal, emit, wants_colour


@click.command("rules")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--area", "areas", metavar="NAME", multiple=True, help="Only this area, such as gap.")
@click.option("--profile", "profiles", metavar="NAME", multiple=True, help="Only this profile, such as core.")
@click.option("--command", "judge", type=click.Choice(get_args(Command)), help="Only what this command judges.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    show_default=True,
    help="What to print.",
)
def command(
    ids: tuple[str, ...], areas: tuple[str, ...], profiles: tuple[str, ...], judge: Command | None, form: str
) -> None:
    """List the rules, or explain those named.

    An ID may be a pattern with `*`, or the name of an area.

    \b
    Examples:
      corteza-conformance rules --profile core --command run
      corteza-conformance rules gap.after-torn-line
    """
    known_areas = {rule.area for rule in CATALOGUE.values()}
    patterns = tuple(f"{name}.*" if name in known_areas else name for name in ids)
    try:
        rules = Selection(rules=patterns, areas=areas, profiles=profiles).pick_rules(judge)
    except SettingsError as error:
        raise Refusal(str(error)) from None

    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    if form == "json":
        emit(reference.as_data(rules))
    elif form == "markdown":
        emit(reference.as_page(rules))
    elif ids:
        text = "\n".join(reference.as_explanation(rule, max(40, min(columns or 100, 100))) for rule in rules)
        emit(text if wants_colour() else click.unstyle(text))
    else:
        emit(reference.as_list(rules, columns))
