"""Generating a directory: the arguments, the order of its episodes, and expected.json."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path

from corteza_ref.private_files import ensure_directory, make_directory

from ..model.results import Summary
from .answers import FILE_NAME, Answers
from .disk import RealFailure
from .fault_context import FaultContext
from .faults import FAULTS, Fault
from .generator import AUDIT, GenerateError, Generator, Shape
from .host_turn import error
from .rng import Rng, faker_version
from .workload import Episode

DEFAULT_ROOT = "/var/lib/corteza/audit"
SECRET_RATE = 0.1


# Each kind's prefix, and the text that gives it away. The fakes are put together at run time, and open nothing.
_SECRETS = {
    "api-key": ("sk" + "-", "Incorrect API key provided: {}"),
    "github-token": ("ghp" + "_", "remote: Invalid credentials {}"),
    "bearer-token": ("", "The header Authorization: Bearer {} was refused"),
    "url-key": ("", "Could not fetch https://api.example.org/v1/models?key={}"),
    "url-password": ("", "Could not connect to postgres://agent:{}@db.example.org/main"),
    "assignment": ("", "The environment holds DATABASE_PASSWORD={}"),
}

_Rates = dict[str, float | None]


def generate(
    out: str | os.PathLike[str],
    *,
    seed: int = 0,
    turns: int = 100,
    faults: Iterable[str] | Mapping[str, float | None] = (),
    secrets: bool = False,
    root: str = DEFAULT_ROOT,
    shape: Shape | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Summary:
    """Write `out/audit` and `out/expected.json`, and give the summary that `check` should report.

    There are exactly `turns` turns, unless the faults need more. A fault with no rate occurs once. `root` is the
    audit directory's path as records give it. `progress` is told the turns done and their total.
    Raises GenerateError, and then leaves nothing in `out`.
    """
    rates, shape = _parse_faults(faults), shape or Shape()
    if type(turns) is not int or turns < 1:
        raise GenerateError(f"turns must be a whole number of at least 1, not {turns!r}")
    if not root.startswith("/") or not root.isprintable():
        raise GenerateError(f"the recorded root must be an absolute path of printable characters, not {root!r}")
    counts = {FAULTS[name]: _occurrences(rate, turns) for name, rate in rates.items()}
    if secrets:
        counts[Fault("secret", "honest", "", _plant_secret)] = _occurrences(SECRET_RATE, turns)
    arguments = {"seed": seed, "turns": turns, "faults": rates, "secrets": secrets, "root": root}
    with _filling(out) as folder, closing(Answers(folder)) as answers:
        with closing(Generator(folder, root.rstrip("/"), seed, shape, answers)) as generator:
            _play(generator, Plan(generator.rng, turns, counts), progress)
        answers.write({**arguments, "shape": asdict(shape), "faker": faker_version()})
    return answers.summary


def _play(generator: Generator, plan: Plan, progress: Callable[[int, int], None] | None) -> None:
    for fault in plan:
        if fault is None:
            before = generator.turns_begun
            Episode(generator, plan.ordinary_turns).play()
            plan.ordinary_turns -= generator.turns_begun - before
        else:
            context = FaultContext(generator)
            if place := fault.inject(context):
                context.list_under("faults", place, name=fault.name, kind=fault.kind)
        generator.settle()
        if progress:
            progress(generator.turns_begun, plan.turns)


@contextmanager
def _filling(out: str | os.PathLike[str]) -> Iterator[Path]:
    """Claim an empty folder, and empty it again if the work fails: half a fixture has no right answers."""
    name = os.fspath(out)
    if not name:
        raise GenerateError("the name of the output folder is empty")
    folder = Path(os.path.realpath(name))
    try:
        if folder.exists() and any(folder.iterdir()):
            raise GenerateError(f"{name} is not empty: name a new or an empty folder")
        ensure_directory(folder)
        make_directory(folder / AUDIT)  # of two runs at once, one fails here
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder / AUDIT, ignore_errors=True)
            (folder / FILE_NAME).unlink(missing_ok=True)
            raise
    except (OSError, RealFailure) as failure:
        _raise_earlier_interrupt(failure)
        cause = failure.__cause__ if isinstance(failure, RealFailure) else failure
        raise GenerateError(f"cannot write to {name}: {getattr(cause, 'strerror', None) or cause}") from None


def _raise_earlier_interrupt(error: BaseException | None) -> None:
    """An interrupted writer repeats its last step as it closes, and that can fail though the disk is well."""
    while error:
        if isinstance(error, KeyboardInterrupt):
            raise error from None
        error = error.__context__


def _plant_secret(context: FaultContext) -> None:
    """Play a turn with one secret in an error message, which is in the stream, and in a tool's output."""
    kind = context.rng.pick(tuple(_SECRETS))
    prefix, template = _SECRETS[kind]
    value = f"{prefix}Fake0{context.rng.hex(12)}{context.rng.hex(12)}{context.rng.hex(7)}"
    leak = template.format(value)
    turn = context.begin()
    request = turn.request()
    turn.no_usage(turn.send(request), error(leak))
    turn.reply(turn.send(request), final=False)
    turn.use_tool(leak)
    turn.ask()
    turn.end()
    payload = context.generator.relative(context.payload_of(leak))
    context.list_under("secrets", context.find("request_error"), kind=kind, value=value, payload=payload)


def _parse_faults(faults: Iterable[str] | Mapping[str, float | None]) -> _Rates:
    """Take `NAME` and `NAME=RATE`, or a mapping of names to rates. The order and repeats make no difference."""
    if isinstance(faults, str):
        faults = [faults]
    rates: _Rates = {}
    for name, rate in faults.items() if isinstance(faults, Mapping) else map(_split, faults):
        if name not in FAULTS:
            guess = "".join(f" Did you mean {match}?" for match in get_close_matches(name, FAULTS, 1))
            raise GenerateError(f"there is no fault named {name!r}.{guess} --list-faults names them.")
        if rate is not None and not 0 < rate <= 1:
            raise GenerateError(f"the rate of {name} is a share of the turns, above 0 and at most 1, not {rate}")
        if rates.setdefault(name, rate) != rate:
            raise GenerateError(f"{name} is given twice, with different rates")
    return dict(sorted(rates.items()))


def _split(text: str) -> tuple[str, float | None]:
    name, equals, rate = text.partition("=")
    try:
        return name, float(rate) if equals else None
    except ValueError:
        raise GenerateError(f"the rate of {name} must be a number such as 0.05, not {rate!r}") from None


def _occurrences(rate: float | None, turns: int) -> int:
    return max(1, round((rate or 0) * turns))


class Plan:
    """Spreads the faults over the run without listing its turns. Each takes its turns from the ordinary ones."""

    def __init__(self, rng: Rng, turns: int, counts: Mapping[Fault, int]) -> None:
        self._rng = rng
        self._counts = dict(counts)
        needed = sum(fault.turns * count for fault, count in counts.items())
        self.turns = max(turns, needed)
        self.ordinary_turns = self.turns - needed  # whoever plays ordinary turns takes them off

    def __iter__(self) -> Iterator[Fault | None]:
        pending = sum(self._counts.values())
        while pending or self.ordinary_turns:
            ticket = self._rng.between(0, pending + self.ordinary_turns - 1)
            if ticket >= pending:
                yield None
                continue
            for fault, count in self._counts.items():
                ticket -= count
                if ticket < 0:
                    self._counts[fault] -= 1
                    pending -= 1
                    yield fault
                    break
