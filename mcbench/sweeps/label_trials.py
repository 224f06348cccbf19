"""A task of a sweep of classifiers: one data set, on which each method is fitted and scored."""

import functools
import hashlib
from collections.abc import Mapping
from typing import NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array

from mcbench.config.experiment import Experiment
from mcbench.core.blocks import Block
from mcbench.core.errors import MethodError, Undetermined
from mcbench.core.fitting import LEAST_LABELLED, Fit
from mcbench.engine.batches import by_track
from mcbench.engine.datasets import DataSet, simulated
from mcbench.engine.parts import Part
from mcbench.engine.variants import Variant
from mcbench.numerics.windows import complete
from mcbench.scoring.label_scores import Tally, Trial, counter, paired
from mcbench.sweeps.runners import Place

Entry = tuple[Variant, ...]
"""What is saved as one record: a variant alone, or paired with the reference."""


class Scope(NamedTuple):
    """The steps that all methods label: those that the widest window reaches, and users' methods label too."""

    segment: int
    own: dict[Variant, float]

    @classmethod
    def of(cls, shares: Mapping[Variant, float]) -> Self:
        # A method that labels few steps would leave few in common. It is scored on the others' steps instead.
        least = min(LEAST_LABELLED, max(shares.values(), default=0))
        narrowing = {variant: share for variant, share in shares.items() if least <= share < 1}
        segment = max((each.options.segment for each in narrowing if not each.method.is_own), default=2)
        return cls(segment, {each: share for each, share in narrowing.items() if each.method.is_own})

    @property
    def name(self) -> str:
        return name_of(self.segment, sorted((each.name, share) for each, share in self.own.items()))


class Task(NamedTuple):
    experiment: Experiment
    tracks: int
    seed: int
    replicate: int
    precision: str
    known: bool
    entries: tuple[Entry, ...]
    held: dict[Entry, Trial]  # from earlier runs, without their tallies


def name_of(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def shares_of(trials: Mapping[Entry, Trial]) -> dict[Variant, float]:
    """The share of the steps that each variant with an answer labels."""
    return {entry[0]: trial.share for entry, trial in trials.items() if len(entry) == 1 and not trial.refusal}


def lacking(entries: tuple[Entry, ...], trials: Mapping[Entry, Trial]) -> list[Entry]:
    """Entries with no trial, or with one that counted other steps as common."""
    scope = Scope.of(shares_of(trials)).name
    refused = {entry[0] for entry, trial in trials.items() if trial.refusal}
    wanted = (entry for entry in entries if refused.isdisjoint(entry))
    return [entry for entry in wanted if entry not in trials or trials[entry].scope != scope]


def run_task(task: Task, place: Place) -> dict[Entry, Trial]:
    """The trials that are new."""
    states = len(task.experiment.diffusions)
    new: list[Entry] = [entry for entry in task.entries if not entry[1:] and entry not in task.held]
    if len(set(task.experiment.diffusions)) < states:
        return dict.fromkeys(new, Trial(refusal="Two states have the same D, so no label can tell them apart."))
    data = simulated(task.experiment, task.tracks, task.seed, task.replicate, task.precision, *place)
    data.reveals_truth = task.known
    fit = functools.cache(lambda variant: variant.fit(data, states))
    found: dict[Entry, Trial] = {}
    for entry in new:
        try:
            found[entry] = _describe(entry[0], fit(entry[0]), data)
        except (Undetermined, MethodError) as reason:
            found[entry] = Trial(refusal=str(reason), lasting=not isinstance(reason, MethodError))

    trials = task.held | found
    scope, entries = Scope.of(shares_of(trials)), lacking(task.entries, trials)
    fits = {variant: fit(variant) for entry in (*entries, scope.own) for variant in entry} if entries else {}
    for entry, tally in zip(entries, _tallies(data, states, fits, scope, entries), strict=True):
        lasting = all(trials[variant,].lasting for variant in entry)
        found[entry] = trials.get(entry, Trial())._replace(tally=tally, scope=scope.name, lasting=lasting)
    return found


def _describe(variant: Variant, fit: Fit, data: DataSet) -> Trial:
    leaving = [] if fit.model.rates is None else (-fit.model.rates.diagonal()).tolist()
    if variant.method.is_own:
        return Trial(warnings=fit.warnings, share=fit.parameters.share, lasting=not fit.parameters.errors)
    share = data.window_share(variant.options.segment) if "segment" in variant.method.options else 1.0
    return Trial(warnings=fit.warnings, leaving=leaving, share=share)


def _tallies(data: DataSet, states: int, fits: dict[Variant, Fit], scope: Scope, entries: list[Entry]) -> list[Tally]:
    def tally(part: Part) -> list[Tally]:
        labels = {variant: variant.label(part, fit) for variant, fit in fits.items()}
        common = part.run(_reached, scope.segment)
        for variant in scope.own:
            common = part.run(_either_missing, on=(common, labels[variant]))
        counts = {
            variant: by_track(part.run(counter(states), on=(part.block.lags, part.states, each, common)), part.size)
            for variant, each in labels.items()
        }
        found = (paired(*map(counts.__getitem__, entry)) if entry[1:] else counts[entry[0]] for entry in entries)
        return [Tally.of(each.astype(float)) for each in found]

    tallies = [Tally()] * len(entries)
    for found in data.map(tally) if entries else ():
        tallies = [total + more for total, more in zip(tallies, found, strict=True)]
    return tallies


def _reached(block: Block, segment: Array) -> Array:
    """Negative where a window has no label."""
    return complete(block, segment).astype(jnp.int8) - 1


def _either_missing(labels: tuple[Array, Array]) -> Array:
    """Negative where either has no label."""
    return jnp.minimum(*labels)
