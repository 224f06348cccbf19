"""The `mcbench` command."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import mcbench
from mcbench.cli import output
from mcbench.cli.cache import keep_compiled_programs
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
from mcbench.errors import InputError
from mcbench.experiment import Experiment
from mcbench.registry import PAPERS
from mcbench.states import WAYS

_MOST_ROWS = 60
_USUAL_FRAMES = 250

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # Leaving by an exception frees the output folder, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="mcbench")
    except (InputError, OSError) as error:
        output.note(f"Error: {error}")
        sys.exit(2)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(mcbench.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A Monte Carlo engine for single-molecule tracking. Values are in µm and seconds."""
    keep_compiled_programs()


@app.command()
@with_experiment
def precision(
    settings: dict[str, Any],
    method: Methods = None,
    tracks: Tracks = None,
    seed: Seed = None,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """How precise D will be at your settings, and which estimator to use."""
    experiment = Experiment(**settings)
    with output.running(experiment.describe(), device) as progress:
        found = mcbench.precision(
            experiment, method, **given(tracks=tracks, seed=seed), device=device, progress=progress
        )
    if json:
        answer = {"rows": output.records(found.table), "recommended": found.recommended, "reason": found.reason}
        output.print_json(answer | {"experiment": experiment.parameters(), "device": found.run["device"]})
        return
    output.print_metrics(found.table)
    output.print_paragraph(f"Recommended: {found.recommended or 'none'}. {found.reason}")


@app.command()
@with_experiment
def correctness(
    settings: dict[str, Any],
    occupancy: Annotated[
        str | None, typer.Option(metavar="A,B", help="Share of time in each state, if you do not know the lifetimes.")
    ] = None,
    method: Methods = None,
    segment: Annotated[str | None, typer.Option(metavar="A,B", help="Window lengths (default: a range).")] = None,
    lags: Annotated[int | None, typer.Option(help="MSD points that msd fits (default 3).")] = None,
    min_duration: Annotated[int | None, typer.Option(help="Fewest steps that a labelled state must last.")] = None,
    tracks: Annotated[str | None, typer.Option(metavar="N", help="Tracks in your data set (default 1000).")] = None,
    replicates: Replicates = None,
    known: Known = False,
    seed: Seed = None,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """How often a state label will be right at your settings, and which classifier and segment to use."""
    ways = settings.keys() & WAYS
    if occupancy is not None and ways:
        raise InputError(f"--occupancy is for unknown lifetimes, so it cannot go with --{min(ways)}. Give one of them.")
    if occupancy is None and not ways:
        raise InputError("Give --lifetime for each state. If you know only the shares of time, give --occupancy.")
    length = {} if "steps" in settings else {"frames": _USUAL_FRAMES}
    experiment = Experiment(**given(**length, fraction=occupancy) | settings)
    options = given(tracks=tracks, replicates=replicates, lags=lags, min_duration=min_duration, seed=seed)
    options |= {"known": known, "any_lifetime": occupancy is not None, "device": device}
    echo = experiment.describe().replace("fraction", "occupancy" if occupancy else "fraction")
    with output.running(echo, device) as progress:
        found = mcbench.correctness(experiment, method, segment, **options, progress=progress)
    output.note("{replicates} data set(s) of {tracks:,} tracks".format(**found.run["spec"]))
    if "fraction" in settings:
        output.note("--fraction means that molecules never switch. If they do, at unknown rates, give --occupancy.")
    if json:
        answer: dict[str, Any] = {"rows": output.records(found.table), "recommended": found.recommended}
        answer |= {"recommended_segment": found.segment, "reason": found.reason}
        output.print_json(answer | {"experiment": experiment.parameters(), "device": found.run["device"]})
        return
    output.print_correctness(found.table)
    choice = f"{found.recommended or 'none'}{f' with segment {found.segment}' if found.segment else ''}"
    output.print_paragraph(f"Recommended: {choice}. {found.reason}")


@app.command()
@with_experiment
def design(
    settings: dict[str, Any],
    rmse: Annotated[str | None, typer.Option(metavar="SHARE", help="Relative error of D to reach.")] = None,
    correctness: Annotated[str | None, typer.Option(metavar="SHARE", help="Share of right labels to reach.")] = None,
    find: Annotated[
        str | None,
        typer.Option(
            metavar="frames|tracks|dt",
            help="Default: frames, or tracks if a length is given. Without a target: the best dt for your photons.",
        ),
    ] = None,
    method: Methods = None,
    tracks: Annotated[str | None, typer.Option(metavar="N", help="Tracks in your data set (default 1000).")] = None,
    out: Annotated[Path | None, typer.Option(help="Folder for the table and its plot.")] = None,
    seed: Seed = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """The frames or tracks that reach a precision or a correctness, or the best frame interval."""
    has_length = bool(settings.keys() & {"frames", "steps"})
    find = find or ("dt" if rmse is None and correctness is None else "tracks" if has_length else "frames")
    experiment = Experiment(**given(frames=_USUAL_FRAMES if find == "frames" and not has_length else None) | settings)
    options = given(rmse=rmse, correctness=correctness, method=method, tracks=tracks, seed=seed, out=out)
    with output.running(experiment.describe(without=() if has_length else ("frames",)), device):
        found = mcbench.design(experiment, find, **options, device=device, overwrite=overwrite)
    if json:
        output.print_json(
            {"rows": output.records(found.table), "find": found.find, "value": found.value, "reason": found.reason}
        )
        return
    output.print_metrics(found.table, [name for name in (found.find, "sigma") if name in found.table])
    output.print_paragraph(found.reason)


@app.command()
def sweep(
    spec: Annotated[Path, typer.Argument(help="A TOML file of methods, fixed values and axes.")],
    out: Annotated[Path, typer.Option(help="Folder for results.csv, run.json and figures.")],
    method: Methods = None,
    tracks: Tracks = None,
    replicates: Replicates = None,
    known: Known = False,
    coverage: Annotated[bool, typer.Option("--coverage", help="Also score the intervals for D.")] = False,
    seed: Seed = None,
    device: Device = "auto",
    figures: Annotated[bool, typer.Option(help="Draw heatmaps and curves.")] = True,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score methods on any grid of parameters."""
    from mcbench.io.results import SHAKY, is_shaky

    checked = mcbench.Spec.read(
        spec,
        methods=method,
        tracks=tracks,
        replicates=replicates,
        known=known or None,
        coverage=coverage or None,
        seed=seed,
    )
    with output.running(f"{checked.describe()}, cells {len(checked.cells)}", device) as progress:
        results = mcbench.sweep(checked, out, device=device, figures=figures, overwrite=overwrite, progress=progress)
    if shaky := int(is_shaky(results.table).sum()):
        output.note(f"In {shaky:,} row(s) a few tracks make up much of the rmse: {SHAKY}")
    if json:
        output.print_json({"rows": output.records(results.table), "out": str(out), "run": results.run})
        return
    output.print_metrics(results.table[:_MOST_ROWS], list(results.axes))
    hidden = len(results.table) - _MOST_ROWS
    print(f"{f'… and {hidden:,} more rows. ' if hidden > 0 else ''}Written to {out}")


@app.command()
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


@app.command()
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


@app.command()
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
