"""Which turn the running code belongs to.

A context variable lists the blocks that this thread or task has entered or inherited. That is enough for all but
generators, which share the context of whoever resumes them, and may be resumed from anywhere. So a block inside a
generator also goes by that generator's frame: it comes first while the frame is on the stack, and does not apply to
the consumer while the generator is paused.
"""

import dis
import inspect
import sys
import threading
from contextvars import ContextVar
from types import FrameType
from typing import TYPE_CHECKING

from .blocks import Block
from .conditions import Condition

if TYPE_CHECKING:
    from .turn import Turn

_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
# These enter a block for their caller. A generator that one of them starts is a context manager or a pytest fixture.
_ENTERING = {"_enter", "__enter__", "__aenter__", "enter_context", "enter_async_context", "call_fixture_func"}
_RESUME, _AFTER_AWAIT = dis.opmap["RESUME"], 3

_in_context: ContextVar[tuple["CurrentTurn", ...]] = ContextVar("corteza_turns", default=())
_in_generators: dict[FrameType, list["CurrentTurn"]] = {}


def current_turn() -> "Turn | None":
    """The open turn whose `with` block this code is in."""
    turn = enclosing_turn()
    return turn if turn is not None and turn.is_open else None


def enclosing_turn() -> "Turn | None":
    """Like `current_turn`, but a task that has outlived its turn still gets it."""
    blocks = _in_context.get()[::-1]
    if running := _innermost_running():
        inner = (block for block in blocks if block.generator is None and block.started_under is running)
        return next(inner, running).turn
    active = [block for block in blocks if not block.is_paused()]
    # A task that a generator has started goes on while that generator is paused.
    inherited = (block for block in blocks if block.owner != _thread_and_task())
    block = active[0] if active else next(inherited, None)
    return block.turn if block else None


class CurrentTurn(Block):
    """Makes a turn the current one, for the length of a block."""

    def __init__(self, turn: "Turn") -> None:
        self.turn = turn
        self.generator: FrameType | None = None
        self.started_under: CurrentTurn | None = None
        self.owner: tuple[int, object] | None = None

    def is_paused(self) -> bool:
        """Whether the block is in a generator that has handed control to its consumer, or has finished."""
        frame = self.generator
        return self.owner is not None and (frame is None or (frame.f_back is None and not _is_awaiting(frame)))

    def _enter(self) -> None:
        self.started_under = _innermost_running()
        if frame := _generator_with_the_statement():
            self.generator, self.owner = frame, _thread_and_task()
            _in_generators.setdefault(frame, []).append(self)
        # A generator that finished in another context could not take its block out of this one.
        kept = (block for block in _in_context.get() if block._is_entered or block.turn.is_open)
        _in_context.set((*kept, self))

    def _leave(self, error: BaseException | Condition | None) -> None:
        _in_context.set(tuple(block for block in _in_context.get() if block is not self))
        if frame := self.generator:
            if others := [block for block in _in_generators.get(frame, ()) if block is not self]:
                _in_generators[frame] = others
            else:
                _in_generators.pop(frame, None)
            self.generator = None


def _innermost_running() -> CurrentTurn | None:
    frame = inspect.currentframe() if _in_generators else None
    while frame:
        if blocks := _in_generators.get(frame):
            return blocks[-1]
        frame = frame.f_back
    return None


def _generator_with_the_statement() -> FrameType | None:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        is_generator = frame.f_code.co_flags & _GENERATOR
        entering = frame.f_back if is_generator else frame
        if entering is None or entering.f_code.co_name not in _ENTERING:
            return frame if is_generator else None
        frame = frame.f_back
    return None


def _is_awaiting(frame: FrameType) -> bool:
    """The argument of a RESUME says what it follows. Pythons differ in whether a frame pauses at it or before it."""
    code = frame.f_code.co_code
    resume = frame.f_lasti if code[frame.f_lasti] == _RESUME else frame.f_lasti + 2
    return code[resume] == _RESUME and code[resume + 1] & _AFTER_AWAIT == _AFTER_AWAIT


def _thread_and_task() -> tuple[int, object]:
    asyncio = sys.modules.get("asyncio")
    task = asyncio.current_task() if asyncio and asyncio._get_running_loop() else None
    return threading.get_ident(), task
