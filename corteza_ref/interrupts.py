"""Tells the host's own exceptions from failures to record.

Python runs a signal handler inside whatever code is running, and what the handler raises surfaces there. A deadline
can be a TimeoutError, which is an OSError, so its type says nothing. Its traceback does: it holds the handler's frame.

A handler can run as a Python function begins, as a loop repeats, and just after a built-in function returns, which
discards the result. It cannot run between a Python function's return and the assignment of its result.
"""

import inspect
import signal
import traceback
from types import FrameType


def is_interrupt(error: BaseException) -> bool:
    """Whether this is Ctrl-C, an exit, a cancellation, or anything that a signal handler raised."""
    if not isinstance(error, Exception):
        return True
    caught = error.__traceback__
    return any(_is_handler(frame) for frame, _ in traceback.walk_tb(caught and caught.tb_next))


def raise_if_interrupt(error: BaseException) -> None:
    """The first line of any `except` that would otherwise absorb the error."""
    if is_interrupt(error):
        raise error


class ignoring:  # noqa: N801
    """Like `contextlib.suppress`, but lets an interrupt through."""

    def __init__(self, *kinds: type[Exception]) -> None:
        self._kinds = kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, self._kinds) and not is_interrupt(error)


def _is_handler(frame: FrameType) -> bool:
    """A handler is passed the frame that it interrupted, however it was wrapped and whether or not it is still set."""
    names, rest, _, values = inspect.getargvalues(frame)
    extra = values.get(rest) if rest else ()
    arguments = [*map(values.get, names), *(extra if isinstance(extra, tuple) else ())]
    if frame.f_back is not None and any(argument is frame.f_back for argument in arguments):
        return True
    has_deleted_arguments = extra is None or any(name not in values for name in names)
    return has_deleted_arguments and any(_runs(handler, frame) for handler in map(signal.getsignal, signal.Signals))


def _runs(handler: object, frame: FrameType) -> bool:
    function = getattr(handler, "func", handler)  # of a partial
    return any(getattr(each, "__code__", None) is frame.f_code for each in (function, type(function).__call__))
