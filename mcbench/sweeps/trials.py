"""A task of a sweep of estimators: some tracks put through some cells and methods, and reduced to sums by block."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float64

from mcbench.config.experiment import Experiment
from mcbench.core.blocks import Status
from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.registry import Method
from mcbench.engine import programs
from mcbench.engine.batches import Batch
from mcbench.engine.datasets import simulated
from mcbench.engine.layout import Layout
from mcbench.scoring.scores import Outcome, Pair, Sums
from mcbench.scoring.summing import sum_each, sum_pair
from mcbench.simulation.walk import Walk
from mcbench.sweeps.runners import Place

ALONE = Sums._fields.index("common")
"""The leading `Sums`, which do not depend on other methods."""

Errors = dict[tuple[int, Method], str]
"""The first exception of each user's method in each of a strand's cells."""


class Entry(NamedTuple):
    """Sums saved as one record: a method's `alone`, a `pair` with the reference, or the `common` of several."""

    kind: str
    methods: tuple[Method, ...]

    @property
    def size(self) -> int:
        common = (len(Sums._fields) - ALONE) * len(self.methods)
        return {"alone": ALONE, "pair": len(Pair._fields), "common": common}[self.kind]

    @property
    def has_fit(self) -> bool:
        return any(method.has_fit for method in self.methods)


class Strand(NamedTuple):
    """Cells that lack the same entries for the same tracks, from `start` up to `tracks`, of one data set."""

    layout: Layout
    seed: int
    replicate: int
    start: int
    tracks: int
    entries: tuple[Entry, ...]
    known: bool
    coverage: bool
    cells: list[tuple[int, Experiment]]  # those with the same number share their walk

    @property
    def methods(self) -> list[Method]:
        """A `common` entry comes first, so that its methods keep their order."""
        return list(dict.fromkeys(method for entry in self.entries for method in entry.methods))

    @property
    def firsts(self) -> range:
        """The first track of each task. A fit stays in one task with the tracks that it serves."""
        whole = any(entry.has_fit for entry in self.entries)
        return range(self.start, self.tracks, self.tracks if whole else self.layout.batch)

    def batches(self, first: int) -> Iterator[Batch]:
        for start in range(first, min(first + self.firsts.step, self.tracks), self.layout.batch):
            yield Batch(self.layout, self.seed, self.replicate, start, min(self.layout.batch, self.tracks - start))


def run_task(task: tuple[Strand, int], place: Place) -> tuple[Float64[np.ndarray, "cell sum block"], Errors]:
    strand, first = task
    errors: Errors = {}
    cells = [_Trial(strand, index, place, errors) for index in range(len(strand.cells))]
    found = []
    for batch in strand.batches(first):
        sums = []
        for _, (leader, *others) in itertools.groupby(cells, key=lambda cell: cell.walk):
            walk = batch.walk(leader.experiment)
            sums += [cell.sums(batch, walk) for cell in (leader, *others)]
        found.append(np.stack(sums))
    return np.concatenate(found, axis=-1), errors


class _Trial:
    """One cell of a task, with what its methods fitted on the very tracks that they then meet."""

    def __init__(self, strand: Strand, index: int, place: Place, errors: Errors) -> None:
        self.strand, self.index, self.errors = strand, index, errors
        self.walk, self.experiment = strand.cells[index]
        self.methods = strand.methods
        self.fits = self._fit(place) if any(method.has_fit for method in self.methods) else {}

    def sums(self, batch: Batch, walk: Walk) -> Float64[np.ndarray, "sum block"]:
        # Neighbouring batches take the methods from opposite ends, so that their threads compile different ones.
        way = -1 if batch.first // batch.layout.batch % 2 else 1
        outcomes = [self._outcome(method, batch, walk) for method in self.methods[::way]][::way]
        every = sum_each(outcomes, batch.size, batch.layout.platform)

        def terms(entry: Entry) -> np.ndarray:
            places = [self.methods.index(method) for method in entry.methods]
            if entry.kind == "pair":
                return sum_pair(outcomes[places[0]], outcomes[places[1]], batch.size, batch.layout.platform)
            return every[places[0], :ALONE] if entry.kind == "alone" else np.concatenate(every[:, ALONE:])

        return np.concatenate(list(map(terms, self.strand.entries)))

    def _fit(self, place: Place) -> dict[Method, Any]:
        strand, dtype, fits = self.strand, self.strand.layout.dtype, {}
        data = simulated(self.experiment, strand.tracks, strand.seed, strand.replicate, dtype, *place)
        data.reveals_truth = strand.known
        for method in (method for method in self.methods if method.has_fit):
            try:
                fit = method.load().fit(data)
                fits[method] = fit if method.is_own else jax.tree.map(lambda value: np.asarray(value, dtype), fit)
            except (Undetermined, MethodError) as reason:
                if method.is_own:
                    self._report(method, str(reason))
        return fits

    def _outcome(self, method: Method, batch: Batch, walk: Walk) -> Outcome:
        layout, experiment = batch.layout, self.experiment
        if method.has_fit and method not in self.fits:
            return _failed(layout)
        sigma = np.array(math.sqrt(experiment.reduced_error), layout.dtype)
        given = [self.fits[method]] if method.has_fit else []
        if method.is_own:
            given.append(np.array([experiment.step_length, experiment.interval]))
        try:
            if method.on_host:
                return self._on_host(method, batch, walk, sigma, given)
            program = programs.trial_program(layout, method, self.strand.coverage and method.intervals)
            return program(batch.used, walk, sigma, *given)
        except MethodError as error:
            self._report(method, str(error))
            return _failed(layout)

    def _on_host(self, method: Method, batch: Batch, walk: Walk, sigma: np.ndarray, given: list[Any]) -> Outcome:
        layout = batch.layout
        block, truth = programs.observe_program(layout)(batch.used, walk, np.ones_like(sigma), sigma)
        # A batch is drawn in whole blocks. The function must not see, or fail on, tracks past its end.
        wanted = np.arange(layout.batch).reshape(layout.blocks, 1, -1) < batch.size
        block = block._replace(lags=np.asarray(block.lags) * wanted)
        found, status = programs.estimate_program(layout, method)(
            batch.used, block, *given, report=lambda message: self._report(method, message)
        )
        error, steps = found.diffusion / np.asarray(truth.diffusion) - 1, np.count_nonzero(block.lags, axis=1)
        error = error.clip(-1e30, 1e30)  # within float32
        return Outcome(error.astype(layout.dtype), status, ~np.isnan(found.variance), steps.astype(layout.dtype))

    def _report(self, method: Method, message: str) -> None:
        self.errors.setdefault((self.index, method), message)


def _failed(layout: Layout) -> Outcome:
    values = np.zeros((), layout.dtype), np.int32(Status.FAILED), False, np.zeros((), layout.dtype)
    arrays: Any = [np.full((layout.blocks, layout.width), value) for value in values]
    return Outcome(*arrays)
