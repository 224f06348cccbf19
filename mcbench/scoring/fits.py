"""Scores the parameters that a method fits to a whole data set. The data set is the independent unit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcbench.config.experiment import Experiment
from mcbench.core.errors import InputError, MethodError, Undetermined
from mcbench.core.estimates import INTERVAL_DROP
from mcbench.core.methods import MAX_CLASSES, Classifier, Description, Estimator, Method
from mcbench.core.quantities import DIFFUSION, LIFETIME, OCCUPANCY, SIGMA, Quantity
from mcbench.engine.dataset import DataSet
from mcbench.engine.devices import Place
from mcbench.engine.labelling import fit_classifier, score_state_counts
from mcbench.scoring.monte_carlo import UNDEFINED, Metric, Moments, columns, share
from mcbench.scoring.scorer import (
    Cell,
    Columns,
    Entry,
    Need,
    Notes,
    Record,
    Records,
    Scorer,
    Statistics,
    Task,
    alone,
    as_columns,
    joined_notes,
)
from mcbench.simulation.setting import true_model


@dataclass(frozen=True, kw_only=True)
class FitScorer(Scorer[Method]):
    """A record has the number of states that was fitted, and then each parameter's relative error and its coverage."""

    chooses_states: bool = False  # whether classifiers do, or are told the true number

    name = "fits"

    def check(self, cell: Cell[Method]) -> None:
        if self.known or self.reference is not None:
            raise InputError("Scoring fits takes neither known nor reference. Remove them, or remove score.")
        states = len(cell.experiment.diffusions)
        if states > MAX_CLASSES or not cell.experiment.step_length:
            raise InputError(f"Fits are scored on up to {MAX_CLASSES} values of diffusion, the fastest above 0.")
        for method in cell.methods:
            if not method.describes:
                raise InputError(f"{method.name} fits no parameter of a whole data set, so it has no fit to score.")
            if self.chooses_states and not (isinstance(method, Classifier) and method.chooses_states):
                raise InputError(f"{method.name} cannot choose the number of states. Remove it, or remove states.")
            if isinstance(method, Classifier) and not self.chooses_states:
                method.check(states)

    def needs(self, cells: Sequence[Cell[Method]], records: Records) -> Iterator[Need]:
        entries = dict.fromkeys(self.single(method) for cell in cells for method in cell.methods)
        for replicate in range(cells[0].replicates):
            if lacking := tuple(entry for entry in entries if not records.covered(cells[0], replicate, entry)):
                yield Need(replicate, 0, lacking)

    def statistics(self, task: Task[Method], place: Place) -> Statistics:
        ((experiment,),) = task.experiments
        # As when their estimates are scored, estimators get float64 beyond the limits of float32.
        precision = task.layout.dtype if isinstance(task.entries[0].methods[0], Estimator) else self.precision
        data, statistics = self.data(task, experiment, place, precision), Statistics({}, {})
        for number, (_, (method,)) in enumerate(task.entries):
            try:
                description, notes = self._fit(method, data, len(experiment.diffusions))
            except (Undetermined, MethodError) as reason:
                description, notes = Description(), Notes.of(reason)
            states = max((values.size for values in description.values.values()), default=0)
            # Parameters of the wrong number of states have no true values.
            is_right = states == len(experiment.diffusions) or isinstance(method, Estimator)
            compared = _compared(description if is_right else Description(), _truth(experiment, method))
            statistics.sums[number], statistics.notes[number, 0] = np.r_[states, compared][None, :, None], notes
        return statistics

    def metrics(self, cells: Sequence[Cell[Method]], records: Records) -> Columns:
        rows = []
        for cell in cells:
            for method in cell.methods:
                fits = records.all(cell, self.single(method))
                note = joined_notes([fit.notes for fit in fits], *_endless(cell.experiment, method, fits))
                rows.append(columns(self._metrics(cell.experiment, method, fits)) | {"note": note})
        table = as_columns(rows, len(cells))
        return {name: table[name] for name in sorted(table, key="note".__eq__)}

    def metric_names(self, cells: Sequence[Cell[Method]]) -> list[str]:
        kinds = {len(cell.experiment.diffusions): cell for cell in cells}.values()
        return list({name: None for cell in kinds for name in self._metrics(cell.experiment, cell.methods[0], [])})

    def units(self, cell: Cell[Method]) -> int:
        return cell.replicates

    def single(self, method: Method) -> Entry[Method]:
        return Entry("choice", (method,)) if self.chooses_states else alone(method)

    def _fit(self, method: Method, data: DataSet, states: int) -> tuple[Description, Notes]:
        if isinstance(method, Estimator):
            return method.describe(data, method.fit(data)), Notes()
        assert isinstance(method, Classifier)
        if self.chooses_states:
            scores = score_state_counts(method, data)
            states = max(scores, key=scores.__getitem__)
        fit = fit_classifier(method, data, states)
        return method.describe(data, fit), Notes(fault=fit.fault, warnings=fit.warnings)

    def _metrics(self, experiment: Experiment, method: Method, fits: list[Record]) -> dict[str, Metric]:
        names = list(_truth(experiment, method))
        answers = np.array([fit.sums for fit in fits if not fit.notes.refusal]).reshape(-1, 1 + 2 * len(names))
        wrong = share((answers[:, 0] != len(experiment.diffusions)).sum(), len(fits))
        metrics = {"failed": share(len(fits) - len(answers), len(fits))}
        metrics["wrong_states"] = wrong if self.chooses_states else UNDEFINED
        for (quantity, state), errors, covered in zip(names, *np.split(answers[:, 1:].T, 2), strict=True):
            stem, moments = _stem(quantity, state), Moments.of(errors)
            coverage = share(np.nansum(covered), np.isfinite(covered).sum())
            metrics |= {f"{stem}_bias": moments.bias, f"{stem}_rmse": moments.rmse, f"{stem}_coverage": coverage}
        return metrics


