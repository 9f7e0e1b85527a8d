"""Judging one life of a writer. `run` and `sweep` gather an Observation, and these rules read it."""

from __future__ import annotations

from ...evidence.observation import Observation
from ..judgement import Judgement
from .captures import judge_captures
from .coverage import judge_coverage
from .gaps import judge_gaps
from .life import Life
from .notices import judge_notices
from .owed import Owed, learn_owed
from .privacy import judge_privacy
from .reservations import judge_reservations
from .states import judge_states
from .tails import judge_tails

__all__ = ["Owed", "judge_conduct", "judge_life", "judge_states", "learn_owed"]


def judge_life(observation: Observation, judgement: Judgement, *, owed: Owed | None = None) -> None:
    """Judge all that can be seen. Without `owed`, losses are known only where a trace shows the record that failed."""
    judge_states([observation.after, *observation.states], observation, judgement)
    judge_conduct(observation, judgement, owed=owed)


def judge_conduct(observation: Observation, judgement: Judgement, *, owed: Owed | None = None) -> None:
    """The rules that no single state of the directory can show."""
    life = Life(observation)
    judge_reservations(life, judgement)
    judge_tails(life, judgement)
    losses = judge_gaps(life, owed, judgement)
    judge_coverage(life, losses, judgement)
    judge_captures(life, owed, judgement)
    judge_notices(life, losses, judgement)
    judge_privacy(life, judgement)
