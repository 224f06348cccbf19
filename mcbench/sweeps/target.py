"""Grows each cell until it meets a target Monte Carlo error."""

import logging

import numpy as np

from mcbench.config.parameters import REPLICATES
from mcbench.scoring.scorer import Cell, Columns, alone
from mcbench.sweeps.driver import Driver
from mcbench.sweeps.spec import Spec

UNMET = "Stopped at max_tracks, above target_mcse."
_UNDEFINED = "No method has a value of target_metric here, so the cell did not grow."


def grow(spec: Spec, driver: Driver) -> list[Cell]:
    """Double each cell until it meets the target. Looking only at these sizes makes the result repeatable."""
    cells, growing = list(spec.cells), list(range(len(spec.cells)))
    while growing:
        current = [cells[index] for index in growing]
        unmet = _is_above_target(spec, current, driver.score(current)).any(axis=1)
        # Cells that differ only in a classifier's options share their data sets, and so grow together.
        short = {spec.cells[index][:2] for index in np.compress(unmet, growing)}
        larger = {index: _doubled(spec, cells[index]) for index in growing if spec.cells[index][:2] in short}
        growing = [index for index, cell in larger.items() if cell != cells[index]]
        for index in growing:
            cells[index] = larger[index]
    return cells


def target_notes(spec: Spec, cells: list[Cell], metrics: Columns) -> np.ndarray:
    """For each cell and method, why it did not meet the target. That is also logged."""
    unmet = _is_above_target(spec, cells, metrics)
    undefined = ~np.isfinite(metrics.get(spec.target_metric, np.nan * metrics["failed"])).any(axis=1, keepdims=True)
    if unmet.any():
        logging.getLogger("mcbench").warning("%s row(s): %s", f"{unmet.sum():,}", UNMET)
    return np.where(unmet, UNMET, np.where(undefined, _UNDEFINED, ""))


def _doubled(spec: Spec, cell: Cell) -> Cell:
    """Where the size of a data set is part of the question, there are more data sets."""
    if "tracks" in spec.axes or not all(spec.scorer.extends(alone(method)) for method in cell.methods):
        most = min(spec.max_tracks // cell.tracks, int(REPLICATES.high))
        return cell._replace(replicates=max(cell.replicates, min(2 * cell.replicates, most)))
    return cell._replace(tracks=max(cell.tracks, min(2 * cell.tracks, spec.max_tracks // cell.replicates)))


def _is_above_target(spec: Spec, cells: list[Cell], metrics: Columns) -> np.ndarray:
    """A method without the metric asks for no more tracks. One whose error is not yet known does."""
    values, errors = (metrics.get(spec.target_metric + end, np.nan * metrics["failed"]) for end in ("", "_mcse"))
    # A share that no unit has yet shown has an error of 0, but is known only to about one in their number.
    errors = np.where(errors == 0, [[1 / spec.scorer.units(cell)] for cell in cells], errors)
    return np.isfinite(values) & ~(errors < spec.target_mcse)
