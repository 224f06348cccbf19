"""Runs a spec to its count of tracks, or on to a target error."""

import logging
from importlib import import_module
from types import ModuleType

import numpy as np

from mcbench.config.parameters import REPLICATES
from mcbench.core.errors import require_known
from mcbench.sweeps.run import Run
from mcbench.sweeps.spec import Cell, Spec

UNMET = "Stopped at max_tracks, above target_mcse."
_UNDEFINED = "No method has a value of target_metric here, so the cell did not grow."


def run_sweep(run: Run) -> tuple[list[Cell], dict[str, np.ndarray]]:
    """The cells at the sizes that they reached, and each metric as an array [cell, method]."""
    spec = run.spec
    cells = _grow(run) if spec.target_mcse else spec.cells
    found = _engine(spec).score(run, cells)
    if spec.target_mcse:
        unmet = _is_above_target(spec, cells, found)
        undefined = ~np.isfinite(found.get(spec.target_metric, np.nan * found["failed"])).any(axis=1, keepdims=True)
        found["note"] = _noted(
            found.get("note", np.full(unmet.shape, "", object)),
            np.where(unmet, UNMET, np.where(undefined, _UNDEFINED, "")),
        )
        if unmet.any():
            logging.getLogger("mcbench").warning("%s row(s): %s", f"{unmet.sum():,}", UNMET)
    if any(method.is_own for method in spec.methods):
        from mcbench.plugins.contract import broken_promises

        found["note"] = _noted(found["note"], np.array([broken_promises(spec, method) for method in spec.methods]))
    return cells, found


def _engine(spec: Spec) -> ModuleType:
    """A module with `score` and `metric_names`. A sweep loads only the one that it needs."""
    return import_module(f"mcbench.sweeps.{'classifying' if spec.classifies else 'estimating'}")


def _grow(run: Run) -> list[Cell]:
    """Double each cell until it meets the target. Looking only at these sizes makes the result repeatable."""
    spec, cells = run.spec, list(run.spec.cells)
    metrics = [name for name in _engine(spec).metric_names(spec) if not name.endswith(("_mcse", "note"))]
    require_known(spec.target_metric, metrics, "target_metric")
    growing = list(range(len(cells)))
    while growing:
        current = [cells[index] for index in growing]
        unmet = _is_above_target(spec, current, _engine(spec).score(run, current)).any(axis=1)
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


def _is_above_target(spec: Spec, cells: list[Cell], found: dict[str, np.ndarray]) -> np.ndarray:
    """A method without the metric asks for no more tracks. One whose error is not yet known does."""
    values, errors = (found.get(spec.target_metric + end, np.nan * found["failed"]) for end in ("", "_mcse"))
    # A share that no track has yet shown has an error of 0, but is known only to about one in the tracks.
    errors = np.where(errors == 0, [[1 / (cell.tracks * cell.replicates)] for cell in cells], errors)
    return np.isfinite(values) & ~(errors < spec.target_mcse)


def _noted(notes: np.ndarray, more: np.ndarray) -> np.ndarray:
    return np.frompyfunc(lambda *pair: " ".join(filter(None, pair)), 2, 1)(notes, more.astype(object))
