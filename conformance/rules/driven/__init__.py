"""Judging records against the script that the runner played."""

from __future__ import annotations

from ...evidence.playthrough import Act
from ..judgement import Judgement
from .host import judge_host
from .limits import judge_limits
from .requests import judge_requests
from .script import Script
from .tools import judge_tools
from .turns import judge_turns
from .usage import judge_usage

_JUDGES = (judge_host, judge_turns, judge_requests, judge_usage, judge_limits, judge_tools)


def judge_script(act: Act, judgement: Judgement) -> None:
    script = Script(act)
    for judge in _JUDGES:
        judge(script, judgement)
