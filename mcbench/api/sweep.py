"""`sweep`: any grid of parameters × methods."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

from mcbench.config.arguments import SWEEP
from mcbench.core.errors import InputError
from mcbench.engine.devices import Progress
from mcbench.io.checkpoints import Checkpoints, locked
from mcbench.io.folder import FORMAT, OutputFolder, new_record, read_record
from mcbench.io.results import TABLE, Results
from mcbench.plugins.fingerprint import modules_of
from mcbench.plugins.lookup import Methods, renewed
from mcbench.sweeps.cluster import connect
from mcbench.sweeps.ledger import is_users_work
from mcbench.sweeps.runners import Local, Runner
from mcbench.sweeps.spec import Spec
from mcbench.sweeps.table import run_spec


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
        overwrite: Whether to replace a different run in `out`. Your own methods are then computed again.
        progress: A function that is told the tracks done and the tracks in all.
        **keys: Any other key of the spec, which replaces its value.

    Returns:
        A row of metrics for each cell and method, and the record of the run.
    """
    spec = Spec.read(spec, **keys, **({} if method is None else {"methods": method}), tracks=tracks, seed=seed)
    if overwrite and spec.plugins:
        spec = Spec.read(spec, methods=[renewed(each, overwrite) for each in spec.methods])
    record = new_record(spec.to_dict(), device, spec.inputs()) | _about_plugins(spec, {})
    if out is not None:
        OutputFolder(out, record, overwrite).check_free()
    with _runner(spec, device, SWEEP.parse("threads", threads), scheduler) as runner:
        record |= {"device": runner.device}
        if out is None:
            table, troubles = run_spec(spec, runner, progress=progress)
            return Results(table, record | _about_plugins(spec, troubles))
        folder = OutputFolder(out, record | {"numerics": runner.numerics()}, overwrite)
        context = [FORMAT, runner.numerics(), spec.seed, spec.precision, spec.known]
        with locked(folder.path) as place, folder.claimed(), Checkpoints(place, context) as checkpoints:
            if overwrite:
                checkpoints.forget(is_users_work)
            table, troubles = run_spec(spec, runner, checkpoints, progress)
            folder.save({f"{TABLE}.csv": table}, _about_plugins(spec, troubles), _figures if figures else None)
            checkpoints.tidy(only_used=overwrite)
            return Results(table, read_record(folder.path))


def _figures(folder: Path) -> dict[str, bytes]:
    from mcbench.plots.folders import sweep_figures  # Matplotlib is slow to import

    return sweep_figures(folder)


def _runner(spec: Spec, device: str, threads: int | None, scheduler: Any) -> AbstractContextManager[Runner]:
    if scheduler is None:
        return nullcontext(Local(device, threads))
    if threads is not None:
        raise InputError("threads is for this machine. With a scheduler, give --nthreads to `dask worker` instead.")
    return connect(scheduler, device, modules_of([each.user.function for each in spec.plugins]))


def _about_plugins(spec: Spec, troubles: Mapping[str, dict[str, str]]) -> dict[str, Any]:
    """What run.json says of users' own methods. One with a `fault` may be replaced without `overwrite`."""
    entries = {
        each.name: {"source": each.user.source, "digest": each.digest, "options": list(each.options)}
        | troubles.get(each.name, {})
        for each in spec.plugins
    }
    return {"own_methods": entries} if entries else {}
