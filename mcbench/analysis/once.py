"""A property that several threads may ask for at the same time."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from mcbench.core.errors import Undetermined

Result = TypeVar("Result")


class computed_once(Generic[Result]):
    """As `functools.cached_property`, but other threads wait for the first, and `Undetermined` is remembered too."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute, self._key, self.__doc__ = compute, f"_{compute.__name__}_future", compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Result:
        fresh: Future[Result] = Future()
        future = vars(instance).setdefault(self._key, fresh)
        if future is fresh:
            try:
                future.set_result(self._compute(instance))
            except BaseException as error:
                future.set_exception(error)
                if not isinstance(error, Undetermined):
                    del vars(instance)[self._key]
        return future.result()
