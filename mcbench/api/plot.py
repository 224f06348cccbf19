"""`plot`: figures from saved results."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from mcbench.core.errors import InputError, require_known
from mcbench.io.folder import OutputFolder, read_record, read_table
from mcbench.plots.folders import design_figures, figure_files, sweep_figures


def plot(
    run: str | PathLike[str],
    *,
    metric: str | list[str] | None = None,
    at: Mapping[str, object] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Draw the figures of the sweep, design or paper that a folder holds, into that folder.

    Args:
        run: The folder.
        metric: What to draw of a sweep. By default `bias`, `rsd` and `rmse`, or `correctness`.
        at: Axes of a sweep to hold at one of their values, as in `{"frames": 21}`.
        overwrite: Whether to replace files of the figures' names that the run did not make.

    Returns:
        The paths of the figures, each as PNG and PDF.
    """
    folder = OutputFolder(run, read_record(Path(run)), overwrite)
    paper, design = (folder.record["spec"].get(key) for key in ("paper", "design"))
    if (paper or design) and (metric or at):
        raise InputError(f"{folder.path} holds figures that are fixed. metric and at apply to sweeps.")
    if paper:
        files = paper_figures(folder.path)
    elif design:
        files = design_figures(folder.path)
    else:
        files = sweep_figures(folder.path, metric.split(",") if isinstance(metric, str) else metric, at)
    folder.add(files)
    return [folder.path / name for name in files]


def paper_figures(folder: Path) -> dict[str, bytes]:
    from mcbench.papers.registry import PAPERS  # it loads JAX, which a sweep's figures do without

    paper = PAPERS[require_known(read_record(folder)["spec"]["paper"], PAPERS, "paper")]
    return figure_files(paper.draw(lambda name: read_table(folder, name)))
