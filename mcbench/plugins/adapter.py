"""Runs a user's function on blocks. It sees one track at a time in µm and seconds, never the engine's units."""

import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mcbench.core.blocks import Block, Estimate
from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.fitting import Fit, Options
from mcbench.core.registry import Method
from mcbench.core.tracks import Tracks
from mcbench.engine.datasets import DataSet
from mcbench.plugins import loading as plugins
from mcbench.plugins.labeller import Labeller
from mcbench.scoring.scores import status_of

Report = Callable[[str], Any]

# Users' code need not be safe in threads, and plain Python gains nothing from them.
_ONE_AT_A_TIME = RLock()


@cache
def _warn(message: str) -> None:
    logging.getLogger("mcbench").warning("%s Such tracks count as failed.", message)


class Own:
    """Stands in for a method's module. `units` are always the blocks' length in µm and a frame in s."""

    def __init__(self, method: Method) -> None:
        self.method = method

    def fit(self, data: DataSet, states: int = 0, options: Options = Options()) -> Any:  # noqa: B008
        """For an estimator the function of one track, and for a classifier a `Fit`."""
        function, scalars = self.method.function, {"states": states, "segment": options.segment}
        if "tracks" in self.method.arguments:
            tracks = _gather(data)
            given = scalars | {"tracks": tracks, "dt": tracks.dt, "exposure": tracks.exposure}
            with _ONE_AT_A_TIME, self._reported(Undetermined):
                function = function(**{name: given[name] for name in self.method.arguments})
                if not callable(function) or {"tracks", "mask"} & {*plugins.arguments(function, "its result")}:
                    raise TypeError("a method that takes tracks must return a NumPy function of one track")
        if not self.method.is_classifier:
            return function
        labeller = Labeller(self, function, data, states, options.segment)
        return Fit(labeller, labeller.model, tuple(labeller.errors[:1]))

    def summary(self, *_: Any) -> dict[str, Any]:
        return {}

    def estimate(self, block: Block, units: Any) -> Estimate:
        diffusion, sigma = self.trace(block, units)
        return _in_blocks(diffusion, sigma, units)

    def trace(self, block: Block, units: Any, **scalars: int) -> Any:
        """Map a JAX function over a block's padded tracks."""

        def one(steps: Any, lags: Any) -> Any:
            given = _arrays(jnp, steps * units[0], lags.astype(jnp.int32)) | _times(block.blur, units) | scalars
            with self._reported():
                answer = self.method.function(**{name: given[name] for name in self.method.arguments})
                return self._checked(jnp, answer, len(lags), steps.dtype)

        return jax.vmap(one, -1, -1)(block.steps, block.lags)

    def estimate_batch(self, used: int, batch: Block, *rest: Any, report: Report = _warn) -> tuple[Estimate, Any]:
        """What a compiled `estimate_program` does, for a NumPy function."""
        *fitted, units = rest
        steps = np.count_nonzero(batch.lags, axis=1)
        found = np.full((2, *steps.shape), np.nan)
        function = fitted[0] if fitted else self.method.function
        for (block, track), answer in self.each(function, used, batch, units, self.method.min_steps, report):
            found[:, block, track] = answer
        estimate = _in_blocks(found[0], found[1], units)
        return estimate, status_of(estimate, steps, self.method.min_steps, np)

    def each(
        self, function: Any, used: int, batch: Block, units: Any, min_steps: int, report: Report, **scalars: int
    ) -> list[tuple[tuple[int, int], Any]]:
        """A NumPy function's answer for each track, by its block and place. An exception costs only that track."""
        asked, answers = plugins.arguments(function, self.method.name), []
        shared = {name: float(value) for name, value in _times(np.asarray(batch.blur)[0], units).items()} | scalars
        with _ONE_AT_A_TIME:
            for place, arrays in _unpadded(used, batch, units[0], min_steps):
                given, steps = arrays | shared, len(arrays["spans"])
                try:
                    with self._reported():
                        answer = function(**{name: given[name] for name in asked})
                        answers.append((place, self._checked(np, answer, steps, float)))
                except MethodError as error:
                    report(str(error))
        return answers

    def _checked(self, xp: Any, answer: Any, steps: int, dtype: Any) -> Any:
        """An estimator's D and σ, or a classifier's label for each step."""
        if answer is None:
            raise TypeError("it returned None")
        if self.method.is_classifier:
            labels = xp.asarray(answer, dtype)
            if labels.shape not in ((steps,), (steps + 1,)):
                raise TypeError("it must return a label for each step, or for each position")
            return labels[:steps]
        values = [xp.asarray(each, dtype) for each in (answer if isinstance(answer, tuple) else (answer, np.nan))]
        if len(values) != 2 or any(value.size != 1 for value in values):
            raise TypeError("it must return D, or (D, sigma), as single numbers. A classifier takes states")
        return [value.reshape(()) for value in values]

    @contextmanager
    def _reported(self, *allowed: type[Exception]) -> Iterator[None]:
        try:
            yield
        except allowed as reason:
            raise type(reason)(f"{self.method.name} has no answer: {' '.join(str(reason).split())}") from reason
        except (Exception, SystemExit) as error:
            code = getattr(inspect.unwrap(self.method.function), "__code__", None)
            what = plugins.describe(error, code.co_filename if code else "")
            traced = "" if self.method.on_host else " It takes mask, so it is traced by JAX."
            raise MethodError(f"{self.method.name} raised {what}{traced}") from error


def _in_blocks(diffusion: Any, sigma: Any, units: Any) -> Estimate:
    return Estimate(diffusion * units[1] / units[0] ** 2, sigma * abs(sigma) / units[0] ** 2)


def _times(blur: Any, units: Any) -> dict[str, Any]:
    return {"dt": units[1], "exposure": 6 * blur * units[1]}


def _arrays(xp: Any, steps: Any, spans: Any) -> dict[str, Any]:
    positions, frames = (xp.concatenate([xp.zeros_like(each[:1]), each.cumsum(axis=0)]) for each in (steps, spans))
    return {"steps": steps, "spans": spans, "mask": spans > 0, "positions": positions, "frames": frames}


def _unpadded(used: int, batch: Block, unit: float, min_steps: int) -> Iterator[tuple[tuple[int, int], dict[str, Any]]]:
    steps, lags = (np.moveaxis(np.asarray(array)[:used], -1, 1) for array in (batch.steps, batch.lags))
    counts = np.count_nonzero(lags, axis=-1)
    for block, track in np.argwhere(counts >= min_steps).tolist():
        rows = block, track, slice(counts[block, track])
        yield (block, track), _arrays(np, steps[rows].astype(float) * unit, lags[rows].astype(np.int64))


def _gather(data: DataSet) -> Tracks:
    """Every track with a step, and none of the truth."""
    (unit, dt), parts = data.units, data.map(lambda part: (part.layout.used(part.size), part.block))
    found = [arrays for used, batch in parts for _, arrays in _unpadded(used, batch, unit, 1)]
    if not found:
        raise Undetermined("No track has a step.")
    frames, positions = ([arrays[name] for arrays in found] for name in ("frames", "positions"))
    lengths = np.array(list(map(len, frames)))
    return Tracks(lengths, np.concatenate(frames), np.concatenate(positions), dt, min(6 * data.blur, 1) * dt)
