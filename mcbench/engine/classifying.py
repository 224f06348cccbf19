"""Runs a spec of classifiers. Each task simulates one data set, and fits and scores every method on it."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from mcbench.engine.batches import by_track
from mcbench.engine.datasets import DataSet, Part, simulated
from mcbench.engine.devices import Progress, map_in_order, thread_count
from mcbench.engine.label_scores import Score, Tally, counter
from mcbench.errors import InputError
from mcbench.experiment import Experiment
from mcbench.fitting import Fit, Model, Options, Undetermined
from mcbench.likelihood.fused import count_codes
from mcbench.likelihood.runs import enforce_duration
from mcbench.registry import Method
from mcbench.spec import Spec


class Variant(NamedTuple):
    """A method with the options that it reads."""

    method: Method
    options: Options

    @classmethod
    def of(cls, method: Method, options: Options) -> "Variant":
        return cls(method, Options(**{name: getattr(options, name) for name in method.options}))

    def fit(self, data: DataSet, states: int) -> Fit:
        data.require_motion()
        return self.method.load().fit(data, states, self.options)

    def evidence(self, data: DataSet) -> dict[int, float]:
        """A score for each number of states; the highest is the method's choice."""
        if not hasattr(self.method.load(), "evidence"):
            raise InputError(f"{self.method.name} cannot choose the number of states. Give a number.")
        data.require_motion()
        return self.method.load().evidence(data)

    def label(self, part: Part, fit: Fit) -> Array:
        labels = part.run(_narrowed(self.method.load().label), fit.parameters)
        least = self.options.min_duration
        return labels if least == 1 else part.run(enforce_duration, least, on=labels)


def run_classifiers(spec: Spec, device: Any, progress: Progress | None = None) -> list[dict[str, Any]]:
    """A row of metrics for each cell and method."""
    scores = score_cells(spec, device, progress)
    return [
        score.row(len(cell.experiment.diffusions), cell.experiment.interval, spec.is_fitted(method))
        for cell, row in zip(spec.cells, scores, strict=True)
        for method, score in zip(spec.methods, row, strict=True)
    ]


def score_cells(spec: Spec, device: Any, progress: Progress | None = None) -> list[list[Score]]:
    """[cell][method]. Cells that differ only in the classifiers' options share their data sets and fits."""
    groups: dict[tuple[Experiment, int], dict[Variant, Score]] = defaultdict(dict)
    for experiment, tracks, options in spec.cells:
        groups[experiment, tracks] |= {Variant.of(method, options): Score() for method in spec.methods}
    # With too few data sets to fill the threads, each spreads its own blocks over them.
    outer = thread_count(device) if len(groups) * spec.replicates >= thread_count(device) else 1

    def run(task: tuple[tuple[Experiment, int], int]) -> tuple[tuple[Experiment, int], dict[Variant, Score]]:
        key, replicate = task
        data = simulated(*key, spec.seed, replicate, spec.precision, device, thread_count(device) // outer)
        return key, _score_data_set(data, key[0], list(groups[key]), spec.known)

    done, total = 0, spec.replicates * sum(tracks for _, tracks in groups)
    for key, found in map_in_order(run, itertools.product(groups, range(spec.replicates)), device, outer):
        groups[key] = {variant: score + found[variant] for variant, score in groups[key].items()}
        done += key[1]
        if progress:
            progress(done, total)
    return [[groups[cell[:2]][Variant.of(method, cell.options)] for method in spec.methods] for cell in spec.cells]


def _score_data_set(
    data: DataSet, experiment: Experiment, variants: list[Variant], known: bool
) -> dict[Variant, Score]:
    states = len(experiment.diffusions)
    if len(set(experiment.diffusions)) < states:
        return dict.fromkeys(
            variants, Score(refusals=("Two states have the same D, so no label can tell them apart.",))
        )
    if known:
        data.known = _true_model(data, experiment)
    fits, scores = {}, {}
    for variant in variants:
        try:
            fits[variant] = variant.fit(data, states)
        except Undetermined as reason:
            scores[variant] = Score(refusals=(str(reason),))

    def tally(part: Part) -> list[Tally]:
        labels = [variant.label(part, fit) for variant, fit in fits.items()]
        common = functools.reduce(lambda *pair: part.run(_either_missing, on=pair), labels)
        counts = [part.run(counter(states), on=(part.block.lags, part.states, each, common)) for each in labels]
        return [Tally.of(by_track(each, part.size).astype(float)) for each in counts]

    tallies = [Tally()] * len(fits)
    for found in data.map(tally) if fits else ():
        tallies = [total + more for total, more in zip(tallies, found, strict=True)]
    return scores | {variant: Score.of(total, states) for variant, total in zip(fits, tallies, strict=True)}


def _true_model(data: DataSet, experiment: Experiment) -> Model:
    """Occupancy is counted, since place and track loss leave it no closed form."""
    counts = data.total(_state_counter(len(experiment.diffusions)), on=lambda part: (part.block.lags, part.states))
    variances = (np.array(experiment.sigmas) / experiment.step_length) ** 2 * math.exp(2 * experiment.sigma_spread**2)
    return Model(np.array(experiment.diffusions) / experiment.diffusions[0], variances, counts / max(counts.sum(), 1))


@functools.cache
def _state_counter(states: int) -> Callable[..., Array]:
    return lambda arrays: count_codes(jnp.where(arrays[0] > 0, arrays[1], -1), states).sum(axis=1)


@functools.cache
def _narrowed(label: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *arguments: label(*arguments).astype(jnp.int8)


def _either_missing(labels: tuple[Array, Array]) -> Array:
    """Negative where either has no label."""
    return jnp.minimum(*labels)
