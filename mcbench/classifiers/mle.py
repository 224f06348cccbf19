"""Windowed MLE: the state under which a window's steps, taken as independent, are likeliest."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from mcbench.classifiers.cdf import doubts, state_model
from mcbench.classifiers.threshold import require_windows
from mcbench.core.blocks import Block
from mcbench.core.fitting import UNLABELLED, Data, Fit, Options
from mcbench.numerics.fused import best_state, log, sum_axes
from mcbench.numerics.windows import complete, window_sums


def fit(data: Data, states: int, options: Options) -> Fit:
    require_windows(data, options.segment)
    model = state_model(data, states)
    # The floor keeps an immobile state without localisation error from having no width at all.
    variances = np.maximum(model.step_variance(data.blur), 1e-8 * data.census.mean_square)
    return Fit((options.segment, variances, 2 * model.diffusion), model, doubts(model))


def measure(
    block: Block, segment: Int[Array, ""], variances: Float[Array, " state"], growth: Float[Array, " state"]
) -> Float[Array, "step slower track"]:
    """Each slower state's log-likelihood ratio to the fastest. A dark frame adds `growth` to a step's variance."""
    variance = variances[None, :, None] + growth[None, :, None] * jnp.maximum(block.lags - 1, 0)[:, None]
    fastest, slower = variance[:, :1], variance[:, 1:]
    square = sum_axes(block.steps**2)[:, None]
    ratios = (block.steps.shape[1] * log(fastest / slower) + square * (1 / fastest - 1 / slower)) / 2
    return window_sums(ratios, segment, segment - 1, len(block.lags)).astype(block.steps.dtype)


def label(block: Block, parameters: Any) -> Int[Array, "step track"]:
    ratios = lax.optimization_barrier(measure(block, *parameters))
    best = best_state(jnp.concatenate([jnp.zeros_like(ratios[:, :1]), ratios], axis=1))
    return jnp.where(complete(block, parameters[0]), best, UNLABELLED)
