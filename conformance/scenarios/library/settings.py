"""Writers that are made from a configuration, by a user whose home is in the scratch directory."""

from collections.abc import Iterable
from typing import Any

from ...rules.settings import HOME
from ..model import Plant, Scenario, Send, Step
from ..steps import PRICES, Json, begin, body, end, scenario, scratch, send, tool_call, whole_turn

_ENV = {
    "HOME": scratch(HOME),
    "XDG_DATA_HOME": scratch(f"{HOME}/.local/share"),
    "R_USER_DATA_DIR": None,
    "CORTEZA_AUDIT_DIR": None,
}
_JOURNAL = "session.journal"
_LONG = body("A long report. " * 200)


def _configure(writer: str, config: Json, *, journal: bool = True) -> Send:
    journal_dir = scratch(_JOURNAL) if journal else None
    return send("configure", writer=writer, config=config, journal_dir=journal_dir, prices=PRICES)


def _limited(writer: str, **limits: Any) -> Send:
    return _configure(writer, {"audit": {"limits": limits}})


def _scenario(name: str, about: str, *steps: Step | Iterable[Step], also: tuple[str, ...] = ()) -> Scenario:
    folders = Plant(f"{HOME}/.local/share"), Plant(_JOURNAL)
    return scenario(f"settings.{name}", about, folders, *steps, profiles=("settings", *also), env=_ENV)


SCENARIOS = [
    _scenario(
        "roots",
        "One writer has a journal, one has none, and one has its journal switched off.",
        _configure("a", {}),
        _configure("b", {}, journal=False),
        _configure("c", {"journal_enabled": False}),
        *(whole_turn(f"{writer}1", writer) for writer in "abc"),
    ),
    _scenario(
        "audit-off",
        "With `audit.enabled: false` turns run, with a journal and without, and nothing is written.",
        _configure("a", {"audit": {"enabled": False}}),
        _configure("b", {"audit": {"enabled": False}}, journal=False),
        *(whole_turn(f"{writer}1", writer) for writer in "ab"),
    ),
    _scenario(
        "limits",
        "Each limit is set small or to zero in turn, while the others are negative or no number.",
        _limited("a", turn_bytes=1000, quota_bytes=-1),
        _limited("b", turn_bytes="plenty", quota_bytes=1000),
        _limited("c", turn_bytes=-5, quota_bytes="plenty"),
        _limited("d", turn_bytes=0),
        _limited("e", quota_bytes=0),
        *(whole_turn(f"{writer}1", writer, sent=_LONG) for writer in "abcde"),
    ),
    _scenario(
        "result-limit",
        "`result_bytes` is small, and then negative.",
        _limited("a", result_bytes=1000),
        _limited("b", result_bytes=-1),
        *((begin(writer, writer), tool_call(writer, _LONG, admitted="Cut."), end(writer)) for writer in "ab"),
        also=("tools",),
    ),
]
