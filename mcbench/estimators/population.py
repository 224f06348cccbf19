"""`population`: the distributions of D and σ² over the tracks, and each track's posterior under them.

The two distributions are independent, and lie on logarithmic grids of one spacing. The likelihood's
shape depends only on σ²/D, so each diagonal of the grid takes a single pass along the track.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from mcbench.core.blocks import Block
from mcbench.core.data import Data
from mcbench.core.errors import Undetermined
from mcbench.core.estimates import Estimate
from mcbench.core.methods import Estimator, Fitting
from mcbench.core.quantities import DIFFUSION, Units
from mcbench.estimators.cve import Cve
from mcbench.estimators.mle2 import Mle2
from mcbench.likelihood.pilot import FIT_STEPS, pilot_fits
from mcbench.likelihood.profile import TOLERANCE
from mcbench.likelihood.tridiagonal import scaled_terms
from mcbench.numerics.fused import count_steps, sum_rows
from mcbench.numerics.schedule import barrier
from mcbench.numerics.squarem import ascend

_DIFFUSIONS, _VARIANCES = 40, 28
_FIT_TRACKS, _INNER_ROUNDS = 20_000, 8
_PRIOR_TRACKS = 1.0  # spread evenly over each grid, so that no value is ruled out


class Distributions(NamedTuple):
    diffusion: np.ndarray  # the grid
    variance: np.ndarray
    blur: float
    diffusion_share: Any = None  # of the tracks
    variance_share: Any = None
    step_share: Any = None  # of the steps, at each D


@dataclass(frozen=True, kw_only=True)
class Population(Estimator[Distributions]):
    tolerance: float = TOLERANCE
    intervals: bool = False

    name, summary = "population", "leans on the distribution of D over all tracks"
    fitting, min_steps = Fitting.ALWAYS, 1

    def fit(self, data: Data) -> Distributions:
        """An unknown blur would tie σ to D, where the model has them independent. The likeliest of three is used."""
        blurs = (data.blur,) if data.knows_blur else (0, data.blur / 2, data.blur)
        data = data.sample(min(FIT_STEPS // 4, _FIT_TRACKS * data.census.steps // max(data.census.tracks, 1)))
        grids = _grids(data)
        return max((_fit(data, grids._replace(blur=float(blur))) for blur in blurs), key=lambda fit: fit[1])[0]

    def estimate(self, block: Block, parameters: Distributions) -> Estimate:
        """The posterior's geometric means, which have the least error in log D.

        A track long enough to pin D down more finely than the grid needs no others, and keeps its `mle2` fit.
        """
        over_diffusion, over_variance = _posterior(block, parameters)
        logs = jnp.log(parameters.diffusion)[:, None]
        mean, spacing = (over_diffusion * logs).sum(axis=0), logs[1, 0] - logs[0, 0]
        variance = jnp.exp((over_variance * jnp.log(parameters.variance + 1e-30)[:, None]).sum(axis=0))
        variance += 2 * (block.blur - parameters.blur) * jnp.exp(mean)  # the same steps, at the block's own blur
        together = Estimate.of(jnp.exp(mean), variance, _interval(over_diffusion, logs) if self.intervals else ())
        alone = Mle2(tolerance=self.tolerance, intervals=self.intervals).estimate(block, None)
        if block.variances is not None:
            together.values["sigma"] = alone.values["sigma"]
        sharp = jnp.sqrt(2 / (block.steps.shape[1] * count_steps(block))) < spacing / 4
        sharp &= (over_diffusion * (logs - mean[None]) ** 2).sum(axis=0) < (spacing / 2) ** 2
        return jax.tree.map(partial(jnp.where, sharp & (alone.values["diffusion"] > 0)), alone, together)

    def shared(self, parameters: Distributions, units: Units) -> dict[str, Any]:
        """The lowest point of a grid also holds everything below it."""
        return {
            "diffusion": parameters.diffusion * units.of(DIFFUSION.unit),
            "diffusion_share": parameters.diffusion_share,
            "step_share": parameters.step_share,
            "sigma": np.sqrt(parameters.variance) * units.length,
            "sigma_share": parameters.variance_share,
        }


def _interval(posterior: Float[Array, "point track"], logs: Float[Array, "point 1"]) -> list[Array]:
    """Each grid point stands for the stretch around it, and the lowest also holds everything below it."""
    below = jnp.cumsum(posterior, axis=0) - posterior
    cells = [jnp.clip((share - below) / (posterior + 1e-30), 0, 1).sum(axis=0) for share in (0.025, 0.975)]
    low, high = (jnp.exp(logs[0, 0] + (logs[1, 0] - logs[0, 0]) * (count - 0.5)) for count in cells)
    return [jnp.where(cells[0] < 1, 0, low), high]


def _fit(data: Data, grids: Distributions) -> tuple[Distributions, float]:
    """By EM, until a cycle gains under 0.05 in the log-likelihood that is returned."""
    terms = data.each(_terms, grids).T
    parts = np.array_split(terms, 1 + terms.shape[1] // 128, axis=1)  # each within the processor's cache
    heights, peaks = map(np.concatenate, zip(*(_heights(part, grids, data.dims) for part in parts), strict=True))

    def shares(point: np.ndarray) -> list[np.ndarray]:
        return [np.exp(logs) / np.exp(logs).sum() for logs in np.split(point, [_DIFFUSIONS])]

    def update(point: np.ndarray) -> tuple[np.ndarray, float]:
        """Each distribution in turn climbs with the other held, which takes only a narrow table."""
        diffusion, variance = shares(point)
        value = _PRIOR_TRACKS * (np.log(diffusion).mean() + np.log(variance).mean())
        table = _weighted("tvd,v->td", heights, variance)
        value += np.log(_weighted("td,d->t", table, diffusion).astype(float)).sum()
        diffusion = _climb(table, diffusion)
        variance = _climb(_weighted("tvd,d->tv", heights, diffusion), variance)
        return np.log(np.r_[diffusion, variance]), float(value)

    ascent = ascend(update, np.concatenate([np.full(len(grid), -math.log(len(grid))) for grid in grids[:2]]), 0.05, 500)
    if not ascent.converged:
        raise Undetermined("The fit of population did not converge.")
    diffusion_share, variance_share = shares(ascent.point)
    by_step = _posteriors(_weighted("tvd,v->td", heights, variance_share), diffusion_share, terms[-1])
    fitted = grids._replace(diffusion_share=diffusion_share, variance_share=variance_share)
    return fitted._replace(step_share=by_step / by_step.sum()), ascent.history[-1] + peaks.sum()


def _weighted(axes: str, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Unlike a BLAS product, this sum does not depend on the number of threads."""
    return np.einsum(axes, table, weights.astype(np.float32))


