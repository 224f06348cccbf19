"""The maximum likelihood fit of the switching model, from its own starting values."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcbench.classifiers.switching import kernels
from mcbench.classifiers.switching.family import Family, chain
from mcbench.core.data import Data
from mcbench.core.model import Model
from mcbench.likelihood import cdf
from mcbench.numerics import histogram, newton

PILOT_STEPS = 110_000
"""Starts are compared on a sample of this size, so that a large data set takes only a few passes."""

_CURVATURE_STEPS = 330_000


class Candidate(NamedTuple):
    family: Family
    maximum: newton.Maximum

    @property
    def model(self) -> Model:
        return self.family.model(self.maximum.point)

    def score(self, data: Data) -> float:
        """The Bayesian information criterion, as a log-likelihood."""
        return self.maximum.sums.value - self.family.size / 2 * math.log(data.census.steps)


class Search:
    """Fits on one data set and its samples. All of them share the program for `states` states."""

    def __init__(self, data: Data, states: int, sigma_model: str, outliers: bool) -> None:
        self.data, self.states, self.sigma_model, self.outliers = data, states, sigma_model, outliers
        # The likelihood comes from one filter alone, so it needs a longer history than the labels do.
        self.history = 2 if states * (1 + outliers) <= 6 else 1
        self._squares = histogram.even_quantiles(cdf.count_squares(data), 400) / data.dims

    def best(self, sample: Data, states: int, switches: bool = True) -> Candidate:
        """The best of the starts, taken to convergence."""
        family = replace(self._family(states), switches=switches)
        starts = [self.refine(sample, family, start, 2) for start in self._starts(states)]
        candidate = self.refine(sample, family, max(starts, key=lambda start: start.maximum.sums.value).model)
        return self.widen(sample, candidate)

    def widen(self, sample: Data, candidate: Candidate) -> Candidate:
        """Let track loss and σ (unless `sigma_model` says) differ by state, if that improves the score."""
        count = candidate.family.states
        changes: list[dict[str, Any]] = [{"uneven_loss": True}] * (self.data.census.loss > 0)
        changes += [{"sigmas": count}] * (self.sigma_model == "auto" and candidate.family.sigmas == 1)
        for change in changes if count > 1 else ():
            wider = replace(candidate.family, **change)
            if wider == candidate.family:
                continue
            # The score test says what the change would gain, and saves a fit when that is little.
            sums = self._evaluate(sample, wider)(wider.point(candidate.model))
            sizes = np.sqrt(sums.outer.diagonal()) + 1e-12
            slopes, outer = sums.gradient / sizes, sums.outer / np.outer(sizes, sizes)
            if slopes @ np.linalg.pinv(outer, 1e-8, hermitian=True) @ slopes / 2 > 2 or sample.census.tracks <= 30:
                candidate = max(
                    candidate, self.refine(sample, wider, candidate.model), key=lambda each: each.score(sample)
                )
        return candidate

    def refine(self, sample: Data, family: Family, model: Model, iterations: int = 100) -> Candidate:
        return Candidate(
            family, newton.maximise(self._evaluate(sample, family), family.point(model), family.bounds, iterations)
        )

    def covariances(self, candidate: Candidate) -> list[np.ndarray]:
        """Of the optimiser's point. The curvature takes a pass for each parameter, so it is measured on a sample."""
        sample, (point, sums, _) = self.data.sample(_CURVATURE_STEPS), candidate.maximum
        evaluate = self._evaluate(sample, candidate.family)
        curvature = newton.information(
            evaluate, point, sums if sample is self.data else evaluate(point), candidate.family.bounds
        )
        return newton.covariances(
            curvature * self.data.census.steps / sample.census.steps, sums.outer, self.data.census.tracks
        )

    def _evaluate(self, sample: Data, family: Family) -> newton.Evaluate:
        statistics, reach = kernels.gradients(self.history, self.data.census.loss > 0), kernels.reach(self.data)

        def flat(point: np.ndarray) -> np.ndarray:
            return np.concatenate([np.ravel(array) for array in chain(family.model(point), self.data, self.states)])

        def evaluate(point: np.ndarray) -> newton.ScoreSums:
            arrays, slopes = chain(family.model(point), self.data, self.states), newton.jacobian(flat, point)
            value, gradient, outer = sample.total(statistics, arrays, reach, by_frame=True)
            return newton.ScoreSums(float(value), gradient @ slopes, slopes.T @ outer @ slopes)

        return evaluate

    def _family(self, states: int) -> Family:
        census = self.data.census
        sigmas = 0 if self.data.has_variances else states if self.sigma_model == "state" else 1
        floor = max(0.2 * float(self._squares[:100].mean()), 1e-5 * census.mean_square)
        return Family(states, sigmas, False, self.outliers, floor, census)

    def _starts(self, states: int) -> list[Model]:
        """From a mixture fitted to the squared steps, and from the means of equal parts of them."""
        parts = np.array([part.mean() for part in np.array_split(self._squares[::-1], states)])
        even = np.full(states, 1 / states)
        mixtures = [(np.sqrt(parts * self._squares.mean()), even)]
        if states > 1:
            curve = cdf.fit_curve(cdf.count_squares(self.data), states, self.data.dims)
            mixtures.append((curve.scales / self.data.dims, (curve.shares + 0.02) / (1 + 0.02 * states)))
        return [self._model(*mixture) for mixture in mixtures]

    def _model(self, widths: np.ndarray, shares: np.ndarray) -> Model:
        """`widths` are the states' step variances. Neighbouring steps' covariance says how much of them is noise."""
        census, blur = self.data.census, self.data.blur
        noise = blur * census.mean_square - census.mean_product
        noise = float(np.clip(noise, 0.05 * widths.min(), 0.45 * widths.min()))
        rates = 0.15 * (shares - np.eye(len(shares)))
        diffusion = (widths / 2 - noise) / (1 - 2 * blur)
        return Model(diffusion, np.full(len(shares), noise), shares, shares, rates)
