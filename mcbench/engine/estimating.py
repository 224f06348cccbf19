"""Runs a spec of estimators: every method on every cell, in tasks that share their random numbers."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float64

from mcbench.blocks import Status
from mcbench.engine import programs
from mcbench.engine.batches import Batch
from mcbench.engine.datasets import simulated
from mcbench.engine.devices import Progress, map_in_order, thread_count
from mcbench.engine.layout import Layout
from mcbench.engine.scores import Outcome, Sums, metrics, sums_program
from mcbench.fitting import Undetermined
from mcbench.registry import Method
from mcbench.simulation.setting import Setting
from mcbench.simulation.walk import Walk
from mcbench.spec import Spec

Fits = dict[tuple[int, int], dict[Method, tuple[Any, ...]]]
"""For a cell and replicate, what each method fitted; nothing for one that could not."""

_CELLS_PER_TASK = 64


class Task(NamedTuple):
    """One batch of tracks, to be put through some cells."""

    batch: Batch
    cells: list[tuple[int, int]]  # the number of each cell's walk, and its index


def run_estimators(spec: Spec, device: Any, progress: Progress | None = None) -> dict[str, np.ndarray]:
    """Each metric as an array [cell, method]."""
    fitted = np.array([spec.is_fitted(method) for method in spec.methods])
    # Data sets are kept apart only if some method's error must be measured between them.
    totals = np.zeros((spec.replicates if fitted.any() else 1, len(spec.cells), len(spec.methods), len(Sums._fields)))
    done, total = 0, spec.replicates * sum(cell.tracks for cell in spec.cells)
    for task, sums in map_in_order(partial(run_task, spec, _fit_all(spec, device)), plan_tasks(spec, device), device):
        place = task.batch.replicate % len(totals), [index for _, index in task.cells]
        # Adding one block after another makes the result independent of how blocks were grouped.
        sums[..., 0] += totals[place]
        totals[place] = sums.cumsum(axis=-1)[..., -1]
        done += task.batch.size * len(task.cells)
        if progress:
            progress(done, total)

    limits = np.array([method.is_limit for method in spec.methods])
    found = metrics(Sums(*np.moveaxis(totals.sum(axis=0), -1, 0)), limits)
    if len(totals) > 1:
        apart = metrics(Sums(*np.moveaxis(totals, -1, 0)), limits)
        for name in (name for name in found if f"{name}_mcse" in found):
            between = apart[name].std(axis=0, ddof=1) / math.sqrt(len(totals))
            found[f"{name}_mcse"] = np.fmax(found[f"{name}_mcse"], np.where(fitted, between, np.nan))
    return {name: values for name, values in found.items() if spec.coverage or not name.startswith("coverage")}


def _fit_all(spec: Spec, device: Any) -> Fits:
    """Fit the methods that need a whole data set, on the very tracks that they will then meet."""
    methods = [method for method in spec.methods if method.has_fit]
    keys = list(itertools.product(range(len(spec.cells)), range(spec.replicates))) if methods else []

    def fit(key: tuple[int, int]) -> dict[Method, tuple[Any, ...]]:
        experiment, tracks, _ = spec.cells[key[0]]
        dtype = Layout.of(experiment, tracks, spec.precision, device.platform).dtype
        data = simulated(experiment, tracks, spec.seed, key[1], dtype, device, threads=1)
        data.reveals_truth, found = spec.known, {}
        for method in methods:
            with suppress(Undetermined):
                found[method] = (jax.tree.map(lambda value: np.asarray(value, dtype), method.load().fit(data)),)
        return found

    return dict(zip(keys, map_in_order(fit, keys, device), strict=True))


def plan_tasks(spec: Spec, device: Any) -> Iterator[Task]:
    """Tasks in an order that gives each cell its blocks in sequence."""
    groups: dict[tuple[Layout, int], dict[Setting, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, (experiment, tracks, _) in enumerate(spec.cells):
        layout = Layout.of(experiment, tracks, spec.precision, device.platform)
        groups[layout, tracks][Setting.of(experiment)].append(index)
    for (layout, tracks), settings in groups.items():
        cells = [(number, index) for number, indices in enumerate(settings.values()) for index in indices]
        starts = range(0, tracks, layout.batch)
        # Each task draws its own tracks, so cells are split only as far as it takes to occupy every thread.
        wanted = math.ceil(2 * thread_count(device) / (spec.replicates * len(starts)))
        size = math.ceil(len(cells) / max(wanted, math.ceil(len(cells) / _CELLS_PER_TASK)))
        for replicate in range(spec.replicates):
            for first in starts:
                batch = Batch(layout, spec.seed, replicate, first, min(layout.batch, tracks - first))
                yield from (Task(batch, cells[start : start + size]) for start in range(0, len(cells), size))


def run_task(spec: Spec, fits: Fits, task: Task) -> tuple[Task, Float64[np.ndarray, "cell method sum block"]]:
    batch, layout = task.batch, task.batch.layout

    def trial(method: Method, walk: Walk, sigma: np.ndarray, index: int) -> Outcome:
        fitted = fits[index, batch.replicate].get(method) if method.has_fit else ()
        if fitted is None:
            shape = layout.blocks, layout.width
            return Outcome(*(np.full(shape, value) for value in (np.float32(0), np.int32(Status.FAILED), False)))  # type: ignore[arg-type]
        return programs.trial_program(layout, method, spec.coverage and method.intervals)(
            batch.used, walk, sigma, *fitted
        )

    results = []
    for _, cells in itertools.groupby(task.cells, key=lambda cell: cell[0]):
        indices = [index for _, index in cells]
        walk = batch.walk(spec.cells[indices[0]].experiment)
        for index in indices:
            sigma = np.array(math.sqrt(spec.cells[index].experiment.reduced_error), layout.dtype)
            outcomes = tuple(trial(method, walk, sigma, index) for method in spec.methods)
            results.append(np.asarray(sums_program(layout.platform)(outcomes, np.int32(batch.size))))
    return task, np.stack(results)[..., : batch.used]
