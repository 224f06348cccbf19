"""Runs a spec to its count of tracks, or on to a target error."""

import logging

import numpy as np

from mcbench.engine.run import Run
from mcbench.errors import require_known
from mcbench.parameters import REPLICATES
from mcbench.spec import Cell, Spec

UNMET = "Stopped at max_tracks, above target_mcse."


def run_sweep(run: Run) -> tuple[list[Cell], dict[str, np.ndarray]]:
    """The cells at the sizes that they reached, and each metric as an array [cell, method]."""
    spec = run.spec
    cells = _grow(run) if spec.target_mcse else spec.cells
    found = _score(run, cells)
    if spec.target_mcse:
        unmet = _is_above_target(spec, found)
        found["note"] = _noted(found.get("note", np.full(unmet.shape, "", object)), np.where(unmet, UNMET, ""))
        if unmet.any():
            logging.getLogger("mcbench").warning("%s row(s): %s", f"{unmet.sum():,}", UNMET)
    if any(method.is_own for method in spec.methods):
        from mcbench.engine.contract import broken_promises

        found["note"] = _noted(found["note"], np.array([broken_promises(spec, method) for method in spec.methods]))
    return cells, found


def _score(run: Run, cells: list[Cell]) -> dict[str, np.ndarray]:
    if run.spec.classifies:
        from mcbench.engine.classifying import run_classifiers

        return run_classifiers(run, cells)
    from mcbench.engine.estimating import run_estimators

    return run_estimators(run, cells)


def _grow(run: Run) -> list[Cell]:
    """Double each cell until it meets the target. Looking only at these sizes makes the result repeatable."""
    spec, cells = run.spec, list(run.spec.cells)
    growing = list(range(len(cells)))
    while growing:
        unmet = _is_above_target(spec, _score(run, [cells[index] for index in growing])).any(axis=1)
        # Cells that differ only in a classifier's options share their data sets, and so grow together.
        short = {spec.cells[index][:2] for index in np.compress(unmet, growing)}
        larger = {index: _doubled(spec, cells[index]) for index in growing if spec.cells[index][:2] in short}
        growing = [index for index, cell in larger.items() if cell != cells[index]]
        for index in growing:
            cells[index] = larger[index]
    return cells


def _doubled(spec: Spec, cell: Cell) -> Cell:
    """Where the size of a data set is part of the question, there are more data sets."""
    if spec.classifies or "tracks" in spec.axes or any(method.has_fit for method in spec.methods):
        most = min(spec.max_tracks // cell.tracks, int(REPLICATES.high))
        return cell._replace(replicates=max(cell.replicates, min(2 * cell.replicates, most)))
    return cell._replace(tracks=max(cell.tracks, min(2 * cell.tracks, spec.max_tracks // cell.replicates)))


def _is_above_target(spec: Spec, found: dict[str, np.ndarray]) -> np.ndarray:
    """A method without the metric asks for no more tracks. One whose error is not yet known does."""
    metric = require_known(spec.target_metric, [name for name in found if f"{name}_mcse" in found], "target_metric")
    return np.isfinite(found[metric]) & ~(found[f"{metric}_mcse"] < spec.target_mcse)


def _noted(notes: np.ndarray, more: np.ndarray) -> np.ndarray:
    return np.frompyfunc(lambda *pair: " ".join(filter(None, pair)), 2, 1)(notes, more.astype(object))
