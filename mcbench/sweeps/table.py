"""Runs a spec, and sets its metrics out as the table of results."""

import logging
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcbench.config.parameters import AXES, OPTIONS
from mcbench.core.methods import Method
from mcbench.engine.devices import Progress
from mcbench.io.checkpoints import Checkpoints
from mcbench.io.results import table_value
from mcbench.plugins.adapters import Plugin
from mcbench.plugins.contract import silent_faults
from mcbench.scoring.estimates import EstimateScorer
from mcbench.scoring.scorer import Cell, Columns
from mcbench.sweeps.driver import Driver
from mcbench.sweeps.ledger import Ledger
from mcbench.sweeps.runners import Runner
from mcbench.sweeps.spec import Spec
from mcbench.sweeps.target import grow, target_notes


class Swept(NamedTuple):
    table: pd.DataFrame
    troubles: dict[str, dict[str, str]]  # for a user's method, its first exception as `fault`, or else a `doubt`


def run_spec(
    spec: Spec, runner: Runner, checkpoints: Checkpoints | None = None, progress: Progress | None = None
) -> Swept:
    """Compute whatever the checkpoints lack. What went wrong with a user's method is also logged."""
    driver = Driver(spec.scorer, runner, Ledger(spec.scorer, checkpoints or Checkpoints(), spec.inputs()), progress)
    cells = grow(spec, driver) if spec.target_mcse else spec.cells
    metrics, troubles = driver.score(cells), {}
    if spec.target_mcse:
        metrics["note"] = _noted(metrics["note"], target_notes(spec, cells, metrics))
    for place, method in enumerate(cells[0].methods):
        if isinstance(method, Plugin):
            failed = silent_faults(method, cells[0].experiment.dims, len(cells[0].experiment.diffusions))
            metrics["note"][:, place] = _noted(metrics["note"][:, place], np.array(failed))
            troubles[method.name] = _trouble(driver, cells, place, failed)
    if isinstance(spec.scorer, EstimateScorer) and not (troubles or spec.target_mcse):
        del metrics["note"]
    return Swept(_table(cells, metrics), troubles)


def _trouble(driver: Driver, cells: list[Cell], place: int, failed_checks: str) -> dict[str, str]:
    notes = [
        [each.notes for each in driver.ledger.all(cell, driver.scorer.single(cell.methods[place]))] for cell in cells
    ]
    faults = [max(each.fault for each in cell) for cell in notes]
    doubts = [failed_checks or max(each.refusal for each in cell) for cell in notes]
    for kind, texts in (("fault", faults), ("doubt", doubts)):
        if said := list(filter(None, texts)):
            logging.getLogger("mcbench").warning("%s (%s of %s cells)", said[0], len(said), len(cells))
            return {kind: said[0]}
    return {}


def _table(cells: list[Cell], metrics: Columns) -> pd.DataFrame:
    def parameters(cell: Cell) -> dict[str, Any]:
        values = cell.experiment.parameters() | _options(cell.methods) | {"tracks": cell.tracks}
        return {name: table_value(value) for name, value in values.items()}

    rows = pd.DataFrame(map(parameters, cells))
    rows = rows[[name for name in AXES if name in rows]].assign(replicates=[cell.replicates for cell in cells])
    rows = rows.merge(pd.DataFrame({"method": [method.name for method in cells[0].methods]}), how="cross")
    return pd.concat([rows, pd.DataFrame({name: values.ravel() for name, values in metrics.items()})], axis=1)


def _options(methods: tuple[Method, ...]) -> dict[str, Any]:
    pairs = (pair for method in methods for pair in method.options.items())
    return {name: value for name, value in pairs if name in OPTIONS and value is not None}


def _noted(notes: np.ndarray, more: np.ndarray) -> np.ndarray:
    return np.frompyfunc(lambda *pair: " ".join(filter(None, pair)), 2, 1)(notes, more.astype(object))
