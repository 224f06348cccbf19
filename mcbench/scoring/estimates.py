"""Scores each track's estimate against the values that it was simulated with."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float64

from mcbench.config.experiment import Experiment
from mcbench.core.errors import InputError, MethodError, Undetermined
from mcbench.core.estimates import Estimate
from mcbench.core.methods import EXACT_TOLERANCE, Estimator, Fitting
from mcbench.engine.devices import Place
from mcbench.engine.drawing import ObservedWalk, TrackRange
from mcbench.engine.layout import EXACT
from mcbench.scoring.estimate_sums import COMMON, Answered, Pair, Reduction, Totals, differences
from mcbench.scoring.monte_carlo import Metric, columns, mean_of
from mcbench.scoring.scorer import (
    Cell,
    Columns,
    Entry,
    Need,
    Notes,
    Records,
    Scorer,
    Statistics,
    Task,
    alone,
    joined_notes,
)

Sums = Float64[np.ndarray, "replicate sum"]


@dataclass(frozen=True, kw_only=True)
class EstimateScorer(Scorer[Estimator]):
    name = "estimates"

    def check(self, cell: Cell[Estimator]) -> None:
        if min(cell.experiment.diffusions) <= 1e-8 * max(cell.experiment.diffusions):
            raise InputError(
                "Errors are measured over the true D, so every diffusion must be above 0, "
                "and within 1e8 of the fastest."
            )
        if not cell.experiment.is_plain and any(method.is_limit for method in cell.methods):
            raise InputError(
                "The bound holds only for free diffusion with one D in each track and no mislinks. "
                "Remove it from methods."
            )

    def extends(self, entry: Entry[Estimator]) -> bool:
        return all(method.fitting is Fitting.NEVER for method in entry.methods)

    def needs(self, cells: Sequence[Cell[Estimator]], records: Records) -> Iterator[Need]:
        """First each method's own sums, and then the common ones if those do not give them."""
        (cell,) = cells
        singles = [alone(method) for method in cell.methods]
        needs = list(_lacking(cell, [*singles, *self.pairs(cell)], records))
        for need in needs:
            # Where every method runs anyway, the common sums come free.
            together = Entry("common", cell.methods)
            is_free = len(singles) > 1 and set(singles) <= set(need.entries)
            if is_free and records.covered(cell, need.replicate, together) == need.covered:
                need = need._replace(entries=(together, *need.entries))
            yield need
        if not needs and len(singles) > 1 and (entry := _common_entry(cell, _totals(cell, records))):
            yield from _lacking(cell, [entry], records)

    def statistics(self, task: Task[Estimator], place: Place) -> Statistics:
        notes: dict[tuple[Estimator, Experiment], Notes] = {}
        # A `common` entry comes first, so that its methods keep their order.
        methods = list(dict.fromkeys(method for entry in task.entries for method in entry.methods))
        experiments = [experiment for group in task.experiments for experiment in group]
        fits = {experiment: self._fit(methods, task, experiment, place, notes) for experiment in experiments}
        batches = []
        for first in range(task.first, task.stop, task.layout.batch):
            tracks = TrackRange(
                task.layout, self.seed, task.replicate, first, min(task.layout.batch, task.stop - first)
            )
            pending = []
            for group in task.experiments:
                walk = tracks.walk(group[0])
                pending += [_sums(task, methods, ObservedWalk(tracks, walk, each), fits[each], notes) for each in group]
            # The host waits once for all the experiments.
            batches.append([_by_entry(task, methods, tracks.used, *sums) for sums in jax.device_get(pending)])
        sums = {
            number: np.concatenate([np.stack([each[number] for each in batch]) for batch in batches], axis=-1)
            for number in range(len(task.entries))
        }
        by_entry = {
            (number, experiments.index(experiment)): each
            for (method, experiment), each in notes.items()
            for number, entry in enumerate(task.entries)
            if method in entry.methods
        }
        return Statistics(sums, by_entry)

    def metrics(self, cells: Sequence[Cell[Estimator]], records: Records) -> Columns:
        singles = [_totals(cell, records) for cell in cells]
        commons = [_common_sums(cell, totals, records) for cell, totals in zip(cells, singles, strict=True)]
        pairs = [[_sums_of(cell, entry, records) for entry in self.pairs(cell)] for cell in cells]
        by_method = []
        for place, method in enumerate(cells[0].methods):
            parts = [[each[place] for each in part] for part in (singles, commons, pairs) if part[0]]
            pooled = [np.stack([sums.sum(axis=0) for sums in part]) for part in parts]
            metrics = self._metrics(cells[0], method, *pooled)
            for index in range(len(cells)) if self._fitted(cells[0], method) else ():
                self._widen(metrics, index, cells[0], method, [part[index] for part in parts])
            notes = [joined_notes([record.notes for record in records.all(cell, alone(method))]) for cell in cells]
            by_method.append(columns(metrics) | {"note": np.array(notes, object)})
        blank, names = (
            np.full(len(cells), np.nan),
            [name + end for name in self.metric_names(cells) for end in ("", "_mcse")],
        )
        return {name: np.stack([each.get(name, blank) for each in by_method], axis=1) for name in (*names, "note")}

    def metric_names(self, cells: Sequence[Cell[Estimator]]) -> list[str]:
        """Coverage is there for the quantities that some method gives an interval of."""
        methods, names = cells[0].methods, dict[str, Any]()
        for method in methods:
            names |= Totals.of(np.zeros(Totals.size(len(method.quantities))), _names(method)).metrics(np.zeros(COMMON))
        covered = {
            f"{name}_coverage".removeprefix("diffusion_") for method in methods for name in method.interval_names
        }
        listed = [name for name in names if name in covered or not name.endswith("coverage")]
        return listed + list(differences(np.zeros(len(Pair._fields)))) * (self.reference is not None)

    def _fit(
        self,
        methods: list[Estimator],
        task: Task[Estimator],
        experiment: Experiment,
        place: Place,
        notes: dict[Any, Notes],
    ) -> dict[Estimator, Any]:
        """Each method's parameters, from the very tracks that it then meets. One that has none is left out."""
        fits: dict[Estimator, Any] = {method: None for method in methods if method.fitting is Fitting.NEVER}
        if len(fits) < len(methods):
            data = self.data(task, experiment, place, task.layout.dtype)
            for method in (method for method in methods if method not in fits):
                try:
                    fits[method] = method.fit(data)
                except (Undetermined, MethodError) as reason:
                    notes[method, experiment] = Notes.of(reason)
        return fits

    def _metrics(
        self, cell: Cell[Estimator], method: Estimator, single: np.ndarray, common: np.ndarray, pair: Any = None
    ) -> dict[str, Metric]:
        metrics = Totals.of(single, _names(method)).metrics(common, method.is_limit)
        if self.reference is None:
            return metrics
        return metrics | differences(pair, method.is_limit or cell.methods[self.reference].is_limit)

    def _fitted(self, cell: Cell[Estimator], method: Estimator) -> bool:
        paired = () if self.reference is None else (cell.methods[self.reference],)
        return any(each.is_fitted(self.known) for each in (method, *paired))

    def _widen(
        self, metrics: dict[str, Metric], index: int, cell: Cell[Estimator], method: Estimator, sums: list[Sums]
    ) -> None:
        """The error of a method that fits a whole data set can only be measured between data sets."""
        for name, (values, _) in self._metrics(cell, method, *sums).items():
            if method.is_fitted(self.known) or name.endswith("_difference"):
                metrics[name].mcse[index] = np.fmax(metrics[name].mcse[index], mean_of(values).mcse)


