"""`with` and `async with`, made so that no interrupt can skip the end of the block."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Self, TypeVar, cast

from .conditions import Condition

Method = TypeVar("Method", bound=Callable[..., object])

_EXIT_INTERRUPTED = Condition(("Interrupt",), interrupted=True)


class _WatchedExit:
    """An interrupt can come as `__exit__` begins, before any `try` in it, and the statement does not call it again.

    But the statement holds the method that it looked up until the block is over. So it is given an object that
    nothing else holds, and a block that is still open when that object goes has had its exit interrupted.
    """

    def __init__(self, method: Callable[..., object]) -> None:
        self._method = method

    def __get__(self, block: "Block | None", owner: type) -> Callable[..., object]:
        if block is None:
            return self._method
        bound = partial(self._method, block)
        if not block._is_entered:
            block._watch = weakref.ref(bound, block._statement_ended)
        return bound


def _watched(method: Method) -> Method:
    return cast(Method, _WatchedExit(method))


class Block(ABC):
    _is_entered = False
    _watch: object = None

    def __enter__(self) -> Self:
        self._is_entered = True
        self._enter()
        return self

    @_watched
    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._leave(error)
        self._is_entered, self._watch = False, None

    async def __aenter__(self) -> Self:
        return self.__enter__()

    @_watched
    def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> Awaitable[None]:
        # No coroutine function: the statement lets go of this method before it awaits the result.
        self.__exit__(kind, error, traceback)
        return _nothing()

    def _enter(self) -> None:  # noqa: B027
        """Most blocks have begun before they are entered."""

    @abstractmethod
    def _leave(self, error: BaseException | Condition | None) -> None:
        """This is called again if an interrupt cuts it short."""

    def _statement_ended(self, watch: object) -> None:
        if self._is_entered:
            self._leave(_EXIT_INTERRUPTED)
        self._is_entered, self._watch = False, None


async def _nothing() -> None:
    pass
