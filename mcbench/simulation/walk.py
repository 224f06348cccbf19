"""Brownian motion with blur and localisation error, at the frames that were seen."""

import itertools
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike, DTypeLike
from jaxtyping import Array, Float, Float32, Int

from mcbench.blocks import Block, Truth
from mcbench.experiment import Experiment
from mcbench.simulation.noise import Noise, Source
from mcbench.simulation.sampling import Sampling, sample_frames


class Setting(NamedTuple):
    """Everything about an experiment but the sizes of D and σ. Cells that share it share their walks."""

    sampling: Sampling
    diffusions: tuple[float, ...]  # over the fastest
    thresholds: tuple[float, ...]  # cumulative shares of the populations, without the last
    sigma_spread: float
    blur: float

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        fastest, shares = experiment.diffusions[0] or 1, experiment.fractions
        return cls(
            Sampling.of(experiment),
            tuple(diffusion / fastest for diffusion in experiment.diffusions),
            tuple(total / sum(shares) for total in itertools.accumulate(shares[:-1])),
            experiment.sigma_spread,
            experiment.blur,
        )


class Walk(NamedTuple):
    """A block of tracks with D·dt = 1 for the fastest and a median σ of 1, motion and error kept apart."""

    motion: Float[Array, "step dim track"]
    error: Float[Array, "step dim track"]
    lags: Float[Array, "step track"]
    blur: Float[Array, ""]
    truth: Truth
    population: Int[Array, " track"]
    first_frame: Float32[Array, " track"]  # -1 if the molecule was never seen


def walk(noise: Noise, setting: Setting, rows: int, dims: int, dtype: DTypeLike) -> Walk:
    """Draw a block of tracks. Every draw and choice is made in float32, so both precisions see the same tracks."""

    def draw(source: Source) -> Array:
        return noise.normal(source, rows + 1, dims).astype(dtype)

    first, lags = sample_frames(setting.sampling, noise, rows)
    for_population = noise.uniform(Source.POPULATION)[0]
    population = sum((for_population > share for share in setting.thresholds), jnp.zeros(first.shape, jnp.int32))
    diffusion = jnp.stack(setting.diffusions)[population].astype(dtype)
    sigma = jnp.exp(setting.sigma_spread * noise.normal(Source.SIGMA)[0, 0]).astype(dtype)
    lags, blur = lags.astype(dtype), jnp.asarray(setting.blur, dtype)

    # Blur leaves a step the variance lag - 2R and gives neighbours the covariance R, both in units
    # of 2 D dt. A number shared by the two steps around each position does exactly that.
    free, error = draw(Source.MOTION), draw(Source.ERROR)
    shared = lax.cond(blur > 0, lambda: draw(Source.BLUR), lambda: jnp.zeros_like(free))
    motion = jnp.sqrt(jnp.maximum(lags - 4 * blur, 0))[:, None] * free[1:] + jnp.sqrt(blur) * (shared[1:] + shared[:-1])
    seen = lags[:, None] > 0
    return Walk(
        jnp.where(seen, jnp.sqrt(2 * diffusion)[None, None] * motion, 0),
        jnp.where(seen, sigma[None, None] * (error[1:] - error[:-1]), 0),
        lags,
        blur,
        Truth(diffusion, sigma**2),
        population,
        first,
    )


def observe(walk: Walk, step_length: ArrayLike, sigma: ArrayLike) -> tuple[Block, Truth]:
    """The walk at this √(D·dt) and σ."""
    steps = lax.optimization_barrier(step_length * walk.motion + sigma * walk.error)
    truth = Truth(step_length**2 * walk.truth.diffusion, sigma**2 * walk.truth.variance)
    return Block(steps, walk.lags, walk.blur), truth
