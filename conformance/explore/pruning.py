"""Removes the host actions that a failure does not need.

Hypothesis shrinks the choices that built a scenario, and every try costs several process starts. Dropping whole
actions from its best scenario so far gets to the few that matter in a fraction of the tries.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ..scenarios.model import HANDLE_MADE_BY, Arm, Lift, Restart, Send
from .machine import Move


def prune(moves: Sequence[Move], still_fails: Callable[[Sequence[Move]], bool]) -> Sequence[Move]:
    """Afterwards no single action, and no single fault, can be left out."""
    while smaller := next(filter(still_fails, _smaller(moves)), None):
        moves = smaller
    return moves


def _smaller(moves: Sequence[Move]) -> Iterator[Sequence[Move]]:
    size = len(moves)
    while size := size // 2:
        for start in reversed(range(0, len(moves), size)):
            if rest := _playable([*moves[:start], *moves[start + size :]]):
                yield rest
    for index, move in enumerate(moves):
        if (calm := tuple(step for step in move if not isinstance(step, Arm | Lift))) != move:
            yield [*moves[:index], calm, *moves[index + 1 :]]


def _playable(moves: Sequence[Move]) -> list[Move]:
    """Without the actions whose writer or turn is gone."""
    kept = []
    handles: set[str] = set()
    for move in moves:
        for command in (step.command for step in move if isinstance(step, Send)):
            made = HANDLE_MADE_BY.get(command["cmd"])
            if any(command[key] not in handles for key in ("writer", "turn") if key in command and key != made):
                break
            handles.update([command[made]] if made else [])
        else:
            kept.append(move)
            if isinstance(move[-1], Restart):
                handles.clear()
    return kept
