"""vbSPT (Persson et al. 2013): a variational Bayes hidden Markov model of the steps.

In state j a step over n frames has the density (g/πn)^(d/2) exp(-g |Δ|²/n), with g = 1/(4 D dt). The model has
no localisation error, so its D is really D + σ²/dt. The chain moves once for each step, whatever its span.
"""

import math
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array, Int8

from mcbench.core.blocks import Block
from mcbench.core.data import Data, StoredBatch
from mcbench.core.errors import Undetermined
from mcbench.core.methods import UNLABELLED, Classifier, Fit, Fitting
from mcbench.core.model import Model
from mcbench.likelihood.cdf import count_squares
from mcbench.likelihood.hmm import Posterior, forward_backward
from mcbench.numerics import histogram
from mcbench.numerics.fused import best_state, sum_axes, sum_rows
from mcbench.numerics.squarem import Ascent, ascend

TOLERANCE = 2e-8  # gain in the bound for each step of data, below which a fit has converged

_PRIOR_SHAPE, _START_WEIGHT, _ROW_WEIGHT, _PRIOR_DWELL = 5, 5, 20, 10
_START_SPREADS = (3, 30, 1000)  # fastest over slowest D, for each restart


class Expected(NamedTuple):
    """The parameters as the E step needs them."""

    start: np.ndarray  # exp E[ln π]
    transition: np.ndarray  # exp E[ln A]
    log_precision: np.ndarray  # E[ln g]
    precision: np.ndarray  # E[g]


class Belief(NamedTuple):
    """Dirichlet weights of the first state and of each row of transitions, and each g's gamma law."""

    start: np.ndarray
    transition: np.ndarray
    shape: np.ndarray
    rate: np.ndarray

    @classmethod
    def prior(cls, states: int, guess: float) -> Self:
        """`guess` is a typical D."""
        leaving = (1 - np.eye(states)) / max(states - 1, 1) / _PRIOR_DWELL
        rows = _ROW_WEIGHT * (leaving + np.diag(1 - leaving.sum(axis=1)))
        ones = np.ones(states)
        return cls(ones * _START_WEIGHT / states, rows, ones * _PRIOR_SHAPE, ones * 4 * _PRIOR_SHAPE * guess)

    @classmethod
    def from_point(cls, point: np.ndarray) -> Self:
        states = (math.isqrt(9 + 4 * len(point)) - 3) // 2
        start, shape, rate, *rows = np.exp(point).reshape(-1, states)
        return cls(start, np.array(rows), shape, rate)

    def point(self) -> np.ndarray:
        return np.log(np.vstack([self.start, self.shape, self.rate, self.transition])).ravel()

    def expected(self) -> Expected:
        start, transition = (np.exp(_expected_logs(weights)) for weights in (self.start, self.transition))
        return Expected(
            start, transition, scipy.special.digamma(self.shape) - np.log(self.rate), self.shape / self.rate
        )

    def divergence(self, prior: "Belief") -> float:
        """Kullback-Leibler, from the prior."""
        gamma = (
            (self.shape - prior.shape) * scipy.special.digamma(self.shape)
            - scipy.special.gammaln(self.shape)
            + scipy.special.gammaln(prior.shape)
        )
        gamma += prior.shape * np.log(self.rate / prior.rate) + self.shape * (prior.rate / self.rate - 1)
        return gamma.sum() + _dirichlet(self.start, prior.start) + _dirichlet(self.transition, prior.transition)


class Vbspt(Classifier[Expected]):
    name, summary = "vbspt", "fits a hidden Markov model to the steps"
    fitting, chooses_states = Fitting.ALWAYS, True

    def fit(self, data: Data, states: int) -> Fit[Expected]:
        """The model is not the simulator's, so it is fitted even when the true parameters are known."""
        ascent = data.cached(optimise, states)
        if states > 1 and ascent.history[-1] <= data.cached(optimise, 1).history[-1]:
            raise Undetermined("The variational bound of vbspt favours one state.")
        if not ascent.converged:
            raise Undetermined("The fit of vbspt did not converge.")
        belief = Belief.from_point(ascent.point)
        order = np.argsort(belief.shape / belief.rate)
        belief = Belief(
            belief.start[order], belief.transition[np.ix_(order, order)], belief.shape[order], belief.rate[order]
        )
        steps = belief.shape - _PRIOR_SHAPE
        # As in vbSPT, a state lasts 1 / (1 - its chance to stay) steps.
        chances = belief.transition / belief.transition.sum(axis=1, keepdims=True)
        rates = (chances - np.eye(states)) / data.census.mean_span
        model = Model(belief.rate / (4 * (belief.shape - 1)), np.full(states, np.nan), steps / steps.sum(), rates=rates)
        noisy = data.census.mean_product < -0.1 * data.census.mean_square
        warning = "vbspt has no localisation error in its model. Here that raises its D, and can make up a state."
        return Fit(belief.expected(), model, (warning,) * noisy)

    def label(self, batch: StoredBatch, parameters: Expected) -> Int8[Array, "block step track"]:
        return batch.run(_label, parameters)

    def probabilities(self, batch: StoredBatch, parameters: Expected) -> Array:
        return batch.run(_probabilities, parameters)

    def evidence(self, data: Data, states: int) -> float:
        """The variational bound."""
        return data.cached(optimise, states).history[-1]


