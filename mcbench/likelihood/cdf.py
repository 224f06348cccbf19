"""The fit of several populations to the distribution of squared displacements (Bosch et al. 2014, eqs. 3-6)."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array, Int

from mcbench.core.blocks import Block
from mcbench.core.data import Data
from mcbench.core.errors import Undetermined
from mcbench.core.model import Model
from mcbench.numerics import histogram
from mcbench.numerics.fused import sum_axes

_POINTS = 200
_FEWEST_DISPLACEMENTS = 50


class CdfCurve(NamedTuple):
    """The fit at one lag."""

    squares: np.ndarray  # evenly spread quantiles of the squared displacement
    observed: np.ndarray  # the CDF there
    fitted: np.ndarray
    scales: np.ndarray  # each population's mean squared displacement, largest first
    shares: np.ndarray


class Populations(NamedTuple):
    model: Model
    curves: tuple[CdfCurve, CdfCurve]  # at lags of one and two frames


def state_model(data: Data, states: int) -> Model:
    """The true parameters if they are known, and otherwise those of the CDF fit."""
    return data.known or data.cached(fit, states).model


def doubts(model: Model) -> tuple[str, ...]:
    """The states are in order of step size, which is not that of D if a slow state has much the larger σ."""
    return ("The states with the longer steps do not have the higher D.",) * bool((np.diff(model.diffusion) > 0).any())


def fit(data: Data, states: int) -> Populations:
    """Fit lags of one and two frames apart. A scale's growth between them gives D, and its remainder σ²."""
    counts = data.cached(_count_displacements)
    if min(lag.sum() for lag in counts) < _FEWEST_DISPLACEMENTS:
        raise Undetermined(f"The CDF fit needs {_FEWEST_DISPLACEMENTS} displacements over one frame and over two.")
    one, two = (fit_curve(lag, states, data.dims) for lag in counts)
    if states > 1:
        # The Bayesian information criterion, for the two parameters that a further population brings.
        total = counts[0].sum()
        gain = total * (_log_likelihood(one) - _log_likelihood(fit_curve(counts[0], states - 1, data.dims)))
        if gain < math.log(total):
            fewer = "one population" if states == 2 else f"fewer than {states} populations"
            raise Undetermined(f"The CDF fit finds {fewer} in the data.")
    diffusion = np.maximum(two.scales - one.scales, 0) / (2 * data.dims)
    variance = one.scales / (2 * data.dims) - diffusion * (1 - 2 * data.blur)
    return Populations(Model(diffusion, variance, (one.shares + two.shares) / 2), (one, two))


def count_squares(data: Data) -> np.ndarray:
    """A histogram of every squared step over its lag."""
    return data.cached(_count_shapes)[0]


def count_turns(data: Data) -> np.ndarray:
    """A histogram of the squared differences of neighbouring one-frame steps, which a mislinked spot makes large."""
    return data.cached(_count_shapes)[1]


def _count_shapes(data: Data) -> tuple[np.ndarray, np.ndarray]:
    return data.total(_shapes)


def _shapes(block: Block) -> tuple[Int[Array, " bin"], Int[Array, " bin"]]:
    squares, single = sum_axes(block.steps**2) / jnp.maximum(block.spans, 1), block.spans == 1
    turns = sum_axes(jnp.diff(block.steps, axis=0) ** 2)
    return histogram.count(squares, block.spans > 0), histogram.count(turns, single[1:] & single[:-1])


def _displacements(block: Block) -> tuple[Int[Array, " bin"], Int[Array, " bin"]]:
    """Two frames are either one step over a dark frame or two plain steps."""
    single = block.spans == 1
    following, next_single = (jnp.concatenate([a[1:], jnp.zeros_like(a[:1])]) for a in (block.steps, single))
    double = sum_axes(jnp.where(single[:, None], block.steps + following, block.steps) ** 2)
    return histogram.count(sum_axes(block.steps**2), single), histogram.count(
        double, (single & next_single) | (block.spans == 2)
    )


def _count_displacements(data: Data) -> tuple[np.ndarray, np.ndarray]:
    return data.total(_displacements)


def fit_curve(counts: np.ndarray, states: int, dims: int) -> CdfCurve:
    """Least squares over the data's own quantiles. Squared displacements of one population are gamma."""
    observed = (np.arange(_POINTS) + 0.5) / _POINTS
    squares = histogram.quantiles(counts, observed)

    def unpack(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.exp(point[:states]), scipy.special.softmax(np.r_[point[states:], 0])

    def predicted(point: np.ndarray) -> np.ndarray:
        scales, shares = unpack(point)
        return scipy.special.gammainc(dims / 2, dims / 2 * squares[:, None] / scales) @ shares

    # Start from the mean of each part of the sorted squares, drawn in towards their overall mean.
    parts = np.log([part.mean() for part in np.array_split(squares[::-1], states)])
    start = np.r_[(parts + math.log(squares.mean())) / 2, np.zeros(states - 1)]
    bounds = start - 25, start + 25
    best = scipy.optimize.least_squares(lambda point: predicted(point) - observed, start, bounds=bounds, gtol=1e-12).x
    scales, shares = unpack(best)
    order = np.argsort(-scales)
    return CdfCurve(squares, observed, predicted(best), scales[order], shares[order])


def _log_likelihood(curve: CdfCurve) -> float:
    """For each displacement, counted in the bins between the curve's points."""
    observed, fitted = (np.diff(np.r_[0, values, 1]) for values in (curve.observed, curve.fitted))
    return float(observed @ np.log(np.maximum(fitted, 1e-300)))
