"""Commands that simulate tracks and judge methods on them."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

import mcbench
from mcbench.cli import output
from mcbench.cli.flags import Flags, take, with_flags
from mcbench.config.arguments import PAPER_NAMES, PLOT, REPRODUCE, SIMULATE, SPEC_KEYS, SWEEP
from mcbench.config.experiment import Experiment
from mcbench.config.parameters import EXPERIMENT

_MOST_ROWS = 60


@with_flags(SWEEP)
def sweep(
    spec: Annotated[Path, typer.Argument(help="A TOML file of methods, fixed values and axes.")],
    flags: Flags,
    json: bool,
) -> None:
    """Score methods on any grid of parameters. The same command carries on a sweep that was stopped."""
    from mcbench.io.results import SHAKY, further_metrics, is_shaky

    keys, methods = take(flags, SPEC_KEYS), flags.pop("method", None)
    out, scheduler = Path(flags["out"]), flags.get("scheduler")
    with redirect_stdout(sys.stderr):  # whatever users' methods print
        checked = mcbench.Spec.read(spec, methods=methods, **keys)
        description = f"{checked.describe()}, cells {len(checked.cells)}"
        with output.running(description, flags["device"], scheduler) as progress:
            results = mcbench.sweep(checked, **flags, progress=progress)
    if scheduler is not None:
        output.note(f"The workers' device: {results.run['device']}")
    if shaky := int(is_shaky(results.table).sum()):
        output.note(f"In {shaky:,} row(s) a few tracks make up much of the rmse: {SHAKY}")
    if json:
        output.print_json({"rows": output.records(results.table), "out": str(out), "run": results.run})
        return
    sizes = ["tracks", "replicates"] if checked.target_mcse else []
    output.print_metrics(
        results.table[:_MOST_ROWS],
        [*output.USUAL_METRICS, *further_metrics(results.table)],
        list({**results.axes, **dict.fromkeys(sizes)}),
    )
    hidden = len(results.table) - _MOST_ROWS
    print(f"{f'… and {hidden:,} more rows. ' if hidden > 0 else ''}Written to {out}")


@with_flags(PLOT)
def plot(
    folder: Annotated[Path, typer.Argument(help="The folder of a sweep or of one reproduced paper.")],
    flags: Flags,
    json: bool,
) -> None:
    """Draw heatmaps and curves from saved results."""
    held = dict(setting.partition("=")[::2] for setting in flags.pop("at", []))
    paths = [str(path) for path in mcbench.plot(folder, at=held, **flags)]
    if json:
        output.print_json({"files": paths})
    else:
        print("\n".join(paths))


@with_flags(SIMULATE)
def simulate(flags: Flags, json: bool) -> None:
    """Write simulated tracks with their ground truth."""
    from mcbench.api.simulate import write_simulated

    experiment, out = Experiment(**take(flags, EXPERIMENT)), flags["out"]
    with output.running(experiment.describe(), flags["device"]):
        counts = write_simulated(experiment, **flags)
    if json:
        output.print_json(counts | {"out": out, "experiment": experiment.parameters()})
    else:
        output.print_columns([[name, f"{count:,}"] for name, count in counts.items()] + [["out", out]])


@with_flags(REPRODUCE)
def reproduce(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            default_factory=list, show_default=False, help=f"Any of: {', '.join(PAPER_NAMES)}. Default: all."
        ),
    ],
    flags: Flags,
    json: bool,
) -> None:
    """Regenerate a paper's simulated figures and check its claims."""
    out = Path(flags["out"])
    with output.running(f"papers {', '.join(names or PAPER_NAMES)}", flags["device"]) as progress:
        claims = mcbench.reproduce(names or (), **flags, progress=progress)
    if json:
        output.print_json({"claims": {name: output.records(table) for name, table in claims.items()}, "out": str(out)})
        return
    for name, table in claims.items():
        output.print_claims(table)
        print(f"Written to {out / name}")


COMMANDS = sweep, plot, simulate, reproduce