def optimise(data: Data, states: int) -> Ascent:
    """Try each start briefly, and take the best one to convergence."""
    guess, steps = data.census.mean_square / 2, data.census.steps
    prior = Belief.prior(states, typical_diffusion(data))

    def step(point: np.ndarray) -> tuple[np.ndarray, float]:
        following, bound = update(data, prior, Belief.from_point(point))
        return following.point(), bound

    def start(spread: float) -> np.ndarray:
        diffusion, weight = 1.5 * guess / np.geomspace(1, spread, states), steps / states
        shape = prior.shape + weight * data.dims / 2
        return Belief(prior.start, prior.transition * (1 + weight / _ROW_WEIGHT), shape, 4 * diffusion * shape).point()

    tolerance = max(TOLERANCE * steps, 1e-4)
    tries = [ascend(step, start(spread), tolerance, 2) for spread in _START_SPREADS[: 1 if states == 1 else None]]
    best = max(tries, key=lambda ascent: ascent.history[-1])
    rest = best if best.converged else ascend(step, best.point, tolerance, 500)
    return rest if rest is best else rest._replace(history=best.history + rest.history)


def typical_diffusion(data: Data) -> float:
    """From the geometric mean of the squared steps. Their plain mean would set the prior against slow states."""
    squares = histogram.even_quantiles(count_squares(data), 200)
    return (
        float(
            np.exp(np.log(squares.clip(1e-6 * data.census.mean_square)).mean() - scipy.special.digamma(data.dims / 2))
        )
        / 4
    )


def update(data: Data, prior: Belief, belief: Belief) -> tuple[Belief, float]:
    """One E step and M step, and the bound at `belief`. With gaps the bound leaves out a constant."""
    counts, log_evidence = data.total(_statistics, belief.expected())
    following = Belief(*(weight + count for weight, count in zip(prior, counts, strict=True)))
    return following, float(log_evidence - belief.divergence(prior))


def _squares(block: Block) -> Array:
    return sum_axes(block.steps**2) / jnp.maximum(block.spans, 1)


def _posterior(block: Block, expected: Expected) -> Posterior:
    heights = block.steps.shape[1] / 2 * (expected.log_precision - math.log(math.pi))
    log_emissions = heights[None, :, None] - expected.precision[None, :, None] * _squares(block)[:, None]
    return forward_backward(jnp.asarray(log_emissions), block.spans > 0, *map(jnp.asarray, expected[:2]))


def _probabilities(block: Block, expected: Expected) -> Array:
    return _posterior(block, expected).states


def _label(block: Block, expected: Expected) -> Int8[Array, "step track"]:
    return jnp.where(block.spans > 0, best_state(_probabilities(block, expected)), UNLABELLED).astype(jnp.int8)


def _statistics(block: Block, expected: Expected) -> tuple[tuple[Array, ...], Array]:
    states, transitions, log_evidence = _posterior(block, expected)
    shape, rate = block.steps.shape[1] / 2 * sum_rows(states), sum_rows(states * _squares(block)[:, None])
    *counts, total = (a.astype(jnp.float64).sum(axis=-1) for a in (states[0], transitions, shape, rate, log_evidence))
    return tuple(counts), total


def _expected_logs(weights: np.ndarray) -> np.ndarray:
    return scipy.special.digamma(weights) - scipy.special.digamma(weights.sum(axis=-1, keepdims=True))


def _dirichlet(weights: np.ndarray, prior: np.ndarray) -> float:
    def log_beta(values: np.ndarray) -> float:
        return scipy.special.gammaln(values).sum() - scipy.special.gammaln(values.sum(axis=-1)).sum()

    return log_beta(prior) - log_beta(weights) + ((weights - prior) * _expected_logs(weights)).sum()
