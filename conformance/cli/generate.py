"""`corteza-conformance generate`."""

from __future__ import annotations

import click

from corteza_ref.terminal import printable

from ..generate import DEFAULT_ROOT, FAULTS, GenerateError, generate
from .output import Refusal, emit
from .progress import progress


def _list_faults(context: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        emit("".join(f"{name}\n" for name, fault in FAULTS.items() if not fault.hazard))
        context.exit()


@click.command("generate")
@click.argument("out", type=click.Path(readable=False))
@click.option("--seed", type=int, default=0, show_default=True, help="The same arguments give the same bytes.")
@click.option("--turns", type=click.IntRange(1), default=100, show_default=True, help="Child turns count too.")
@click.option(
    "--fault",
    "faults",
    multiple=True,
    metavar="NAME[=RATE]",
    help="Inject a fault once, or in this share of the turns. Repeat it to combine faults.",
)
@click.option("--secrets", is_flag=True, help="Plant fake credentials, and list them in expected.json.")
@click.option("--root", default=DEFAULT_ROOT, show_default=True, help="The audit directory's path as records give it.")
@click.option(
    "--list-faults", is_flag=True, is_eager=True, expose_value=False, callback=_list_faults, help="Name the faults."
)
def command(out: str, seed: int, turns: int, faults: tuple[str, ...], secrets: bool, root: str) -> None:
    """Make an audit directory with known answers.

    The records go to OUT/audit, and what a reader and `check` should make of them to OUT/expected.json.
    OUT must be new or empty.

    \b
    Example:
      corteza-conformance generate sample --seed 1 --turns 200 --fault torn-tail --fault gap=0.05
    """
    with progress("Generating") as bar:
        try:
            summary = generate(
                out, seed=seed, turns=turns, faults=faults, secrets=secrets, root=root, progress=bar.show
            )
        except GenerateError as error:
            raise Refusal(str(error)) from None
    if summary.turns > turns:
        click.echo(f"The faults need {summary.turns} turns, so there are more than {turns}.", err=True)
    emit(f"{printable(out)}: turns {summary.turns}, records {summary.records}, streams {summary.streams}\n")
