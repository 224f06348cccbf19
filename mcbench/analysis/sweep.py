"""`sweep`: any grid of parameters × methods."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mcbench.analysis.plot import plot
from mcbench.engine.devices import choose_device, describe_device
from mcbench.engine.grid import Progress, run_grid
from mcbench.io import folder
from mcbench.io.results import TABLE, Results, table_value
from mcbench.parameters import EXPERIMENT
from mcbench.spec import Spec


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
    record = folder.new_record(spec.to_dict(), describe_device(chosen))
    if out is None:
        return Results(_run(spec, chosen, progress), record)
    with folder.claimed(Path(out), record, overwrite):
        table = _run(spec, chosen, progress)
        folder.save(Path(out), record, {TABLE: table})
    if figures:
        plot(out)
    return Results(table, folder.read_record(Path(out)))


def _run(spec: Spec, device: Any, progress: Progress | None) -> pd.DataFrame:
    metrics = run_grid(spec, device, progress)
    cells = pd.DataFrame(
        {key: table_value(v) for key, v in cell.experiment.parameters().items()} for cell in spec.cells
    )
    cells = cells[[name for name in EXPERIMENT if name in cells]]
    cells = cells.assign(tracks=[cell.tracks for cell in spec.cells], replicates=spec.replicates)
    rows = cells.merge(pd.DataFrame({"method": [method.name for method in spec.methods]}), how="cross")
    return pd.concat([rows, pd.DataFrame({name: values.ravel() for name, values in metrics.items()})], axis=1)
