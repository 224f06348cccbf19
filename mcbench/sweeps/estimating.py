"""Runs a spec of estimators: every method on every cell, with the same random numbers."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float64

from mcbench.io.work import Saved
from mcbench.scoring.metrics import differences, metrics
from mcbench.scoring.scores import Pair, Sums
from mcbench.sweeps.run import Run
from mcbench.sweeps.spec import Cell, Spec
from mcbench.sweeps.strands import Keys, Need, complete
from mcbench.sweeps.trials import ALONE, Entry

_ANSWERED, _FAILED, _LONG = map(Sums._fields.index, ("answered", "failed", "long"))

Totals = Float64[np.ndarray, "replicate method sum"]


def score(run: Run, cells: Sequence[Cell]) -> dict[str, np.ndarray]:
    """Each metric as an array [cell, method], with a `note` if any method is a user's."""
    spec, ledger = run.spec, _Ledger(run)
    needs = [Need(cell, run.name_of(cell.experiment), ledger.entries) for cell in cells]
    complete(run, ledger.keys, needs)
    alone = [ledger.totals(need, ledger.alone) for need in needs]
    joint = [ledger.joint(need, totals) for need, totals in zip(needs, alone, strict=True)]
    complete(run, ledger.keys, (need for need in joint if need.entries))
    totals = [ledger.with_common(need, sums) for need, sums in zip(joint, alone, strict=True)]

    found = _metrics(spec, np.stack([sums.sum(axis=0) for sums in totals]))
    # The error of a method that fits a whole data set can only be measured between data sets.
    fitted = np.array([spec.is_fitted(method) for method in spec.methods])
    paired = fitted | bool(spec.reference and spec.is_fitted(spec.reference))
    for index, sums in enumerate(totals if fitted.any() else ()):
        for name, values in _metrics(spec, sums).items() if len(sums) > 1 else ():
            if (errors := found.get(f"{name}_mcse")) is not None:
                between = values.std(axis=0, ddof=1) / math.sqrt(len(sums))
                errors[index] = np.fmax(
                    errors[index], np.where(paired if "difference" in name else fitted, between, np.nan)
                )
    if any(method.is_own for method in spec.methods):
        found["note"] = np.array([[ledger.error(need, entry) for entry in ledger.alone] for need in needs], object)
    return found


def metric_names(spec: Spec) -> list[str]:
    return list(_metrics(spec, np.zeros((len(spec.methods), len(Sums._fields) + len(Pair._fields)))))


def _metrics(spec: Spec, totals: np.ndarray) -> dict[str, np.ndarray]:
    terms, count = np.moveaxis(totals, -1, 0), len(Sums._fields)
    limits = np.array([method.is_limit for method in spec.methods])
    found = metrics(Sums(*terms[:count]), limits)
    found = {name: values for name, values in found.items() if spec.coverage or not name.startswith("coverage")}
    return found | (differences(Pair(*terms[count:]), limits | spec.reference.is_limit) if spec.reference else {})


class _Ledger:
    """Reads a cell's sums from the work."""

    def __init__(self, run: Run) -> None:
        self._work, self._methods, self.keys = run.work, run.spec.methods, Keys(run)
        self.alone = [Entry("alone", (method,)) for method in self._methods]
        self._pairs = [Entry("pair", (method, run.spec.reference)) for method in self._methods if run.spec.reference]
        self.entries = (*[Entry("common", self._methods)] * (len(self._methods) > 1), *self.alone, *self._pairs)

    def totals(self, need: Need, entries: Sequence[Entry]) -> Totals:
        records = [[record.values for record in self._records(need, entry)] for entry in entries]
        found = np.array([[values.reshape(2, -1) for values in row] for row in records]).swapaxes(0, 1)
        return found[:, :, 0] + found[:, :, 1]

    def error(self, need: Need, entry: Entry) -> str:
        return next((record.about for record in self._records(need, entry) if record.about), "")

    def joint(self, need: Need, alone: Totals) -> Need:
        """What must be summed over all methods at once, for the tracks that they answered in common.

        Nothing must if no fit failed, since the common tracks are then all or the long ones. That is
        what lets a method join later. A method with no answer at all leaves the others their tracks.
        """
        pooled = alone.sum(axis=0)
        ranked = pooled[:, _ANSWERED] > 0
        counts, long = pooled[ranked, _ANSWERED], pooled[ranked, _LONG]
        if ranked.sum() < 2 or (not pooled[ranked, _FAILED].any() and counts.min() in (counts.max(), long.min())):
            return need._replace(entries=())
        methods = tuple(method for method, answers in zip(self._methods, ranked, strict=True) if answers)
        return need._replace(entries=(Entry("common", methods),))

    def with_common(self, joint: Need, alone: Totals) -> Totals:
        """Whole `Sums`, followed by a `Pair` if there is a reference."""
        counts, size = alone[..., _ANSWERED].sum(axis=0), len(Sums._fields) - ALONE
        if joint.entries:
            common = np.zeros((*alone.shape[:2], size))
            common[:, counts > 0] = self.totals(joint, joint.entries).reshape(len(alone), -1, size)
        else:
            narrowed = counts > counts.min(where=counts > 0, initial=np.inf)
            common = np.where(narrowed[:, None], *(alone[..., first : first + size] for first in (_LONG, _ANSWERED)))
        return np.concatenate([alone, common, *([self.totals(joint, self._pairs)] if self._pairs else [])], axis=-1)

    def _records(self, need: Need, entry: Entry) -> list[Saved]:
        keys = (self.keys(need, replicate, entry) for replicate in range(need.cell.replicates))
        return [self._work.require(key, need.cell.tracks) for key in keys]
