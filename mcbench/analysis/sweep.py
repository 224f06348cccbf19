"""`sweep`: any grid of parameters × methods."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mcbench.analysis.plot import plot
from mcbench.engine.classifying import run_classifiers
from mcbench.engine.devices import Progress, choose_device, describe_device
from mcbench.engine.estimating import run_estimators
from mcbench.io import folder
from mcbench.io.results import TABLE, Results, table_value
from mcbench.parameters import AXES
from mcbench.spec import Cell, Spec


def sweep(
    spec: Spec | Mapping[str, Any] | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    method: str | list[str] | None = None,
    tracks: int | None = None,
    seed: int | None = None,
    device: str = "auto",
    figures: bool = True,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Score each method on each cell of a spec: a TOML file, a mapping with the same keys, or a `Spec`.

    `method`, `tracks` and `seed` replace the spec's values. With `out`, the folder gets results.csv,
    run.json and figures; one that holds a different run is refused unless `overwrite` is set.
    """
    spec = Spec.read(spec, methods=method, tracks=tracks, seed=seed)
    chosen = choose_device(device)
    record = folder.new_record(spec.to_dict(), describe_device(chosen), spec.inputs())
    if out is None:
        return Results(_run(spec, chosen, progress), record)
    with folder.claimed(Path(out), record, overwrite):
        table = _run(spec, chosen, progress)
        folder.save(Path(out), record, {TABLE: table})
    if figures:
        plot(out, overwrite=overwrite)
    return Results(table, folder.read_record(Path(out)))


def _run(spec: Spec, device: Any, progress: Progress | None) -> pd.DataFrame:
    if spec.classifies:
        metrics = pd.DataFrame(run_classifiers(spec, device, progress))
    else:
        metrics = pd.DataFrame(
            {name: values.ravel() for name, values in run_estimators(spec, device, progress).items()}
        )
    options = {name for method in spec.methods for name in method.options}

    def parameters(cell: Cell) -> dict[str, Any]:
        used = {name: value for name, value in cell.options._asdict().items() if name in options and value is not None}
        values = cell.experiment.parameters() | used | {"tracks": cell.tracks}
        return {name: table_value(value) for name, value in values.items()}

    cells = pd.DataFrame(map(parameters, spec.cells))
    cells = cells[[name for name in AXES if name in cells]].assign(replicates=spec.replicates)
    rows = cells.merge(pd.DataFrame({"method": [method.name for method in spec.methods]}), how="cross")
    return pd.concat([rows, metrics], axis=1)
