"""Judging records against the script that the runner played."""

from __future__ import annotations

from ...evidence.observation import Observation
from ..judgement import Judgement
from .answers import judge_answers
from .auxiliary import judge_auxiliary
from .deliveries import judge_deliveries
from .evaluators import judge_evaluators
from .host import judge_host
from .jobs import judge_jobs
from .journal import judge_journal
from .limits import judge_limits
from .reading import judge_reading
from .requests import judge_requests
from .script import Script
from .settings import judge_settings
from .telemetry import judge_telemetry
from .tools import judge_tools
from .turns import judge_turns
from .upkeep import judge_upkeep
from .usage import judge_usage

_JUDGES = (
    judge_host,
    judge_turns,
    judge_requests,
    judge_usage,
    judge_limits,
    judge_tools,
    judge_deliveries,
    judge_auxiliary,
    judge_evaluators,
    judge_jobs,
    judge_journal,
    judge_settings,
    judge_reading,
    judge_upkeep,
    judge_telemetry,
    judge_answers,
)


def judge_script(act: Observation, judgement: Judgement) -> None:
    script = Script(act)
    for judge in _JUDGES:
        judge(script, judgement)
