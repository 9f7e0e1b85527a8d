"""Recording is observational: the host's work goes on as if there were none."""

from __future__ import annotations

from ..judgement import Judgement
from .script import Script


def judge_host(script: Script, judgement: Judgement) -> None:
    for death in script.act.deaths:
        judgement.fail("host.undisturbed", "A failure of the disk ended the host's process.", found=death)
    for exchange in script.act.exchanges:
        if exchange.faulted:
            judgement.exercise("host.undisturbed")
        if exchange.error is not None:
            judgement.fail("host.undisturbed", f"The writer threw during `{exchange.name}`.", found=exchange.error)
        if exchange.result is None:
            continue
        asked = tuple(effect.name for effect in exchange.performed)
        if asked != exchange.scripted or (asked and exchange.faulted):
            message = f"`{exchange.name}` did not have the effects that it called for."
            holds = asked == exchange.scripted
            judgement.require("host.effects-once", holds, message, expected=exchange.scripted, found=asked)
