"""`sweep`: any grid of parameters × methods."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from typing import Any

import pandas as pd

from mcbench.config.arguments import SWEEP
from mcbench.config.parameters import AXES
from mcbench.core.errors import InputError
from mcbench.core.registry import Methods
from mcbench.engine.devices import Progress
from mcbench.io.folder import FORMAT, OutputFolder, new_record, read_record
from mcbench.io.results import TABLE, Results, table_value
from mcbench.io.work import Work, locked
from mcbench.sweeps.growing import run_sweep
from mcbench.sweeps.run import Run
from mcbench.sweeps.runners import Local, Runner
from mcbench.sweeps.spec import Cell, Spec


def sweep(
    spec: Spec | Mapping[str, Any] | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    method: Methods | None = None,
    tracks: int | None = None,
    seed: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    scheduler: Any = None,
    figures: bool = True,
    overwrite: bool = False,
    progress: Progress | None = None,
    **keys: Any,
) -> Results:
    """Score each method on each cell of a grid of parameters.

    Args:
        spec: A TOML file, a mapping with the same keys, or a `Spec`. Values are in µm and seconds.
        out: A folder for results.csv, run.json and figures. Work is saved there as it finishes, so the same sweep,
            or one that adds to it, computes only what the folder lacks.
        method: Names, `file.py:function` or functions, instead of the spec's `methods`.
        tracks: The number of tracks in a data set, instead of the spec's.
        seed: Of the random numbers, instead of the spec's.
        device: `auto`, `cpu` or `gpu`.
        threads: The number of tasks at once on this machine. By default one for each core, or two for a GPU.
        scheduler: A Dask client or a scheduler's address, to run on its workers instead of this machine.
        figures: Whether to draw heatmaps and curves into `out`.
        overwrite: Whether to replace a different run in `out`.
        progress: A function that is told the tracks done and the tracks in all.
        **keys: Any other key of the spec, which replaces its value.

    Returns:
        A row of metrics for each cell and method, and the record of the run.
    """
    spec = Spec.read(spec, **keys, **({} if method is None else {"methods": method}), tracks=tracks, seed=seed)
    own = {
        method.name: {"source": method.module, "digest": method.digest, "options": list(method.options)}
        for method in spec.methods
        if method.is_own
    }
    record = new_record(spec.to_dict(), device, spec.inputs()) | ({"own_methods": own} if own else {})
    folder = None if out is None else OutputFolder(out, record, overwrite)
    if folder:
        folder.check_free()
    with _runner(spec, device, SWEEP.parse("threads", threads), scheduler) as runner:
        record["device"] = runner.device
        if folder is None:
            return Results(_table(Run(spec, runner, progress=progress), own), record)
        record["numerics"] = runner.numerics()
        context = [FORMAT, record["numerics"], spec.seed, spec.precision, spec.known]
        with locked(folder.path) as place:
            with folder.claimed(), Work(place, context) as work:
                table = _table(Run(spec, runner, work, progress), own)
                folder.save({f"{TABLE}.csv": table})
                work.tidy(only_used=overwrite)
            if figures:
                from mcbench.plots.folders import plot_sweep  # Matplotlib is slow to import

                plot_sweep(folder)
            return Results(table, read_record(folder.path))


def _runner(spec: Spec, device: str, threads: int | None, scheduler: Any) -> AbstractContextManager[Runner]:
    if scheduler is None:
        return nullcontext(Local(device, threads))
    if threads is not None:
        raise InputError("threads is for this machine. With a scheduler, give --nthreads to `dask worker` instead.")
    from mcbench.plugins.fingerprint import modules_of
    from mcbench.sweeps.cluster import connect

    return connect(scheduler, device, modules_of([method.function for method in spec.methods]))


def _table(run: Run, own: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """The results. What went wrong with a user's method is also logged, and added to its entry in `own`."""
    cells, metrics = run_sweep(run)
    options = {name for method in run.spec.methods for name in method.options}

    def parameters(cell: Cell) -> dict[str, Any]:
        used = {name: value for name, value in cell.options._asdict().items() if name in options and value is not None}
        values = cell.experiment.parameters() | used | {"tracks": cell.tracks}
        return {name: table_value(value) for name, value in values.items()}

    rows = pd.DataFrame(map(parameters, cells))
    rows = rows[[name for name in AXES if name in rows]].assign(replicates=[cell.replicates for cell in cells])
    rows = rows.merge(pd.DataFrame({"method": [method.name for method in run.spec.methods]}), how="cross")
    table = pd.concat([rows, pd.DataFrame({name: values.ravel() for name, values in metrics.items()})], axis=1)
    for name, entry in own.items():
        # Every report of a fault is a sentence that starts with the method's name.
        if faults := [note for note in table["note"][table["method"] == name] if f". {name} " in f". {note}"]:
            # Only a method that raised may be replaced without `overwrite`.
            entry["fault" if f"{name} raised" in faults[0] else "doubt"] = faults[0]
            logging.getLogger("mcbench").warning("%s (%s of %s cells)", faults[0], len(faults), len(cells))
    return table
