"""One D and one σ for a whole data set, with standard errors that hold when tracks differ."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from mcbench.core.blocks import Block
from mcbench.core.data import Data
from mcbench.core.errors import Undetermined
from mcbench.likelihood.tridiagonal import log_likelihood
from mcbench.numerics import newton
from mcbench.numerics.fused import newton_sums


class CommonMaximum(NamedTuple):
    """In the blocks' units. With errors for each position, `variance` is 0."""

    diffusion: float
    variance: float
    diffusion_se: float
    variance_se: float
    converged: bool

    @property
    def sigma(self) -> float:
        return math.sqrt(self.variance)

    @property
    def sigma_se(self) -> float:
        """Upwards, which stays finite where σ is 0."""
        return math.sqrt(self.variance + self.variance_se) - self.sigma


def fit_common(data: Data) -> CommonMaximum:
    """If D or σ differ between tracks, this finds their means."""
    census = data.census
    if census.longest < 2 or not census.mean_square > 0:
        raise Undetermined("D and σ can be told apart only on moving tracks of two steps or more.")
    free = 1 if data.has_variances else 2
    units = census.mean_square * np.array([0.1 / (census.longest_frames + 1), 0.01 * data.shortest_span])[:free]

    def values(point: np.ndarray) -> np.ndarray:
        return np.r_[units * np.expm1(point), 0][:2]

    def evaluate(point: np.ndarray) -> newton.ScoreSums:
        value, gradient, outer = data.total(_statistics, values(point) + np.array([0, 1e-9 * census.mean_square]))
        slopes = units * np.exp(point)
        return newton.ScoreSums(float(value), gradient[:free] * slopes, outer[:free, :free] * np.outer(slopes, slopes))

    noise = np.clip(-census.mean_product, 0, 0.45 * census.mean_square)
    # Short steps make the likelihood too steep to climb from a σ that is far too small.
    noise = max(noise, 0.25 * (1 - data.shortest_span) * census.mean_square)
    start = np.log1p(np.array([census.mean_square / 2 - noise, noise])[:free] / units)
    bounds = np.zeros(free), np.full(free, 40.0)
    point, sums, converged = newton.maximise(evaluate, start, bounds, reach=2, gain=1e-4)
    spreads = newton.covariances(newton.information(evaluate, point, sums, bounds), sums.outer, census.tracks)
    (diffusion, variance), errors = values(point).tolist(), newton.standard_errors(values, point, spreads).tolist()
    return CommonMaximum(diffusion, variance, errors[0], errors[1], converged)


def track_scores(block: Block, parameters: Float[Array, "2"]) -> tuple[Float[Array, " track"], Float[Array, "2 track"]]:
    """Each track's log-likelihood at this D and σ², and its slopes in them. Empty tracks give zeros."""
    ones = jnp.ones_like(block.spans[:1])

    def value(parameters: Array) -> Array:
        return log_likelihood(block, ones * parameters[0], ones * parameters[1])[0]

    passes = [jax.jvp(value, (parameters,), (direction,)) for direction in jnp.eye(2, dtype=ones.dtype)]
    real = block.spans[:1] > 0
    return jnp.where(real[0], passes[0][0], 0), jnp.where(real, jnp.stack([slope for _, slope in passes]), 0)


def _statistics(block: Block, parameters: Array) -> tuple[Array, Array, Array]:
    return newton_sums(*track_scores(block, parameters))
