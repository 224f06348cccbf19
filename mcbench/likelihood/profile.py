"""The likelihood of free diffusion along the one direction that has to be searched: the ratio of noise to motion.

The covariance's scale has a closed form. Along the coordinate of `Profile.shape` what is left is so smooth that a
polynomial through about ten exact values follows all of it, second maxima and both ends included.
"""

import math
from typing import NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, Float

from mcbench.core.blocks import Block
from mcbench.likelihood.tridiagonal import Trials, pivot_scale
from mcbench.numerics import chebyshev
from mcbench.numerics.fused import count_steps, log, sum_rows
from mcbench.numerics.schedule import barrier

TOLERANCE = 4e-5
"""Of a search, where float32 will do. It resolves 0.001 in log-likelihood."""


class Profile(NamedTuple):
    """A block's coordinate, which runs from σ² = 0 at point -1 to D = 0 at point 1."""

    steps: Float[Array, " track"]
    duration: Float[Array, " track"]  # frames
    shortest: Float[Array, " track"] | None  # as the block's
    blur: Float[Array, ""]
    rows: int

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls(*barrier((count_steps(block), sum_rows(block.spans))), block.shortest, block.blur, len(block.spans))

    def nodes(self, tolerance: float) -> Float[Array, "node 1"]:
        """Each cuts the polynomial's error by a factor that the distance π and the interval's length fix."""
        half_length = math.log(2 * (max(self.rows, 10) + 1) / math.pi)
        count = math.ceil(-math.log(tolerance) / math.asinh(math.pi / half_length))
        return jnp.asarray(chebyshev.nodes(count), self.duration.dtype)[:, None]

    def shape(self, point: Trials) -> tuple[Trials, Trials]:
        """Motion and noise, up to scale.

        The profile is singular only where noise/motion lies between about -far and -near. The point is
        linear in log((ratio + near) / (ratio + far)), which puts all those values π from the real axis.
        """
        count, duration = (jnp.expand_dims(each, range(point.ndim - 1)) for each in (self.steps, self.duration))
        shortest = 1 if self.shortest is None else self.shortest.reshape(count.shape)
        near, far = shortest / 4, (count + 1) * (duration + shortest) / math.pi**2
        z = jnp.exp(log((far - self.blur) / (near - self.blur)) * (point - 1) / 2)
        motion, noise = 1 - z, far * z - near
        inverse = 1 / pivot_scale(motion, noise, duration / count)
        return barrier((motion * inverse, noise * inverse))

    def variance(self, point: Trials, motion: Trials, noise: Trials) -> Trials:
        """σ², up to the same scale. It is exactly 0 at its end of the interval."""
        return jnp.where(point == -1, 0, jnp.maximum(noise + self.blur * motion, 0))
