"""The optimised least-squares fit of the MSD curve (Michalet and Berglund 2012), for tracks with gaps."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from mcbench.core.blocks import Block
from mcbench.core.estimates import Estimate
from mcbench.core.methods import Estimator
from mcbench.numerics.fused import count_steps, sum_rows
from mcbench.numerics.msd import Curve, Positions, extend_curve, start_curve


class _Search(NamedTuple):
    curve: Curve
    for_intercept: Int[Array, " track"]  # MSD points to fit
    for_slope: Int[Array, " track"]
    tried: Bool[Array, "point track"]
    settled: Bool[Array, " track"]


class Olsf(Estimator[None]):
    name, summary = "olsf", "fits a line to the first MSD points"
    min_steps, needs_even_times = 4, True

    def estimate(self, block: Block, parameters: None) -> Estimate:
        """Fit a line to the first MSD points, choose their number from that fit, and repeat until it recurs."""
        path, positions = Positions.of(block), count_steps(block) + 1
        # The rule never asks for more points than this, at any length.
        capacity = int(0.564 * (len(block.spans) + 1)) + 2
        index = jnp.arange(1, capacity + 1)[:, None]

        def refine(search: _Search) -> _Search:
            curve = extend_curve(search.curve, path, search.for_slope.max())
            intercept, slope = _line(curve, search.for_slope)
            ratio = jnp.where(intercept <= 0, 0, jnp.where(slope <= 0, jnp.inf, intercept / slope))
            for_intercept, for_slope = _optimal_points(ratio, jnp.maximum(positions, 5))
            for_intercept = jnp.where(search.settled, search.for_intercept, for_intercept)
            for_slope = jnp.where(search.settled, search.for_slope, for_slope)
            tried = search.tried | (index == search.for_slope[None])
            return _Search(curve, for_intercept, for_slope, tried, (tried & (index == for_slope[None])).any(axis=0))

        first = jnp.maximum(2, positions.astype(jnp.int32) // 10)
        start = _Search(
            start_curve(path, capacity), first, first, jnp.zeros((capacity, len(first)), bool), positions < 5
        )
        search = lax.while_loop(lambda search: ~search.settled.all(), refine, start)

        curve = extend_curve(search.curve, path, search.for_intercept.max())
        dims = block.steps.shape[1]
        diffusion = _line(curve, search.for_slope)[1] / (2 * dims)
        return Estimate.of(diffusion, _line(curve, search.for_intercept)[0] / (2 * dims) + 2 * block.blur * diffusion)


def _line(curve: Curve, points: Int[Array, " track"]) -> tuple[Float[Array, " track"], Float[Array, " track"]]:
    """Intercept and slope of the unweighted line through each track's first points."""
    used = jnp.arange(len(curve.lags))[:, None] < points[None]
    lag, msd = (sum_rows(jnp.where(used, values, 0)) / points for values in (curve.lags, curve.msd))
    offset, rise = jnp.where(used, curve.lags - lag[None], 0), jnp.where(used, curve.msd - msd[None], 0)
    slope = sum_rows(offset * rise) / sum_rows(offset**2)
    return msd - slope * lag, slope


def _optimal_points(ratio: Array, positions: Array) -> tuple[Int[Array, " track"], Int[Array, " track"]]:
    """Points for the intercept and for the slope, given their ratio."""

    def blend(wanted: Array, limit: Array) -> Array:
        # The nudge keeps a limit that is a whole number from rounding down.
        points = jnp.where(jnp.isinf(ratio), limit + 1e-4, (wanted**-3 + limit**-3) ** (-1 / 3))
        return jnp.maximum(2, jnp.nan_to_num(points).astype(jnp.int32))

    return (
        blend(2 + 1.6 * ratio**0.51, 3 + (4.5 * positions**0.4 - 8.5) ** 1.2),
        blend(2 + 1.35 * ratio**0.6, 0.8 + 0.564 * positions),
    )