def _lacking(cell: Cell, entries: list[Entry], records: Records) -> Iterator[Need]:
    for replicate in range(cell.replicates):
        by_start = defaultdict(list)
        for entry in entries:
            by_start[records.covered(cell, replicate, entry)].append(entry)
        yield from (Need(replicate, start, tuple(some)) for start, some in by_start.items() if start < cell.tracks)


def _sums(
    task: Task[Estimator],
    methods: list[Estimator],
    batch: ObservedWalk,
    fits: dict[Estimator, Any],
    notes: dict[Any, Notes],
) -> tuple[list[Array], list[Array]]:
    """For one batch and experiment, still on the device: each method's sums, and each pair's."""
    layout, answers = task.layout, {}
    # Neighbouring batches take the methods from opposite ends, so that their threads compile different ones.
    for method in methods[:: -1 if batch.tracks.first // layout.batch % 2 else 1]:
        estimate, fault = None, ""
        try:
            if method in fits:
                tight = method.with_options(tolerance=EXACT_TOLERANCE) if layout.precision == EXACT else method
                estimate, fault = tight.apply(batch, fits[method])
        except MethodError as error:
            fault = str(error)
        if fault:
            notes.setdefault((method, batch.experiment), Notes(fault=fault))
        if estimate is None:
            estimate = Estimate(
                dict.fromkeys(_names(method), np.full((layout.blocks, layout.width), np.nan, layout.dtype)), {}
            )
        answers[method] = Answered(estimate, method.min_steps)
    reduction = Reduction(batch.walk.truth, batch.sigma, batch.walk.lengths, batch.size, layout.backend)
    pairs = [reduction.pair(*map(answers.__getitem__, entry.methods)) for entry in task.entries if entry.kind == "pair"]
    return reduction.each([answers[method] for method in methods]), pairs


def _by_entry(
    task: Task[Estimator], methods: list[Estimator], used: Any, singles: list[np.ndarray], pairs: list[np.ndarray]
) -> list[Float64[np.ndarray, "sum block"]]:
    left = iter(pairs)

    def of(entry: Entry[Estimator]) -> np.ndarray:
        if entry.kind == "common":
            return np.hstack([sums[:, -COMMON:] for sums in singles])
        return next(left) if entry.kind == "pair" else singles[methods.index(entry.methods[0])][:, :-COMMON]

    return [of(entry)[:used].T for entry in task.entries]


def _names(method: Estimator) -> list[str]:
    return [quantity.name for quantity in method.quantities]


def _sums_of(cell: Cell, entry: Entry, records: Records) -> Sums:
    return np.array([record.sums for record in records.all(cell, entry)])


def _totals(cell: Cell[Estimator], records: Records) -> list[Sums]:
    return [_sums_of(cell, alone(method), records) for method in cell.methods]


def _common_entry(cell: Cell[Estimator], singles: list[Sums]) -> Entry[Estimator] | None:
    """What must be summed over all methods at once, for the tracks that they answered in common.

    Nothing must if no fit failed, and the common tracks are all or the long ones. That is what lets a
    method join later. A method with no answer at all leaves the others their tracks.
    """
    pooled = {each: Totals.of(sums.sum(axis=0), _names(each)) for each, sums in zip(cell.methods, singles, strict=True)}
    answered = {method: count for method, totals in pooled.items() if (count := totals.errors["diffusion"].answered)}
    counts = [pooled[method].counts for method in answered]
    if len(answered) < 2 or (
        not any(each.failed for each in counts)
        and min(answered.values()) in (max(answered.values()), min(each.long for each in counts))
    ):
        return None
    return Entry("common", tuple(answered))


def _common_sums(cell: Cell[Estimator], singles: list[Sums], records: Records) -> list[Sums]:
    if len(singles) > 1 and (entry := _common_entry(cell, singles)):
        sums = dict(zip(entry.methods, np.hsplit(_sums_of(cell, entry, records), len(entry.methods)), strict=True))
        return [sums.get(method, np.zeros((cell.replicates, COMMON))) for method in cell.methods]
    totals = [Totals.of(sums, _names(method)) for method, sums in zip(cell.methods, singles, strict=True)]
    counts = [each.errors["diffusion"].answered.sum() for each in totals]
    fewest = min(filter(None, counts), default=0)
    return [
        np.column_stack(each.counts[-COMMON:] if count > fewest else each.errors["diffusion"][:5:2])
        for each, count in zip(totals, counts, strict=True)
    ]
