"""Whether free diffusion with one D describes a data set, from the residuals of the likelihood's recursion.

At the true parameters those residuals are independent standard normal numbers. Three sums of them
look for the usual departures. Fitting D and σ shifts the sums, which a simulation with the data's own
lengths and gaps measures and removes.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float
from scipy import special

from mcbench.core.blocks import Block
from mcbench.core.data import Data
from mcbench.core.errors import Undetermined
from mcbench.likelihood.common import fit_common, track_scores
from mcbench.likelihood.tridiagonal import residuals
from mcbench.numerics.fused import sum_axes, sum_rows
from mcbench.simulation.redraw import redraw_block

_REACH = 8  # steps over which residuals are compared
_FEWEST_STEPS = 100
_SIMULATED_TRACKS = 10_000
_LONG, _SIMULATED_LONG = 5_000, 200  # steps of a long track, and how many such tracks are simulated
_SIDE_BY_SIDE = 16  # long tracks that take no more time than one


class Goodness(NamedTuple):
    """Each departure's size, its standard error and its p-value."""

    drift: tuple[float, float, float]  # speed, in the blocks' units
    memory: tuple[float, float, float]  # correlation of residuals 2 to 8 steps apart
    mixture: tuple[float, float, float]  # squared relative spread of the step variance between stretches of track
    step_length: float  # rms true step along one axis in one frame


def goodness(data: Data) -> Goodness:
    if data.census.steps < _FEWEST_STEPS or data.census.longest < 3:
        raise Undetermined(f"The test of fit needs {_FEWEST_STEPS} steps, and a track of three steps.")
    common = data.cached(fit_common)
    parameters = np.array([common.diffusion, common.variance + 1e-9 * data.census.mean_square])
    total, outer, pairs = data.total(_statistics, parameters, -1)
    sample, runs = _simulations(data)
    null = np.mean([sample.total(_statistics, parameters, run)[1] for run in range(runs)], axis=0)
    null *= data.census.steps / sample.census.steps

    # Take out the part of each sum that moves with the likelihood's slopes, as a refit would.
    free = 1 if data.has_variances else 2
    removal = np.hstack([-null[2:, :free] @ np.linalg.pinv(null[:free, :free]), np.zeros((len(null) - 2, 2 - free))])
    removal = np.hstack([removal, np.eye(len(null) - 2)])
    scatter = outer - np.outer(total, total) / data.census.tracks
    sums, expected, seen = removal @ total, *((removal @ c @ removal.T).diagonal() for c in (null, scatter))
    # Mixed populations widen the other sums' scatter; that must not read as drift or memory.
    errors = np.sqrt(np.r_[expected[0], np.maximum(expected[1:], seen[1:])])

    z, weights = sums / errors, np.r_[pairs[:2], np.full(data.dims, pairs[2])]
    sizes, size_errors = sums / weights, np.sqrt(np.maximum(expected, seen)) / weights
    return Goodness(
        (float(np.linalg.norm(sizes[2:])), size_errors[2:].max(), special.chdtrc(data.dims, z[2:] @ z[2:])),
        (sizes[1], size_errors[1], 2 * special.ndtr(-abs(z[1]))),
        (sizes[0], size_errors[0], special.ndtr(-z[0])),
        math.sqrt(2 * common.diffusion),
    )


def _simulations(data: Data) -> tuple[Data, int]:
    """The tracks to simulate, and how often."""
    sample = data.sample(_SIMULATED_TRACKS * data.census.steps // data.census.tracks)
    census = sample.census
    runs = math.ceil(min(_SIMULATED_TRACKS / census.tracks, 300))
    if census.longest <= _LONG:
        return sample, runs
    long_tracks = census.steps / census.longest
    copies = max(int(_SIDE_BY_SIDE / long_tracks), 1)
    return sample.repeated(copies), min(runs, math.ceil(_SIMULATED_LONG / (copies * long_tracks)))


def _observed(block: Block, parameters: Float[Array, "2"]) -> tuple[Array, Array, Array]:
    """Sums and outer products over tracks of: two slopes, mixture, memory and each axis's drift. Then their weights."""
    seen, dims = block.spans > 0, block.steps.shape[1]
    # With a unit drift as a further axis, the same pass says how a drift would show in the residuals.
    whitened = residuals(
        block._replace(steps=jnp.concatenate([block.steps, block.spans[:, None]], axis=1)), *parameters
    )
    z, response = whitened[:, :-1], whitened[:, -1]
    excess = jnp.where(seen, sum_axes(z**2) / dims - 1, 0)

    def nearby(values: Array, first: int) -> Array:
        apart = range(first, min(_REACH, len(values) - 1) + 1)
        return sum((sum_rows(values[lag:] * values[:-lag]) for lag in apart), jnp.zeros_like(values[0]))

    sums = [nearby(excess, 1)[None], sum_rows(nearby(z, 2))[None], sum_rows(z * response[:, None])]
    vectors = jnp.concatenate([track_scores(block, parameters)[1], *sums]).astype(jnp.float64)
    ones = seen.astype(z.dtype)
    weights = jnp.stack([nearby(ones, 1), dims * nearby(ones, 2), sum_rows(response**2)]).astype(jnp.float64)
    return vectors.sum(axis=1), vectors @ vectors.T, weights.sum(axis=1)


def _statistics(block: Block, parameters: Float[Array, "2"], run: Array) -> tuple[Array, Array, Array]:
    """Of the block itself if `run` is negative, and otherwise of a simulation. One program serves both."""
    steps = lax.cond(run < 0, lambda: block.steps, lambda: redraw_block(block, parameters[0], parameters[1], run).steps)
    return _observed(block._replace(steps=steps), parameters)