def _stem(quantity: Quantity, state: int | None) -> str:
    return quantity.name + ("" if state is None else f"_{state}")


def _endless(experiment: Experiment, method: Method, fits: list[Record]) -> Iterator[str]:
    """A state that is never seen to end has an infinite lifetime. The other data sets alone make it look too short."""
    for place, parameter in enumerate(_truth(experiment, method), 1):
        if count := sum(np.isinf(fit.sums[place]) for fit in fits):
            yield f"{_stem(*parameter)} was infinite in {count} of {len(fits)} data sets, which its metrics leave out."


def _truth(experiment: Experiment, method: Method) -> dict[tuple[Quantity, int | None], float]:
    """Each parameter of each state, in the blocks' units; NaN if the experiment gives it no one value.

    An estimator fits one value for all states, which has a truth only where they agree. Where σ differs between
    tracks, one σ for them all stands for their root mean square.
    """
    states, count = experiment.states, len(experiment.diffusions)
    sigmas = np.sqrt(true_model(experiment, np.array(states.start)).variance) * experiment.step_length
    values = {DIFFUSION: np.array(experiment.diffusions), SIGMA: sigmas}
    if isinstance(method, Estimator):
        agreed = {quantity: np.nan if np.ptp(each) else each[0] for quantity, each in values.items()}
        return {(quantity, None): value / experiment.units.of(quantity.unit) for quantity, value in agreed.items()}
    # Place and uneven loss leave the shares of the steps no closed form.
    is_stationary = not states.places and not np.ptp(experiment.by_state("bleaching"))
    values[OCCUPANCY] = np.array(states.start) if is_stationary else np.full(count, np.nan)
    values[LIFETIME] = np.full(count, np.nan) if states.rates is None else -1 / states.rates.diagonal()
    return {
        (quantity, state): value / experiment.units.of(quantity.unit)
        for quantity, each in values.items()
        for state, value in enumerate(each)
    }


def _compared(description: Description, truth: dict[tuple[Quantity, int | None], float]) -> np.ndarray:
    """Each parameter's relative error, and then whether each one's 95% interval holds the truth. NaN is unknown."""

    def listed(by_quantity: dict[Quantity, Any]) -> np.ndarray:
        return np.array([np.ravel(by_quantity[q])[state or 0] if q in by_quantity else np.nan for q, state in truth])

    true, values, errors = np.array(list(truth.values())), listed(description.values), listed(description.errors)
    covered = np.abs(values - true) <= math.sqrt(INTERVAL_DROP) * errors
    return np.r_[values / np.where(true > 0, true, np.nan) - 1, np.where(np.isnan(errors + true), np.nan, covered)]
