"""Calls a user's function. It sees one track at a time in µm and seconds, never the blocks' units."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from threading import RLock
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from mcbench.core.blocks import Block
from mcbench.core.data import Batch, Data
from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.quantities import Units
from mcbench.core.tracks import Tracks
from mcbench.plugins import loading

Check = Callable[[Any, Any, int, Any], Any]
"""From the array namespace, a track's answer, its steps and a dtype to arrays. Raises `TypeError` for a wrong form."""

Position = tuple[int, int]
"""A track's block, and its place in it."""

# Users' code need not be safe in threads, and plain Python gains nothing from them.
_ONE_AT_A_TIME = RLock()


@dataclass(frozen=True)
class UserFunction:
    name: str
    source: str  # where it is from, in words
    digest: str
    arguments: tuple[str, ...]  # that it asks for: see docs/own-methods.md
    function: Callable[..., Any] = field(compare=False, repr=False)
    renewal: str = ""  # keeps apart the programs that were traced from it earlier, with the data that it read then

    def fitted(self, data: Data, **scalars: int) -> Self:
        """The function of one track: this one, or the one that it returns if it takes all the tracks."""
        if "tracks" not in self.arguments:
            return self
        tracks = _gather(data)
        with _ONE_AT_A_TIME, self._reported(Undetermined):
            function = self._call({"tracks": tracks, "dt": tracks.dt, "exposure": tracks.exposure} | scalars)
            arguments = loading.arguments(function, "its result") if callable(function) else ("tracks",)
            if {"tracks", "mask"} & {*arguments}:
                raise TypeError("a method that takes tracks must return a NumPy function of one track")
        return replace(self, function=function, arguments=arguments)

    def trace(self, block: Block, units: Units, check: Check, **scalars: int) -> Any:
        """Map a JAX function over a block's padded tracks."""

        def one(steps: Any, spans: Any) -> Any:
            values = _arrays(jnp, steps * units.length, spans.astype(jnp.int32)) | _times(block.blur, units)
            with self._reported(hint=" It takes mask, so it is traced by JAX."):
                return check(jnp, self._call(values | scalars), len(spans), steps.dtype)

        return jax.vmap(one, -1, -1)(block.steps, block.spans)

    def each(
        self, block: Block, size: int, units: Units, min_steps: int, check: Check, **scalars: int
    ) -> tuple[dict[Position, Any], str]:
        """A NumPy function's answers for a batch's first tracks, and the first exception. Each costs one track."""
        shared, answers, fault = _times(float(np.asarray(block.blur)[0]), units) | scalars, {}, ""
        with _ONE_AT_A_TIME:
            for position, arrays in _unpadded(block, size, units, min_steps):
                try:
                    with self._reported():
                        answers[position] = check(np, self._call(arrays | shared), len(arrays["spans"]), float)
                except MethodError as error:
                    fault = fault or str(error)
        return answers, fault

    def _call(self, values: dict[str, Any]) -> Any:
        answer = self.function(**{name: values[name] for name in self.arguments})
        if answer is None:
            raise TypeError("it returned None")
        return answer

    @contextmanager
    def _reported(self, *allowed: type[Exception], hint: str = "") -> Iterator[None]:
        try:
            yield
        except allowed as reason:
            raise type(reason)(f"{self.name} has no answer: {' '.join(str(reason).split())}") from reason
        except (Exception, SystemExit) as error:
            code = getattr(inspect.unwrap(self.function), "__code__", None)
            what = loading.describe(error, code.co_filename if code else "")
            raise MethodError(f"{self.name} raised {what}{hint}") from error


def _times(blur: Any, units: Units) -> dict[str, Any]:
    return {"dt": units.frame, "exposure": 6 * blur * units.frame}


def _arrays(xp: Any, steps: Any, spans: Any) -> dict[str, Any]:
    positions, frames = (xp.concatenate([xp.zeros_like(each[:1]), each.cumsum(axis=0)]) for each in (steps, spans))
    return {"steps": steps, "spans": spans, "mask": spans > 0, "positions": positions, "frames": frames}


def _unpadded(block: Block, size: int, units: Units, min_steps: int) -> Iterator[tuple[Position, dict[str, Any]]]:
    """A batch is drawn in whole blocks. The function must not see, or fail on, tracks past its `size`."""
    steps, spans = (np.moveaxis(np.asarray(array), -1, 1) for array in (block.steps, block.spans))
    counts = np.count_nonzero(spans, axis=-1)
    for number in np.flatnonzero(counts.ravel()[:size] >= min_steps).tolist():
        position = divmod(number, counts.shape[1])
        rows = *position, slice(counts[position])
        yield position, _arrays(np, steps[rows].astype(float) * units.length, spans[rows].astype(np.int64))


def _gather(data: Data) -> Tracks:
    """Every track with a step, and none of the truth."""

    def of_batch(batch: Batch) -> list[dict[str, Any]]:
        return [arrays for _, arrays in _unpadded(batch.block, batch.size, batch.units, 1)]

    tracks = [arrays for batch in data.map(of_batch) for arrays in batch]
    if not tracks:
        raise Undetermined("No track has a step.")
    frames, positions = ([arrays[name] for arrays in tracks] for name in ("frames", "positions"))
    lengths, dt = np.array(list(map(len, frames))), data.units.frame
    return Tracks(lengths, np.concatenate(frames), np.concatenate(positions), dt, min(6 * data.blur, 1) * dt)
