"""The classifier: which fit it keeps, and what it says of it."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Array, Int8

from mcbench.classifiers.switching import kernels
from mcbench.classifiers.switching.family import expected_occupancy
from mcbench.classifiers.switching.kernels import Smoothing
from mcbench.classifiers.switching.search import PILOT_STEPS, Candidate, Search
from mcbench.config.parameters import OPTIONS
from mcbench.core.data import Data, StoredBatch
from mcbench.core.errors import InputError, Undetermined
from mcbench.core.methods import MAX_CLASSES, Classifier, Description, Fit
from mcbench.core.model import Model
from mcbench.core.quantities import DIFFUSION, LIFETIME, OCCUPANCY, SIGMA
from mcbench.likelihood import cdf
from mcbench.numerics import histogram, newton

_FEWEST_STEPS = 50
_COMPARED_STEPS = 20_000
_WORDS = {2: "two", 3: "three", 4: "four", 5: "five"}
_RARE = 1e-4  # chance of a reversal that counts as sharp
_BRIEF = 0.75  # rate of leaving a state, for each frame


class _Climbed(NamedTuple):
    search: Search
    best: Candidate
    distinct: bool  # whether it beats one state


@dataclass(frozen=True, kw_only=True)
class Switching(Classifier[Smoothing]):
    sigma_model: str = OPTIONS["sigma_model"].default
    outliers: str = OPTIONS["outliers"].default
    history: int | None = None

    name, summary = "switching", "models the states, error, blur, gaps and loss"
    by_frame, chooses_states = True, True

    def check(self, states: int) -> None:
        if excess := kernels.too_many_histories(states * (1 + (self.outliers == "yes")), self.history or 1):
            raise InputError(excess)

    def fit(self, data: Data, states: int) -> Fit[Smoothing]:
        if data.known:
            if data.known.rates is None:
                raise Undetermined("States that are set by place have no true rates to give to switching.")
            return Fit(Smoothing.of(data.known, data, self.history), data.known)
        (_, best, distinct), *others = self._maxima(data, states)
        if not distinct:
            raise Undetermined(f"The data do not support {_WORDS[states]} states: their likelihood favours one state.")
        warnings: tuple[str, ...] = () if best.maximum.converged else ("The fit of switching did not converge.",)
        model = best.model.fastest_first()
        if model.mislinks is not None and self.outliers == "auto":
            warnings += (f"{model.mislinks[0]:.1%} of the spots were taken as mislinked.",)
        rival = others[0].best.model.fastest_first() if others else None
        return Fit(Smoothing.of(model, data, self.history), model, warnings, rival)

    def label(self, batch: StoredBatch, parameters: Smoothing) -> Int8[Array, "block step track"]:
        return batch.run_by_frame(kernels.label, parameters)

    def probabilities(self, batch: StoredBatch, parameters: Smoothing) -> Array:
        return batch.run_by_frame(kernels.probabilities, parameters)

    def evidence(self, data: Data, states: int) -> float:
        """The Bayesian information criterion, as a log-likelihood."""
        return self._maxima(data, states)[0].best.score(data)

    def alternatives(self, data: Data, states: int) -> dict[tuple[int, bool], float]:
        """`evidence` for each (states, whether they switch) near this number, on a sample and without outliers."""
        _require_steps(data)
        sample = data.sample(_COMPARED_STEPS)
        models = [(1, True), *([(states, False), (states, True)] if states > 1 else []), (states + 1, True)]
        searches = {count: Search(data, max(count, 2), self.sigma_model, False) for count in (states, states + 1)}
        return {
            (count, switches): searches[max(count, states)].best(sample, count, switches).score(sample)
            for count, switches in models
            if count <= MAX_CLASSES
        }

    def describe(self, data: Data, fit: Fit[Smoothing]) -> Description:
        states = len(fit.model.diffusion)
        search, best, _ = self._maxima(data, states)[0]
        order, point = np.argsort(-best.model.diffusion), best.maximum.point

        def quantities(point: np.ndarray) -> np.ndarray:
            model = best.family.model(point).reordered(order)
            assert model.rates is not None
            shares, gaps = expected_occupancy(model, data.census), -np.diff(model.diffusion)
            return np.r_[model.diffusion, model.variance, -model.rates.diagonal(), shares, gaps]

        (_, variance, leaving, occupancy, gaps), errors = (
            np.split(values, states * np.arange(1, 5))
            for values in (quantities(point), newton.standard_errors(quantities, point, search.covariances(best)))
        )
        by_quantity = {
            DIFFUSION: errors[0],
            SIGMA: np.sqrt(variance + errors[1]) - np.sqrt(variance),
            OCCUPANCY: errors[3],
            LIFETIME: errors[2] / np.where(leaving > 1e-12, leaving, np.nan) ** 2,
        }
        doubts = _doubts(gaps < 3 * errors[4], leaving <= 2 * errors[2], leaving > _BRIEF) if states > 1 else ()
        return Description(Description.of(fit.model).values | {OCCUPANCY: occupancy}, by_quantity, doubts)

    def _maxima(self, data: Data, states: int) -> list[_Climbed]:
        """Each fit, best first. Any sign of mislinks prompts one with outliers."""
        plain = data.cached(_climb, states, self.sigma_model, self.outliers == "yes")
        # With one state the term would only stand in for a second.
        if self.outliers != "auto" or states == 1 or not _suggests_mislinks(plain.best.model, data):
            return [plain]
        robust = data.cached(_climb, states, self.sigma_model, True)
        return sorted([plain, robust], key=lambda climbed: -climbed.best.score(data))


def _doubts(close: np.ndarray, endless: np.ndarray, brief: np.ndarray) -> tuple[str, ...]:
    return (
        *(f"The data cannot tell the D of states {j} and {j + 1} apart." for j in np.flatnonzero(close)),
        *(f"State {j} may never be left: its lifetime has no upper limit." for j in np.flatnonzero(endless)),
        *(f"State {j} lasts about a frame or less, as mislinked spots do." for j in np.flatnonzero(brief)),
    )


def _suggests_mislinks(model: Model, data: Data) -> bool:
    """A state as brief as one spot, or more sharp reversals than the widest state could make."""
    assert model.rates is not None
    counts = cdf.count_turns(data)
    widest = np.max(4 * model.diffusion + 6 * (model.variance - 2 * data.blur * model.diffusion))
    sharp = counts[histogram.EDGES[:-1] > widest * scipy.special.chdtri(data.dims, _RARE)].sum()
    too_many = not data.has_variances and sharp > 3 + 3 * _RARE * counts.sum()
    return too_many or -model.rates.diagonal().min() > _BRIEF


def _require_steps(data: Data) -> None:
    if data.census.steps < _FEWEST_STEPS:
        raise Undetermined(
            f"The data are too few: states need {_FEWEST_STEPS} steps, and there are {data.census.steps}."
        )


def _climb(data: Data, states: int, sigma_model: str, outliers: bool) -> _Climbed:
    _require_steps(data)
    search = Search(data, states, sigma_model, outliers)
    for size in (PILOT_STEPS * 8**power for power in itertools.count()):
        sample = data.sample(size)
        best = search.best(sample, states)
        if not np.isfinite(best.maximum.sums.value):
            raise Undetermined("The likelihood of switching is not finite on these tracks.")
        distinct = states == 1 or best.score(sample) > search.best(sample, 1).score(sample)
        if sample is data:
            return _Climbed(search, best, distinct)
        if distinct:
            break
    return _Climbed(search, search.widen(data, search.refine(data, best.family, best.model)), True)
