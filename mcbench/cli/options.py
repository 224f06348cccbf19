"""Flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from mcbench.config.experiment import Experiment
from mcbench.config.parameters import EXPERIMENT, File, Parameter

Methods = Annotated[str | None, typer.Option("--method", metavar="A,B", help="Methods, separated by commas.")]
Tracks = Annotated[str | None, typer.Option(metavar="N", help="Tracks to simulate in each cell.")]
Seed = Annotated[int | None, typer.Option(help="Seed of the random numbers (default 0).")]
Device = Annotated[str, typer.Option(metavar="auto|cpu|gpu", help="auto takes a GPU if there is one.")]
Replicates = Annotated[str | None, typer.Option(metavar="N", help="Independent data sets in each cell.")]
Known = Annotated[bool, typer.Option("--known", help="Give the classifiers the true parameters.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what --out holds.")]


def _reading(metavar: str, meaning: str) -> Any:
    panel = "Reading files (values take a unit: 107nm, 30ms)"
    return Annotated[str | None, typer.Option(metavar=metavar, help=meaning, rich_help_panel=panel)]


_COLUMNS = typer.Option(metavar="track=…,frame=…,x=…,y=…", help="Names of the columns, or positions from 1.")
Columns = Annotated[str | None, _COLUMNS]
Dims = Annotated[str | None, typer.Option(metavar="N", help="Use only the first N coordinates.")]
_READING = {
    "dt": _reading("s", "Frame interval, if the file does not state it."),
    "exposure": _reading("s", "Time the shutter is open, or the laser on, in each frame."),
    "pixel_size": _reading("µm", "Side of a pixel, for a file in pixels."),
    "unit": _reading("um|nm|px", "Unit of the positions, if the file does not state it."),
    "columns": Columns,
    "dims": Dims,
    "frame_range": _reading("FIRST:LAST", "Use only these frames, as numbered in the file."),
}


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that the verbs' own defaults apply to the rest."""
    return {name: value for name, value in options.items() if value is not None}


def with_experiment(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first argument with a flag for each parameter. It receives those that were given."""
    return _with_flags(command, {name: _flag(parameter) for name, parameter in EXPERIMENT.items()})


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Likewise, with the flags that say how to read a track file."""
    return _with_flags(command, _READING)


def _with_flags(command: Callable[..., None], flags: dict[str, Any]) -> Callable[..., None]:
    @functools.wraps(command)
    def wrapper(**options: Any) -> None:
        command(given(**{name: options.pop(name) for name in flags}), **options)

    _, *own = inspect.signature(command).parameters.values()
    kind = inspect.Parameter.KEYWORD_ONLY
    own += [inspect.Parameter(name, kind, default=None, annotation=flag) for name, flag in flags.items()]
    wrapper.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return wrapper


def _flag(parameter: Parameter) -> Any:
    default = getattr(Experiment, parameter.name)
    option = typer.Option(
        "--" + parameter.name.replace("_", "-"),
        metavar="FILE" if isinstance(parameter, File) else parameter.unit or ("N" if parameter.whole else "NUMBER"),
        help=parameter.meaning + ("." if default is None else f" (default {default:g})."),
        rich_help_panel="Experiment (values take a unit: 40nm, 30ms, 200nm2/s)",
    )
    return Annotated[str | None, option]
