"""Windowed MLE: the state under which a window's steps, taken as independent, are likeliest."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Int8

from mcbench.classifiers.windowed import Windowed
from mcbench.core.blocks import Block
from mcbench.core.data import Data, StoredBatch
from mcbench.core.methods import UNLABELLED, Fit
from mcbench.likelihood.cdf import doubts
from mcbench.numerics.fused import best_state, log, sum_axes
from mcbench.numerics.schedule import barrier
from mcbench.numerics.windows import complete, window_sums


class StepVariances(NamedTuple):
    segment: Any
    variances: Any  # of each state's one-frame step
    growth: Any  # with each dark frame


class Mle(Windowed[StepVariances]):
    name, summary = "mle", "takes the likeliest state for each window's steps"

    def fit(self, data: Data, states: int) -> Fit[StepVariances]:
        model = self.model(data, states)
        # The floor keeps an immobile state without localisation error from having no width at all.
        variances = np.maximum(model.step_variance(data.blur), 1e-8 * data.census.mean_square)
        return Fit(StepVariances(self.segment, variances, 2 * model.diffusion), model, doubts(model))

    def label(self, batch: StoredBatch, parameters: StepVariances) -> Int8[Array, "block step track"]:
        return batch.run(_label, parameters)


def measure(
    block: Block, segment: Int[Array, ""], variances: Float[Array, " state"], growth: Float[Array, " state"]
) -> Float[Array, "step slower track"]:
    """Each slower state's log-likelihood ratio to the fastest. A dark frame adds `growth` to a step's variance."""
    variance = variances[None, :, None] + growth[None, :, None] * jnp.maximum(block.spans - 1, 0)[:, None]
    fastest, slower = variance[:, :1], variance[:, 1:]
    square = sum_axes(block.steps**2)[:, None]
    ratios = (block.steps.shape[1] * log(fastest / slower) + square * (1 / fastest - 1 / slower)) / 2
    return window_sums(ratios, segment, segment - 1, len(block.spans)).astype(block.steps.dtype)


def _label(block: Block, parameters: StepVariances) -> Int8[Array, "step track"]:
    ratios = barrier(measure(block, *parameters))
    best = best_state(jnp.concatenate([jnp.zeros_like(ratios[:, :1]), ratios], axis=1))
    return jnp.where(complete(block, parameters.segment), best, UNLABELLED).astype(jnp.int8)
