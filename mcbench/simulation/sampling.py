"""Which frames of a track are seen: blinking, length, bleaching and the tracker's longest gap."""

import math
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float32

from mcbench.config.experiment import Experiment
from mcbench.core.processes import Noise
from mcbench.numerics.fused import running_sum
from mcbench.numerics.schedule import barrier
from mcbench.simulation.noise import Stream

_UNLIMITED = 1e30


class Sampling(NamedTuple):
    """An experiment's timing as numbers that a compiled program takes."""

    dark_share: float  # chance that the first frame is dark
    darkens: float | None  # chance that a dark run follows a seen frame
    run_scale: float  # 1 / ln(chance that a dark run goes on)
    longest_span: float
    shortest: float  # in frames or steps
    lengths: float  # how many different lengths there are
    counts_frames: float  # 1 for `frames`, 0 for `steps`

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        blinking, run = experiment.blinking, experiment.mean_dark_run
        longest = experiment.frames or experiment.most_steps
        shortest = experiment.shortest or longest
        return cls(
            dark_share=blinking if experiment.frames else 0.0,
            # Switching tracks are much cheaper without gaps, which is worth a program of their own.
            darkens=blinking / ((1 - blinking) * run) if blinking or not experiment.states.switches else None,
            run_scale=1 / math.log1p(-1 / run) if run > 1 else 0.0,
            longest_span=_UNLIMITED if experiment.max_gap is None else experiment.max_gap + 1.0,
            shortest=float(shortest),
            lengths=longest - shortest + 1.0,
            counts_frames=float(experiment.frames is not None),
        )


def sample_frames(
    sampling: Sampling, noise: Noise, rows: int, life: ArrayLike
) -> tuple[Float32[Array, " track"], Float32[Array, "step track"]]:
    """Each track's first seen frame (-1 if none) and its spans, for molecules that last `life` frames.

    Dark runs are drawn whole, by inverting their distribution. Steps then come out side by side
    with no holes to close, and a run only grows as `blinking` does, which keeps maps smooth.
    """

    def dark_run(uniforms: Array, chance: float) -> Array:
        return jnp.where(uniforms < chance, 1 + jnp.floor(jnp.log(uniforms / chance) * sampling.run_scale), 0)

    for_length, numbers = noise.uniform(Stream.LENGTH)[0], jnp.arange(rows, dtype=jnp.float32)[:, None]
    length = sampling.shortest + jnp.minimum(jnp.floor(for_length * sampling.lengths), sampling.lengths - 1)
    frames = jnp.minimum(life, jnp.where(sampling.counts_frames, length, _UNLIMITED))
    if sampling.darkens is None:
        first, spans, arrivals = jnp.zeros_like(length), jnp.ones_like(numbers), numbers + 1
    else:
        for_runs = noise.uniform(Stream.DARK, rows + 1)
        first, spans = dark_run(for_runs[0], sampling.dark_share), 1 + dark_run(for_runs[1:], sampling.darkens)
        first, spans = barrier((first, spans))
        # A gap too long to bridge ends the track: nothing after it arrives in time.
        arrivals = first[None] + running_sum(jnp.where(spans > sampling.longest_span, _UNLIMITED, spans))
    seen = (arrivals < frames[None]) & (numbers < length[None])
    return jnp.where(first < frames, first, -1), barrier(jnp.where(seen, spans, 0))
