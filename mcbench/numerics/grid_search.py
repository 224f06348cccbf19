"""The lowest point of a function of one variable, for every track at once, without derivatives."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from mcbench.numerics.fused import best_state
from mcbench.numerics.schedule import barrier

_POINTS = 8


def grid_minimum(
    cost: Callable[[Float[Array, "trial track"]], Float[Array, "trial track"]],
    start: Float[Array, " track"],
    sweeps: int,
    rounds: int,
) -> tuple[Float[Array, " track"], Float[Array, " track"]]:
    """The best point in [-1, 1] and its cost, which is never above that at `start`. NaN counts as infinite.

    `sweeps` interleaved grids cover the interval, and each of the `rounds` after them looks 4.5 times
    closer around the best point so far. An end is returned exactly.
    """
    spacing, place = 2 / (_POINTS * sweeps - 1), jnp.arange(_POINTS, dtype=start.dtype)[:, None]
    around = (place - _POINTS // 2 + (place >= _POINTS // 2)) / 4.5

    def look(index: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        turn = index.astype(start.dtype) - 1
        grid = jnp.where(turn < 0, start[None], -1 + (1 + 1e-6) * spacing * (turn + sweeps * place))
        near = best[0][None] + spacing * 4.5 ** (sweeps - turn) * around
        points = barrier(jnp.clip(jnp.where(turn < sweeps, grid, near), -1, 1))
        costs = barrier(jnp.nan_to_num(cost(points), nan=jnp.inf, posinf=jnp.inf))
        points, costs = jnp.concatenate([best[0][None], points]), jnp.concatenate([best[1][None], costs])
        chosen = best_state(-costs[None])
        return jnp.take_along_axis(points, chosen, 0)[0], jnp.take_along_axis(costs, chosen, 0)[0]

    return lax.fori_loop(0, 1 + sweeps + rounds, look, (start, jnp.full_like(start, jnp.inf)))
