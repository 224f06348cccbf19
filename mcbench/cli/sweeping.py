"""Commands that simulate tracks and judge methods on them."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import mcbench
from mcbench.cli import output
from mcbench.cli.options import (
    Device,
    Json,
    Known,
    Methods,
    Overwrite,
    Replicates,
    Seed,
    Tracks,
    given,
    with_experiment,
)
from mcbench.config.experiment import Experiment
from mcbench.core.registry import PAPERS

_MOST_ROWS = 60


def sweep(
    spec: Annotated[Path, typer.Argument(help="A TOML file of methods, fixed values and axes.")],
    out: Annotated[Path, typer.Option(help="Folder for results.csv, run.json and figures.")],
    method: Methods = None,
    tracks: Tracks = None,
    replicates: Replicates = None,
    known: Known = False,
    coverage: Annotated[bool, typer.Option("--coverage", help="Also score the intervals for D.")] = False,
    reference: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Also give each method's paired difference from this one.")
    ] = None,
    target_mcse: Annotated[
        str | None, typer.Option(metavar="ERROR", help="Run each cell until its Monte Carlo error is below this.")
    ] = None,
    target_metric: Annotated[
        str | None, typer.Option(metavar="METRIC", help="The metric of that target (default rmse or correctness).")
    ] = None,
    max_tracks: Annotated[
        str | None, typer.Option(metavar="N", help="Tracks at which a cell gives up its target (default 1e8).")
    ] = None,
    seed: Seed = None,
    device: Device = "auto",
    threads: Annotated[int | None, typer.Option(help="Tasks at once (default: one a core, or two a GPU).")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    figures: Annotated[bool, typer.Option(help="Draw heatmaps and curves.")] = True,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score methods on any grid of parameters. The same command carries on a sweep that was stopped."""
    from mcbench.io.results import SHAKY, is_shaky

    keys = given(methods=method, tracks=tracks, replicates=replicates, seed=seed, reference=reference)
    keys |= given(target_mcse=target_mcse, target_metric=target_metric, max_tracks=max_tracks)
    options = given(device=device, threads=threads, scheduler=scheduler, figures=figures, overwrite=overwrite)
    with redirect_stdout(sys.stderr):  # whatever users' methods print
        checked = mcbench.Spec.read(spec, **keys, known=known or None, coverage=coverage or None)
        with output.running(f"{checked.describe()}, cells {len(checked.cells)}", device, scheduler) as progress:
            results = mcbench.sweep(checked, out, **options, progress=progress)
    if scheduler is not None:
        output.note(f"The workers' device: {results.run['device']}")
    if shaky := int(is_shaky(results.table).sum()):
        output.note(f"In {shaky:,} row(s) a few tracks make up much of the rmse: {SHAKY}")
    if json:
        output.print_json({"rows": output.records(results.table), "out": str(out), "run": results.run})
        return
    sizes = ["tracks", "replicates"] if checked.target_mcse else []
    output.print_metrics(results.table[:_MOST_ROWS], list({**results.axes, **dict.fromkeys(sizes)}))
    hidden = len(results.table) - _MOST_ROWS
    print(f"{f'… and {hidden:,} more rows. ' if hidden > 0 else ''}Written to {out}")


def plot(
    folder: Annotated[Path, typer.Argument(help="The folder of a sweep or of one reproduced paper.")],
    metric: Annotated[
        str | None, typer.Option(metavar="A,B", help="Metrics to draw (default bias,rsd,rmse or correctness).")
    ] = None,
    at: Annotated[list[str] | None, typer.Option(metavar="AXIS=VALUE", help="Hold an axis; may be repeated.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Draw heatmaps and curves from saved results."""
    held = dict(setting.partition("=")[::2] for setting in at or [])
    paths = [str(path) for path in mcbench.plot(folder, metric=metric, at=held, overwrite=overwrite)]
    if json:
        output.print_json({"files": paths})
    else:
        print("\n".join(paths))


@with_experiment
def simulate(
    settings: dict[str, Any],
    out: Annotated[str, typer.Option(metavar="FILE", help="CSV file to write.")],
    tracks: Annotated[str | None, typer.Option(metavar="N", help="Tracks to simulate (default 1000).")] = None,
    seed: Seed = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write simulated tracks with their ground truth."""
    experiment = Experiment(**settings)
    with output.running(experiment.describe(), device):
        options = given(tracks=tracks, seed=seed, out=out, device=device, overwrite=overwrite)
        drawn = mcbench.simulate(experiment, **options)
    counts = {"tracks": len(drawn), "never_seen": int((drawn.lengths == 0).sum()), "localisations": len(drawn.frame)}
    if json:
        output.print_json(counts | {"out": str(out), "experiment": experiment.parameters()})
    else:
        output.print_columns([[name, f"{count:,}"] for name, count in counts.items()] + [["out", str(out)]])


def reproduce(
    out: Annotated[Path, typer.Option(help="Folder that gets a subfolder for each paper.")],
    names: Annotated[list[str] | None, typer.Argument(help=f"Any of: {', '.join(PAPERS)}. Default: all.")] = None,
    tracks: Tracks = None,
    seed: Seed = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Regenerate a paper's simulated figures and check its claims."""
    with output.running(f"papers {', '.join(names or PAPERS)}", device) as progress:
        options = given(tracks=tracks, seed=seed, device=device, overwrite=overwrite, progress=progress)
        claims = mcbench.reproduce(names or (), out=out, **options)
    if json:
        output.print_json({"claims": {name: output.records(table) for name, table in claims.items()}, "out": str(out)})
        return
    for name, table in claims.items():
        output.print_claims(table)
        print(f"Written to {out / name}")


COMMANDS = sweep, plot, simulate, reproduce
