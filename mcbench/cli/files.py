"""Commands for users' own track files."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import mcbench
from mcbench.cli import output
from mcbench.cli.options import Columns, Device, Dims, Json, Overwrite, Seed, given, with_reading
from mcbench.core.errors import InputError, Undetermined

Files = Annotated[list[Path], typer.Argument(help="Track files, in any format that inspect knows.")]
Out = Annotated[Path | None, typer.Option(help="Folder for the tables, summary.json and report.html.")]
Report = Annotated[bool, typer.Option(help="Analyse the data set as a whole, and write report.html.")]
FocalDepth = Annotated[
    str | None, typer.Option(metavar="µm", help="Depth in which molecules are seen; corrects shares for defocus.")
]


def inspect(files: Files, columns: Columns = None, dims: Dims = None, json: Json = False) -> None:
    """What is in a track file, and whether it states its units."""
    found, failed = [], []
    for file in files:
        try:
            found.append(asdict(mcbench.inspect(file, columns=columns, dims=dims)))
        except InputError as error:
            failed.append({"file": str(file), "error": str(error)})
    if not found:
        raise InputError(" ".join(each["error"] for each in failed))
    output.warn([f"Left out: {each['error']}" for each in failed])
    if json:
        output.print_json(found[0] if len(files) == 1 else {"files": found, "failed_files": failed})
        return
    for number, each in enumerate(found):
        print(end="\n" * bool(number))
        units = {"dt": " s", "exposure": " s", "msd1": f" {each['unit'] or '(file unit)'}²"}
        output.print_columns(
            [[key, _stated(value, units.get(key, ""))] for key, value in each.items() if key != "notes"]
        )
        output.warn(each["notes"])


@with_reading
def estimate(
    reading: dict[str, Any],
    files: Files,
    out: Out = None,
    method: Annotated[str, typer.Option(help="The estimator for each track.")] = "mle2",
    sigma: Annotated[str | None, typer.Option(metavar="µm", help="A known localisation error.")] = None,
    paper_filter: Annotated[
        bool, typer.Option("--paper-filter", help="Keep 1e-4 < D·dt/σ² < 1e4 in the histograms, as Shuang et al. do.")
    ] = False,
    focal_depth: FocalDepth = None,
    intervals: Annotated[bool, typer.Option(help="Give each track's D a 95% interval.")] = True,
    report: Report = True,
    seed: Seed = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """D and σ for each track, and for the population."""
    from mcbench.io.summaries import diffusion_rows

    options = given(sigma=sigma, focal_depth=focal_depth, seed=seed, out=out, **reading)
    options |= {"paper_filter": paper_filter, "intervals": intervals, "report": report}
    with output.working():
        summary = mcbench.estimate(files, method, **options, device=device, overwrite=overwrite).summary
    _print(summary, diffusion_rows(summary), device, out, json)


@with_reading
def classify(
    reading: dict[str, Any],
    files: Files,
    out: Out = None,
    method: Annotated[str, typer.Option(help="The classifier.")] = "switching",
    states: Annotated[str, typer.Option(metavar="N|auto", help="States to fit.")] = "2",
    segment: Annotated[int | None, typer.Option(help="Positions in a window (default 7).")] = None,
    lags: Annotated[int | None, typer.Option(help="MSD points that msd fits (default 3).")] = None,
    share: Annotated[str | None, typer.Option(help="Set a window's threshold for this share of fast labels.")] = None,
    min_duration: Annotated[int | None, typer.Option(help="Fewest steps that a labelled state must last.")] = None,
    sigma_model: Annotated[str | None, typer.Option(metavar="auto|shared|state", help="One σ, or one each.")] = None,
    outliers: Annotated[str | None, typer.Option(metavar="auto|yes|no", help="Allow for mislinked spots.")] = None,
    drop_immobile: Annotated[
        bool, typer.Option("--drop-immobile", help="Leave out tracks that move no more than σ explains.")
    ] = False,
    immobile_radius: Annotated[
        str | None, typer.Option(metavar="µm", help="Leave out tracks under this radius of gyration instead.")
    ] = None,
    focal_depth: FocalDepth = None,
    map_pixel: Annotated[str | None, typer.Option(metavar="µm", help="Pixel of the maps (default: to suit).")] = None,
    movie: Annotated[bool, typer.Option("--movie", help="Also write the states as a GIF.")] = False,
    report: Report = True,
    seed: Seed = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Diffusion states, their lifetimes, maps, and how often the labels are right."""
    from mcbench.io.summaries import state_rows

    options = given(segment=segment, lags=lags, share=share, min_duration=min_duration, sigma_model=sigma_model)
    options |= given(outliers=outliers, immobile_radius=immobile_radius, focal_depth=focal_depth, map_pixel=map_pixel)
    options |= given(seed=seed, out=out, drop_immobile=drop_immobile, movie=movie, report=report, **reading)
    try:
        with output.working():
            summary = mcbench.classify(files, method, states, **options, device=device, overwrite=overwrite).summary
    except Undetermined as reason:
        if reason.summary is None:
            raise
        _print(reason.summary, [], device, out, json)
    else:
        _print(summary, state_rows(summary), device, out, json)


@with_reading
def compare(
    reading: dict[str, Any],
    sheet: Annotated[Path, typer.Argument(help="A table with the columns file, condition and day.")],
    out: Out = None,
    states: Annotated[int | None, typer.Option(help="Compare this many states, instead of D and σ.")] = None,
    reference: Annotated[str | None, typer.Option(help="The condition to compare with (default: the first).")] = None,
    report: Annotated[bool, typer.Option(help="Write the plots and report.html.")] = True,
    device: Device = "auto",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Differences between conditions, with intervals from days and cells."""
    from mcbench.io.summaries import difference_rows

    options = given(states=states, reference=reference, out=out, report=report, **reading)
    with output.working():
        summary = mcbench.compare(sheet, **options, device=device, overwrite=overwrite).summary
    _print(summary, difference_rows(summary["differences"]), device, out, json)


def _stated(value: Any, unit: str) -> str:
    if value is None:
        return "not stated"
    return f"{value:.7g}{unit}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else value


def _print(summary: dict[str, Any], rows: list[list[str]], device: str, out: Path | None, json: bool) -> None:
    from mcbench.io.summaries import described, file_rows

    output.echo(described(summary) if "dt" in summary else f"reference {summary['reference']}", device)
    output.warn(summary["warnings"])
    if json:
        output.print_json(summary)
        return
    if summary.get("files"):
        output.print_columns(file_rows(summary["files"]))
        print()
    output.print_columns(rows)
    output.print_paragraph(summary["answer"])
    if out:
        print(f"Written to {out}")


COMMANDS = inspect, estimate, classify, compare
