"""Scores each step's label against its true state. A task is one data set, on which each method is fitted."""

import functools
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from mcbench.core.blocks import Block
from mcbench.core.errors import InputError, MethodError, Undetermined
from mcbench.core.methods import LEAST_LABELLED, MAX_CLASSES, Classifier, Fit
from mcbench.engine.batch import DeviceBatch
from mcbench.engine.dataset import DataSet
from mcbench.engine.devices import Place
from mcbench.engine.labelling import fit_classifier, label_batch
from mcbench.numerics.windows import complete
from mcbench.scoring.label_counts import correctness, counter, label_difference, label_metrics, paired
from mcbench.scoring.monte_carlo import Metric, Tally, columns, mean_of, share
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

Held = Mapping[Entry[Classifier], Notes]


class Details(NamedTuple):
    """What a record's notes say of the labels."""

    share: float = 0.0  # of the steps that the method labels
    leaving: Sequence[float] = ()  # the rate of leaving each state, if the fit has rates
    common: str = ""  # names the steps that were counted as common

    @classmethod
    def of(cls, notes: Notes) -> Self:
        return cls(*notes.details or ())


class CommonSteps(NamedTuple):
    """The steps that all methods label: those that the widest window reaches, and that no method passes over."""

    window: int
    choosy: dict[Classifier, float]  # methods that leave out steps without having a window, with their shares

    @classmethod
    def of(cls, held: Held) -> Self:
        answers = (entry for entry, notes in held.items() if entry.kind == "alone" and not notes.refusal)
        shares = {entry.methods[0]: Details.of(held[entry]).share for entry in answers}
        # A method that labels few steps would leave few in common. It is scored on the others' steps instead.
        least = min(LEAST_LABELLED, max(shares.values(), default=0))
        narrowing = {method: share for method, share in shares.items() if least <= share < 1}
        widest = max((method.window for method in narrowing), default=2)
        return cls(widest, {method: share for method, share in narrowing.items() if method.window == 2})

    @property
    def name(self) -> str:
        parts = self.window, sorted((method.identity, share) for method, share in self.choosy.items())
        return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


