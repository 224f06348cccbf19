"""The global minimum of a smooth function on [-1, 1], from its values at a few fixed points."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.polynomial import chebyshev

from mcbench.numerics.schedule import barrier

_GRID_PER_NODE = 3
_NEWTON_STEPS = 3


def nodes(count: int) -> Float[np.ndarray, " node"]:
    """Where `minimise` needs the function: the Chebyshev extrema, both ends included."""
    return chebyshev.chebpts2(count)


def minimise(values: Float[Array, "node track"]) -> Float[Array, " track"]:
    """Where the polynomial through `values` is lowest. An end of the interval is returned exactly."""
    count = len(values)
    grid = np.linspace(-1, 1, _GRID_PER_NODE * count + 1)
    series = np.linalg.inv(chebyshev.chebvander(nodes(count), count - 1))
    maps = [chebyshev.chebval(grid, series).T, chebyshev.chebder(series), chebyshev.chebder(series, 2)]
    mapped = _apply(np.vstack(maps), barrier(values))
    heights, slopes, curvatures = jnp.split(mapped, np.cumsum([len(rows) for rows in maps[:-1]]))

    lowest, point = heights[0], jnp.full_like(heights[0], -1)
    for height, candidate in zip(heights[1:], grid[1:].tolist(), strict=True):
        lowest, point = jnp.minimum(height, lowest), jnp.where(height < lowest, candidate, point)

    spacing = 2 / (len(grid) - 1)
    low, high = jnp.maximum(point - spacing, -1), jnp.minimum(point + spacing, 1)
    for _ in range(_NEWTON_STEPS):
        # Where the polynomial is not convex, the floor sends the step downhill to the bracket's end.
        curvature = jnp.maximum(_evaluate(curvatures, point), 1e-6)
        point = jnp.clip(point - _evaluate(slopes, point) / curvature, low, high)
    return barrier(point)


def interpolant(values: Float[Array, "node track"]) -> Callable[[Float[Array, "trial track"]], Array]:
    """The polynomial through `values`."""
    series = _apply(np.linalg.inv(chebyshev.chebvander(nodes(len(values)), len(values) - 1)), values)
    return lambda points: values[:1] + _evaluate(series[:, None], points)


def _apply(matrix: Float[np.ndarray, "row node"], values: Float[Array, "node track"]) -> Float[Array, "row track"]:
    """The matrix times the values' offsets from the first. At this size XLA's own product is three times slower."""
    offsets = barrier(values[1:] - values[:1])
    columns = matrix.T[1:, :, None].astype(values.dtype)
    terms = [offset[None] * column for offset, column in zip(offsets, columns, strict=True)]
    return barrier(sum(terms[1:], terms[0]))


def _evaluate(coefficients: Float[Array, "degree track"], point: Float[Array, " track"]) -> Float[Array, " track"]:
    """Clenshaw's sum of a Chebyshev series."""
    current, following = coefficients[-1], jnp.zeros_like(point)
    for coefficient in coefficients[-2:0:-1]:
        current, following = 2 * point * current + (coefficient - following), current
    return point * current + (coefficients[0] - following)
