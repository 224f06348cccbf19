"""Runs a spec of classifiers. Each task simulates one data set, and fits and scores every method on it."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from mcbench.engine.batches import by_track
from mcbench.engine.datasets import DataSet, Part, simulated
from mcbench.engine.devices import Progress, map_in_order, thread_count
from mcbench.engine.label_scores import Score, Tally, counter
from mcbench.errors import InputError
from mcbench.experiment import Experiment
from mcbench.fitting import LEAST_LABELLED, MAX_CLASSES, Fit, Options, Undetermined
from mcbench.likelihood.runs import enforce_duration
from mcbench.registry import CLASSIFIERS, Method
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
        """A score for one state, two and so on, until it falls. The highest is the method's choice."""
        if not hasattr(self.method.load(), "evidence"):
            raise InputError(f"{self.method.name} cannot choose the number of states. Give a number.")
        data.require_motion()
        scores: dict[int, float] = {}
        for states in range(1, MAX_CLASSES + 1):
            scores[states] = self.method.load().evidence(data, states, self.options)
            if scores[states] < max(scores.values()):
                break
        return scores

    def run(self, part: Part, function: Callable[..., Array], fit: Fit) -> Array:
        return (part.run_by_frame if self.method.by_frame else part.run)(function, fit.parameters)

    def label(self, part: Part, fit: Fit) -> Array:
        labels = self.run(part, _narrowed(self.method.load().label), fit)
        least = self.options.min_duration
        return labels if least == 1 else part.run(enforce_duration, least, on=labels)


def run_classifiers(spec: Spec, device: Any, progress: Progress | None = None) -> list[dict[str, Any]]:
    """A row of metrics for each cell and method, with the correctness of each limit beside them."""
    limits = [method for method in CLASSIFIERS.values() if method.is_limit]
    methods, rows = list(dict.fromkeys([*spec.methods, *limits])), []
    for cell, scores in zip(spec.cells, score_cells(spec, methods, device, progress), strict=True):
        shape = len(cell.experiment.diffusions), cell.experiment.interval
        found = {
            method: score.row(*shape, spec.is_fitted(method)) for method, score in zip(methods, scores, strict=True)
        }
        beside = {limit.name + end: found[limit]["correctness" + end] for limit in limits for end in ("", "_mcse")}
        rows += [found[method] | beside for method in spec.methods]
    return rows


def score_cells(
    spec: Spec, methods: Sequence[Method], device: Any, progress: Progress | None = None
) -> list[list[Score]]:
    """[cell][method]. Cells that differ only in the classifiers' options share their data sets and fits."""
    groups: dict[tuple[Experiment, int], dict[Variant, Score]] = defaultdict(dict)
    for experiment, tracks, options in spec.cells:
        groups[experiment, tracks] |= {Variant.of(method, options): Score() for method in methods}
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
    return [[groups[cell[:2]][Variant.of(method, cell.options)] for method in methods] for cell in spec.cells]


def _score_data_set(
    data: DataSet, experiment: Experiment, variants: list[Variant], known: bool
) -> dict[Variant, Score]:
    states = len(experiment.diffusions)
    if len(set(experiment.diffusions)) < states:
        return dict.fromkeys(
            variants, Score(refusals=("Two states have the same D, so no label can tell them apart.",))
        )
    data.reveals_truth = known
    fits, scores = {}, {}
    for variant in variants:
        try:
            fits[variant] = variant.fit(data, states)
        except Undetermined as reason:
            scores[variant] = Score(refusals=(str(reason),))

    # A window that labels few steps would leave few in common. It is scored on the others' steps instead.
    shares = [data.window_share(each.options.segment) if "segment" in each.method.options else 1 for each in fits]
    broad = [share >= min(LEAST_LABELLED, max(shares)) for share in shares]

    def tally(part: Part) -> list[Tally]:
        labels = [variant.label(part, fit) for variant, fit in fits.items()]
        common = functools.reduce(lambda *pair: part.run(_either_missing, on=pair), itertools.compress(labels, broad))
        counts = [part.run(counter(states), on=(part.block.lags, part.states, each, common)) for each in labels]
        return [Tally.of(by_track(each, part.size).astype(float)) for each in counts]

    tallies = [Tally()] * len(fits)
    for found in data.map(tally) if fits else ():
        tallies = [total + more for total, more in zip(tallies, found, strict=True)]
    return scores | {
        variant: Score.of(total, states, fit) for (variant, fit), total in zip(fits.items(), tallies, strict=True)
    }


@functools.cache
def _narrowed(label: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *arguments: label(*arguments).astype(jnp.int8)


def _either_missing(labels: tuple[Array, Array]) -> Array:
    """Negative where either has no label."""
    return jnp.minimum(*labels)
