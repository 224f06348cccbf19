"""`population`: the distributions of D and σ² over the tracks, and each track's posterior under them.

The two distributions are independent, and lie on logarithmic grids of one spacing. The likelihood's
shape depends only on σ²/D, so each diagonal of the grid takes a single pass along the track.
"""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from mcbench.core.blocks import Block, Estimate
from mcbench.core.errors import Undetermined
from mcbench.core.fitting import Data
from mcbench.estimators import cve, mle2
from mcbench.estimators.survey import FIT_STEPS, survey
from mcbench.likelihood.tridiagonal import scaled_terms
from mcbench.numerics.fused import count_steps, sum_rows
from mcbench.numerics.squarem import ascend

_DIFFUSIONS, _VARIANCES = 40, 28
_FIT_TRACKS, _INNER_ROUNDS = 20_000, 8
_PRIOR_TRACKS = 1.0  # spread evenly over each grid, so that no value is ruled out


class Population(NamedTuple):
    diffusion: np.ndarray  # the grid
    variance: np.ndarray
    blur: float
    diffusion_share: Any = None  # of the tracks
    variance_share: Any = None
    step_share: Any = None  # of the steps, at each D


def fit(data: Data) -> Population:
    """An unknown blur would tie σ to D, where the model has them independent. The likeliest of three is then used."""
    blurs = (data.blur,) if data.knows_blur else (0, data.blur / 2, data.blur)
    data = data.sample(min(FIT_STEPS // 4, _FIT_TRACKS * data.census.steps // max(data.census.tracks, 1)))
    grids = _grids(data)
    return max((_fit(data, grids._replace(blur=float(blur))) for blur in blurs), key=lambda found: found[1])[0]


def _fit(data: Data, grids: Population) -> tuple[Population, float]:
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

    found = ascend(update, np.concatenate([np.full(len(grid), -math.log(len(grid))) for grid in grids[:2]]), 0.05, 500)
    if not found.converged:
        raise Undetermined("The fit of population did not converge.")
    diffusion_share, variance_share = shares(found.point)
    by_step = _posteriors(_weighted("tvd,v->td", heights, variance_share), diffusion_share, terms[-1])
    fitted = grids._replace(diffusion_share=diffusion_share, variance_share=variance_share)
    return fitted._replace(step_share=by_step / by_step.sum()), found.history[-1] + peaks.sum()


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


def _grids(data: Data) -> Population:
    seen = survey(data, cve.estimate)
    (low, high), widest = seen.diffusion_range, 1.5 * float(seen.variance(0.999))
    spacing = max(
        math.log(high / low) / (_DIFFUSIONS - 1), math.log(3 * widest / seen.variance(0.02)) / (_VARIANCES - 1)
    )
    diffusion, variance = (
        top * np.exp(spacing * np.arange(1 - n, 1)) for top, n in ((high, _DIFFUSIONS), (widest, _VARIANCES))
    )
    return Population(diffusion, np.zeros(1) if data.has_variances else variance, data.blur)


def _heights(terms: np.ndarray, grids: Population, dims: int) -> tuple[np.ndarray, np.ndarray]:
    """The likelihoods [track, variance, diffusion] over each track's highest, and the logarithm of that."""
    logs = _log_likelihoods(terms, grids, dims)
    peaks = logs.max(axis=(0, 1))
    # The floor keeps the products clear of denormal numbers, which are slow.
    return np.exp((logs - peaks).T.astype(np.float32, order="C").clip(-40)), peaks


def estimate(block: Block, population: Any, tolerance: float = 4e-5, intervals: bool = False) -> Estimate:
    """The posterior's geometric means, which have the least error in log D.

    A track long enough to pin D down more finely than the grid owes nothing to the others, and keeps its `mle2` fit.
    """
    over_diffusion, over_variance = _posterior(block, population)
    logs = jnp.log(population.diffusion)[:, None]
    mean = (over_diffusion * logs).sum(axis=0)
    spacing = logs[1, 0] - logs[0, 0]
    found = [jnp.exp(mean), jnp.exp((over_variance * jnp.log(population.variance + 1e-30)[:, None]).sum(axis=0))]
    found[1] += 2 * (block.blur - population.blur) * found[0]  # the same steps, at the block's own blur
    if intervals:
        # Each grid point stands for the stretch around it.
        below = jnp.cumsum(over_diffusion, axis=0) - over_diffusion
        cells = [jnp.clip((share - below) / (over_diffusion + 1e-30), 0, 1).sum(axis=0) for share in (0.025, 0.975)]
        found += [jnp.exp(logs[0, 0] + spacing * (count - 0.5)) for count in cells]
        found[2] = jnp.where(cells[0] < 1, 0, found[2])  # the lowest point also holds everything below it
    own = mle2.estimate(block, tolerance, intervals)
    if block.variances is not None:
        found[1] = own.variance
    narrow = jnp.sqrt(2 / (block.steps.shape[1] * count_steps(block))) < spacing / 4
    sharp = (
        narrow & ((over_diffusion * (logs - mean[None]) ** 2).sum(axis=0) < (spacing / 2) ** 2) & (own.diffusion > 0)
    )
    return Estimate(*(jnp.where(sharp, alone, shared) for alone, shared in zip(own, found, strict=False)))  # type: ignore[arg-type]


def summary(population: Population, length: float, dt: float) -> dict[str, Any]:
    """The lowest point of a grid also holds everything below it."""
    return {
        "diffusion": population.diffusion * length**2 / dt,
        "diffusion_share": population.diffusion_share,
        "step_share": population.step_share,
        "sigma": np.sqrt(population.variance) * length,
        "sigma_share": population.variance_share,
    }


def _terms(block: Block, population: Any) -> Float[Array, "term track"]:
    """A quadratic form and a log-determinant for each diagonal, then the number of steps.

    If positions bring their errors, there is a pair for each D instead.
    """
    diffusion, variance, ones = population.diffusion, population.variance, jnp.ones_like(block.lags[:1])
    block = block._replace(blur=population.blur)
    if block.variances is not None:
        found = scaled_terms(block, diffusion[:, None] * ones, 0 * diffusion[:, None] * ones)
    else:
        ratios = jnp.concatenate([variance[0] / diffusion[:0:-1], variance / diffusion[0]])[:, None] * ones
        found = scaled_terms(block, jnp.ones_like(ratios), ratios)
    return lax.optimization_barrier(jnp.concatenate([*lax.optimization_barrier(found), count_steps(block)[None]]))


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
    logs = lax.optimization_barrier(likelihoods + prior[..., None])
    heights = lax.optimization_barrier(jnp.exp(logs - logs.max(axis=(0, 1))[None, None]))
    over_diffusion, over_variance = heights.sum(axis=1), heights.sum(axis=0)
    total = sum_rows(over_variance)
    return over_diffusion / total[None], over_variance / total[None]
