"""`switching`: the posterior of a model with states, localisation error, blur, gaps and track loss."""

import itertools

import numpy as np
from scipy import special

from mcbench.classifiers import cdf
from mcbench.classifiers.switching.family import expected_occupancy
from mcbench.classifiers.switching.programs import Parameters, label, probabilities
from mcbench.classifiers.switching.search import PILOT_STEPS, Found, Search
from mcbench.core.errors import Undetermined
from mcbench.core.fitting import MAX_CLASSES, Data, Fit, Model, Options
from mcbench.numerics import histogram, newton

__all__ = ["alternatives", "describe", "evidence", "fit", "label", "probabilities"]

_FEWEST_STEPS = 50
_COMPARED_STEPS = 20_000
_WORDS = {2: "two", 3: "three", 4: "four", 5: "five"}
_RARE = 1e-4  # chance of a reversal that counts as sharp
_BRIEF = 0.75  # rate of leaving a state, for each frame


def fit(data: Data, states: int, options: Options) -> Fit:
    if data.known:
        if data.known.rates is None:
            raise Undetermined("States that are set by place have no true rates to give to switching.")
        return Fit(Parameters.of(data.known, data, options.history), data.known)
    (_, found, distinct), *others = data.shared(_maxima, states, options)
    if not distinct:
        raise Undetermined(f"The data do not support {_WORDS[states]} states: their likelihood favours one state.")
    warnings: tuple[str, ...] = () if found.maximum.converged else ("The fit of switching did not converge.",)
    model = found.model.fastest_first()
    if model.mislinks is not None and options.outliers == "auto":
        warnings += (f"{model.mislinks[0]:.1%} of the spots were taken as mislinked.",)
    rival = others[0][1].model.fastest_first() if others else None
    return Fit(Parameters.of(model, data, options.history), model, warnings, rival)


def evidence(data: Data, states: int, options: Options) -> float:
    """The Bayesian information criterion, as a log-likelihood."""
    return data.shared(_maxima, states, options)[0][1].score(data)


def alternatives(data: Data, states: int, options: Options) -> dict[tuple[int, bool], float]:
    """`evidence` for each (states, whether they switch) near this number, on a sample and without outliers."""
    _require_steps(data)
    sample, options = data.sample(_COMPARED_STEPS), options._replace(outliers="no")
    models = [(1, True), *([(states, False), (states, True)] if states > 1 else []), (states + 1, True)]
    searches = {count: Search(data, max(count, 2), options) for count in (states, states + 1)}
    return {
        (count, switches): searches[max(count, states)].best(sample, count, switches).score(sample)
        for count, switches in models
        if count <= MAX_CLASSES
    }


def describe(data: Data, states: int, options: Options) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """The standard errors, and what the data leave open."""
    search, found, _ = data.shared(_maxima, states, options)[0]
    order, spreads = np.argsort(-found.model.diffusion), search.covariances(found)

    def quantities(point: np.ndarray) -> np.ndarray:
        model = found.family.model(point).reordered(order)
        assert model.rates is not None
        return np.r_[
            model.diffusion,
            model.variance,
            -model.rates.diagonal(),
            expected_occupancy(model, data.census),
            -np.diff(model.diffusion),
        ]

    point = found.maximum.point
    (_, variance, leaving, _, gaps), errors = (
        np.split(values, states * np.arange(1, 5))
        for values in (quantities(point), newton.standard_errors(quantities, point, spreads))
    )
    left = np.where(leaving > 1e-12, leaving, np.nan)
    columns = {"diffusion_se": errors[0], "sigma_se": np.sqrt(variance + errors[1]) - np.sqrt(variance)}
    columns |= {"lifetime_se": errors[2] / left**2, "occupancy_se": errors[3]}
    warnings = [
        f"The data cannot tell the D of states {j} and {j + 1} apart." for j in np.flatnonzero(gaps < 3 * errors[4])
    ]
    if states > 1:
        warnings += [
            f"State {j} may never be left: its lifetime has no upper limit."
            for j in np.flatnonzero(leaving <= 2 * errors[2])
        ]
        warnings += [
            f"State {j} lasts about a frame or less, as mislinked spots do." for j in np.flatnonzero(leaving > _BRIEF)
        ]
    return columns, tuple(warnings)


def _maxima(data: Data, states: int, options: Options) -> list[tuple[Search, Found, bool]]:
    """Each fit, best first, and whether it beats one state. Any sign of mislinks prompts a fit with outliers."""
    plain = _climb(data, states, options)
    # With one state the term would only stand in for a second.
    if options.outliers != "auto" or states == 1 or not _suggests_mislinks(plain[1].model, data):
        return [plain]
    return sorted([plain, _climb(data, states, options._replace(outliers="yes"))], key=lambda fit: -fit[1].score(data))


def _suggests_mislinks(model: Model, data: Data) -> bool:
    """A state as brief as one spot, or more sharp reversals than the widest state could make."""
    assert model.rates is not None
    counts = cdf.count_turns(data)
    widest = np.max(4 * model.diffusion + 6 * (model.variance - 2 * data.blur * model.diffusion))
    sharp = counts[histogram.EDGES[:-1] > widest * special.chdtri(data.dims, _RARE)].sum()
    too_many = not data.has_variances and sharp > 3 + 3 * _RARE * counts.sum()
    return too_many or -model.rates.diagonal().min() > _BRIEF


def _require_steps(data: Data) -> None:
    if data.census.steps < _FEWEST_STEPS:
        raise Undetermined(
            f"The data are too few: states need {_FEWEST_STEPS} steps, and there are {data.census.steps}."
        )


def _climb(data: Data, states: int, options: Options) -> tuple[Search, Found, bool]:
    _require_steps(data)
    search = Search(data, states, options)
    for size in (PILOT_STEPS * 8**power for power in itertools.count()):
        sample = data.sample(size)
        found = search.best(sample, states)
        if not np.isfinite(found.maximum.sums.value):
            raise Undetermined("The likelihood of switching is not finite on these tracks.")
        distinct = states == 1 or found.score(sample) > search.best(sample, 1).score(sample)
        if sample is data:
            return search, found, distinct
        if distinct:
            break
    return search, search.widen(data, search.refine(data, found.family, found.model)), True
