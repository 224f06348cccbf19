"""Flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from mcbench.experiment import Experiment
from mcbench.parameters import EXPERIMENT, File, Parameter

Methods = Annotated[str | None, typer.Option("--method", metavar="A,B", help="Methods, separated by commas.")]
Tracks = Annotated[str | None, typer.Option(metavar="N", help="Tracks to simulate in each cell.")]
Seed = Annotated[int | None, typer.Option(help="Seed of the random numbers (default 0).")]
Device = Annotated[str, typer.Option(metavar="auto|cpu|gpu", help="auto takes a GPU if there is one.")]
Replicates = Annotated[str | None, typer.Option(metavar="N", help="Independent data sets in each cell.")]
Known = Annotated[bool, typer.Option("--known", help="Give the classifiers the true parameters.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what --out holds.")]


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that the verbs' own defaults apply to the rest."""
    return {name: value for name, value in options.items() if value is not None}


def with_experiment(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first argument with a flag for each parameter. It receives those that were given."""

    @functools.wraps(command)
    def wrapper(**options: Any) -> None:
        command(given(**{name: options.pop(name) for name in EXPERIMENT}), **options)

    _, *own = inspect.signature(command).parameters.values()
    flags = [_flag(parameter) for parameter in EXPERIMENT.values()]
    wrapper.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *flags)}
    return wrapper


def _flag(parameter: Parameter) -> inspect.Parameter:
    default = getattr(Experiment, parameter.name)
    option = typer.Option(
        "--" + parameter.name.replace("_", "-"),
        metavar="FILE" if isinstance(parameter, File) else parameter.unit or ("N" if parameter.whole else "NUMBER"),
        help=parameter.meaning + ("." if default is None else f" (default {default:g})."),
        rich_help_panel="Experiment (values take a unit: 40nm, 30ms, 200nm2/s)",
    )
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(parameter.name, kind, default=None, annotation=Annotated[str | None, option])