@dataclass(frozen=True, kw_only=True)
class LabelScorer(Scorer[Classifier]):
    limits: tuple[Classifier, ...] = ()  # whose correctness stands beside every method's

    name = "labels"

    def check(self, cell: Cell[Classifier]) -> None:
        states = len(cell.experiment.diffusions)
        if not 2 <= states <= MAX_CLASSES or not cell.experiment.step_length:
            raise InputError(f"Classifiers need 2 to {MAX_CLASSES} values of diffusion, the fastest above 0.")
        for method in cell.methods:
            method.check(states)

    def needs(self, cells: Sequence[Cell[Classifier]], records: Records) -> Iterator[Need]:
        """Which steps are common depends on all the methods, so a task gets every entry, and what is held of each."""
        singles = [alone(method) for cell in cells for method in (*cell.methods, *self.limits)]
        cell, entries = (
            cells[0],
            tuple(dict.fromkeys([*singles, *(pair for each in cells for pair in self.pairs(each))])),
        )
        for replicate in range(cell.replicates):
            present = (entry for entry in entries if records.covered(cell, replicate, entry))
            held = {entry: records.get(cell, replicate, entry).notes for entry in present}
            if _lacking(entries, held):
                yield Need(replicate, 0, entries, tuple(map(held.get, entries)))

    def statistics(self, task: Task[Classifier], place: Place) -> Statistics:
        ((experiment,),), entries = task.experiments, task.entries
        held = {entry: notes for entry, notes in zip(entries, task.held, strict=True) if notes}
        states, data = len(experiment.diffusions), self.data(task, experiment, place)
        fit = functools.cache(lambda method: fit_classifier(method, data, states))
        new: dict[Entry[Classifier], Notes] = {}
        for entry in (entry for entry in entries if entry.kind == "alone" and entry not in held):
            try:
                if len(set(experiment.mean_square_steps)) < states:
                    raise Undetermined("Two states have the same D, so no label can tell them apart.")
                new[entry] = _describe(entry.methods[0], fit(entry.methods[0]), data)
            except (Undetermined, MethodError) as reason:
                new[entry] = Notes.of(reason)

        held |= new
        common, lacking = CommonSteps.of(held), _lacking(entries, held)
        methods = [method for entry in lacking for method in entry.methods] + list(common.choosy) * bool(lacking)
        tallies = _tallies(data, states, {method: fit(method) for method in methods}, common, lacking)
        for entry in lacking:
            notes, fault = held.get(entry, Notes()), max(held[alone(method)].fault for method in entry.methods)
            new[entry] = notes._replace(fault=fault, details=Details.of(notes)._replace(common=common.name))
        return Statistics(
            {entries.index(entry): tallies.get(entry, Tally()).sums[None, :, None] for entry in new},
            {(entries.index(entry), 0): notes for entry, notes in new.items()},
        )

    def metrics(self, cells: Sequence[Cell[Classifier]], records: Records) -> Columns:
        rows = []
        for cell in cells:
            by_method = {
                each: self._row(cell, each, records.all(cell, alone(each))) for each in (*cell.methods, *self.limits)
            }
            beside = {
                limit.name + end: by_method[limit]["correctness" + end]
                for limit in self.limits
                for end in ("", "_mcse")
            }
            differences = [self._difference(cell, pair, records) for pair in self.pairs(cell)] or [{}] * len(
                cell.methods
            )
            rows += [by_method[method] | beside | more for method, more in zip(cell.methods, differences, strict=True)]
        return as_columns(rows, len(cells))

    def metric_names(self, cells: Sequence[Cell[Classifier]]) -> list[str]:
        states = max(len(cell.experiment.diffusions) for cell in cells)
        names = [*label_metrics([], states, 1), "correctness_sd", "failed"]
        return names + list(label_difference([])) * (self.reference is not None)

    def _row(self, cell: Cell[Classifier], method: Classifier, records: list[Record]) -> dict[str, Any]:
        states, dt, fitted = len(cell.experiment.diffusions), cell.experiment.interval, method.is_fitted(self.known)
        answers = [record for record in records if not record.notes.refusal]
        # A method that mostly had no answer gets no numbers.
        standing = answers if len(answers) > len(records) / 2 else []
        tallies = [Tally.from_sums(record.sums) for record in standing]
        metrics = label_metrics(tallies, states, dt, fitted)
        leaving = [rates for record in standing if fitted and (rates := Details.of(record.notes).leaving)]
        for state, rates in enumerate(np.transpose(leaving)):
            rate, error = mean_of(rates)
            metrics[f"lifetime_{state}"] = Metric(dt / (rate or np.nan), dt * error / (rate or np.nan) ** 2)
        spread = np.std([correctness(tally, states) for tally in tallies], ddof=1) if len(tallies) > 1 else np.nan
        metrics["correctness_sd"] = Metric(spread, spread / np.sqrt(2 * max(len(answers) - 1, 1)))
        metrics["failed"] = share(len(records) - len(answers), len(records))
        single = "With one data set, the errors leave out the scatter of the fit." * (fitted and len(answers) == 1)
        return columns(metrics) | {"note": joined_notes([record.notes for record in records], single)}

    def _difference(self, cell: Cell[Classifier], pair: Entry[Classifier], records: Records) -> dict[str, Any]:
        tallies = [
            Tally.from_sums(records.get(cell, replicate, pair).sums)
            for replicate in range(cell.replicates)
            if not any(records.get(cell, replicate, alone(method)).notes.refusal for method in pair.methods)
        ]
        fitted = any(method.is_fitted(self.known) for method in pair.methods)
        return columns(label_difference(tallies if len(tallies) > cell.replicates / 2 else [], fitted))


def _lacking(entries: Sequence[Entry[Classifier]], held: Held) -> list[Entry[Classifier]]:
    """Entries with no record, or with one that counted other steps as common."""
    common = CommonSteps.of(held).name
    refused = {entry.methods[0] for entry, notes in held.items() if notes.refusal}
    wanted = (entry for entry in entries if refused.isdisjoint(entry.methods))
    return [entry for entry in wanted if entry not in held or Details.of(held[entry]).common != common]


def _describe(method: Classifier, fit: Fit, data: DataSet) -> Notes:
    leaving = [] if fit.model.rates is None else (-fit.model.rates.diagonal()).tolist()
    return Notes("", fit.fault, fit.warnings, Details(method.labelled_share(data, fit.parameters), leaving))


def _tallies(
    data: DataSet, states: int, fits: dict[Classifier, Fit], common: CommonSteps, entries: list[Entry[Classifier]]
) -> dict[Entry[Classifier], Tally]:
    def of_batch(batch: DeviceBatch) -> list[Tally]:
        labels = {method: label_batch(method, batch, fit) for method, fit in fits.items()}
        shared = batch.run(_reached, common.window)
        for method in common.choosy:
            shared = batch.run_on((shared, labels[method]), _either_missing)
        counts = {
            method: batch.by_track(batch.run_on((batch.block.spans, batch.states, each, shared), counter(states)))
            for method, each in labels.items()
        }
        members = ([counts[method] for method in entry.methods] for entry in entries)
        return [Tally.of((paired(*each) if each[1:] else each[0]).astype(float)) for each in members]

    tallies = [Tally()] * len(entries)
    for more in data.map(of_batch) if entries else ():
        tallies = [total + each for total, each in zip(tallies, more, strict=True)]
    return dict(zip(entries, tallies, strict=True))


def _reached(block: Block, window: Array) -> Array:
    """Negative where a window has no label."""
    return complete(block, window).astype(jnp.int8) - 1


def _either_missing(labels: tuple[Array, Array]) -> Array:
    """Negative where either has no label."""
    return jnp.minimum(*labels)