def _posteriors(table: np.ndarray, shares: np.ndarray, weights: Any = 1) -> np.ndarray:
    """Summed over the tracks."""
    return shares * _weighted("tg,t->g", table, weights / _weighted("tg,g->t", table, shares))


def _climb(table: np.ndarray, shares: np.ndarray) -> np.ndarray:
    for _ in range(_INNER_ROUNDS):
        counts = _posteriors(table, shares) + _PRIOR_TRACKS / len(shares)
        shares = counts / counts.sum()
    return shares


def _grids(data: Data) -> Distributions:
    seen = pilot_fits(data, Cve())
    (low, high), widest = seen.diffusion_range, 1.5 * float(seen.variance(0.999))
    spacing = max(
        math.log(high / low) / (_DIFFUSIONS - 1), math.log(3 * widest / seen.variance(0.02)) / (_VARIANCES - 1)
    )
    diffusion, variance = (
        top * np.exp(spacing * np.arange(1 - n, 1)) for top, n in ((high, _DIFFUSIONS), (widest, _VARIANCES))
    )
    return Distributions(diffusion, np.zeros(1) if data.has_variances else variance, data.blur)


def _heights(terms: np.ndarray, grids: Distributions, dims: int) -> tuple[np.ndarray, np.ndarray]:
    """The likelihoods [track, variance, diffusion] over each track's highest, and the logarithm of that."""
    logs = _log_likelihoods(terms, grids, dims)
    peaks = logs.max(axis=(0, 1))
    # The floor keeps the products clear of denormal numbers, which are slow.
    return np.exp((logs - peaks).T.astype(np.float32, order="C").clip(-40)), peaks


def _terms(block: Block, population: Any) -> Float[Array, "term track"]:
    """A quadratic form and a log-determinant for each diagonal, then the number of steps.

    If positions bring their errors, there is a pair for each D instead.
    """
    diffusion, variance, ones = population.diffusion, population.variance, jnp.ones_like(block.spans[:1])
    block = block._replace(blur=population.blur)
    if block.variances is not None:
        terms = scaled_terms(block, diffusion[:, None] * ones, 0 * diffusion[:, None] * ones)
    else:
        ratios = jnp.concatenate([variance[0] / diffusion[:0:-1], variance / diffusion[0]])[:, None] * ones
        terms = scaled_terms(block, jnp.ones_like(ratios), ratios)
    return barrier(jnp.concatenate([*barrier(terms), count_steps(block)[None]]))


def _log_likelihoods(terms: Any, population: Any, dims: int) -> Any:
    """[diffusion, variance, track], up to a constant, for NumPy or JAX arrays."""
    quadratic, log_determinant = terms[:-1].reshape(2, -1, terms.shape[1])
    if len(population.variance) == 1:
        return -(quadratic + dims * log_determinant)[:, None] / 2
    diagonal = np.arange(_VARIANCES) + np.arange(_DIFFUSIONS)[::-1, None]
    sizes = population.diffusion[:, None, None]
    growth = terms[None, -1:] * terms.__array_namespace__().log(sizes)
    return quadratic[diagonal] * (-0.5 / sizes) - dims / 2 * (log_determinant[diagonal] + growth)


def _posterior(block: Block, population: Any) -> tuple[Array, Array]:
    """Each track's posterior over each grid."""
    prior = jnp.log(population.diffusion_share)[:, None] + jnp.log(population.variance_share)[None]
    likelihoods = _log_likelihoods(_terms(block, population), population, block.steps.shape[1])
    logs = barrier(likelihoods + prior[..., None])
    heights = barrier(jnp.exp(logs - logs.max(axis=(0, 1))[None, None]))
    over_diffusion, over_variance = heights.sum(axis=1), heights.sum(axis=0)
    total = sum_rows(over_variance)
    return over_diffusion / total[None], over_variance / total[None]
