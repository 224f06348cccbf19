"""`sweep`: any grid of parameters × methods."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mcbench.api.plot import plot
from mcbench.config.parameters import AXES
from mcbench.core.errors import InputError
from mcbench.core.registry import Methods
from mcbench.engine.devices import Progress
from mcbench.io import folder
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
    """Score each method on each cell of a spec: a TOML file, a mapping with the same keys, or a `Spec`.

    `method`, `tracks`, `seed` and any other key replace the spec's values. `scheduler` is a Dask client or
    a scheduler's address; without it the sweep runs on this machine's devices.

    With `out`, work is saved as it finishes, and the folder gets results.csv, run.json and figures. The same
    sweep, or one that adds to it, computes only what the folder lacks. A different one needs `overwrite`.
    """
    spec = Spec.read(spec, **keys, **({} if method is None else {"methods": method}), tracks=tracks, seed=seed)
    own = {
        method.name: {"source": method.module, "digest": method.digest, "options": list(method.options)}
        for method in spec.methods
        if method.is_own
    }
    record = folder.new_record(spec.to_dict(), device, spec.inputs()) | ({"own_methods": own} if own else {})
    if out is not None:
        folder.check_free(Path(out), record, overwrite)
    with _runner(spec, device, threads, scheduler) as runner:
        record["device"] = runner.device
        if out is None:
            return Results(_table(Run(spec, runner, progress=progress), own), record)
        record["numerics"] = runner.numerics()
        context = [folder.FORMAT, record["numerics"], spec.seed, spec.precision, spec.known]
        with locked(Path(out)) as place:
            with folder.claimed(Path(out), record, overwrite), Work(place, context) as work:
                table = _table(Run(spec, runner, work, progress), own)
                folder.save(Path(out), record, {TABLE: table})
                work.tidy(only_used=overwrite)
            if figures:
                plot(out, overwrite=overwrite)
            return Results(table, folder.read_record(Path(out)))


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
