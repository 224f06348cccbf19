"""Commands for before an experiment."""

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
from mcbench.config.states import WAYS
from mcbench.core.errors import InputError

_USUAL_FRAMES = 250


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


COMMANDS = precision, correctness, design
