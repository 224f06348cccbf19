"""`plot`: figures from saved results."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from mcbench.core.errors import InputError, require_known
from mcbench.core.registry import load_paper
from mcbench.io import folder
from mcbench.io.results import load


def plot(
    run: str | PathLike[str],
    *,
    metric: str | list[str] | None = None,
    at: Mapping[str, object] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Draw the figures of the sweep or paper stored in a folder, as PNG and PDF, and return their paths.

    For a sweep, `metric` chooses what is drawn (by default bias, rsd and rmse, or correctness) and `at` holds axes
    at one of their values, as in `{"frames": 21}`.
    """
    from mcbench.plots.design import draw_design
    from mcbench.plots.style import house_style, save_figure
    from mcbench.plots.sweeps import draw_sweep

    run = Path(run)
    spec = folder.read_record(run)["spec"]
    paper, design = spec.get("paper"), spec.get("design")
    if (paper or design) and (metric or at):
        raise InputError(f"{run} holds figures that are fixed. metric and at apply to sweeps.")
    if paper:
        figures = load_paper(paper).draw(lambda name: folder.read_table(run, name))
    elif design:
        figures = (("design", draw_design(folder.read_table(run, name), design, spec["target"])) for name in ["design"])
    else:
        results = load(run)
        names = metric.split(",") if isinstance(metric, str) else metric or results.leading_metrics
        figures = draw_sweep(results, [require_known(name, results.metrics, "metric") for name in names], at or {})
    paths: list[Path] = []
    with house_style():
        for name, figure in figures:
            files = [f"{name}.png", f"{name}.pdf"]
            if not overwrite:
                folder.check_own(run, files)
            # Listed first, so that a run killed here does not leave a figure that seems to be someone else's.
            folder.add_files(run, [run / file for file in files])
            paths += save_figure(figure, run / name)
    return paths
