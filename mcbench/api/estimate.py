"""`estimate`: D and σ for each track, and for the data set."""

from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from mcbench.analysis.diffusion.estimates import DiffusionSettings, TrackEstimates, with_known_sigma
from mcbench.api.studies import Sources, claim_folder, read_study
from mcbench.config.arguments import ESTIMATE
from mcbench.engine.devices import choose_device
from mcbench.estimators.registry import ESTIMATORS
from mcbench.plugins.lookup import Methods, find_method, renewed

if TYPE_CHECKING:
    from mcbench.analysis.diffusion.report import DiffusionReport


class Estimates:
    """What `estimate` found.

    Attributes:
        method: The estimator's name.
        table: A row for every track: `track`, `steps`, `diffusion` (µm²/s), `sigma` (µm), any further quantity that
            the estimator gives, and `status`. Intervals (95%) are `diffusion_low` and `diffusion_high`. With several
            files there is a `file` column too.
        shared: What the estimator fitted to all tracks together, if anything, in µm and seconds.
        warnings: What was left out on reading, and what the settings leave open.
    """

    def __init__(self, estimates: TrackEstimates, summary: dict[str, Any] | None = None) -> None:
        self.method: str = estimates.settings.method.name
        self.table: pd.DataFrame = estimates.table
        self.shared: dict[str, Any] = estimates.fitter.shared
        self.warnings: tuple[str, ...] = tuple(estimates.warnings)
        self._estimates, self._summary = estimates, summary

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json, computed on first use."""
        if self._summary is None:
            self._summary = _report_on(self._estimates).summary
        return self._summary

    def __repr__(self) -> str:
        return f"<Estimates: {len(self.table):,} tracks by {self.method}>"


def estimate(
    source: Sources,
    method: Methods = "mle2",
    *,
    out: str | PathLike[str] | None = None,
    report: bool = True,
    sigma: float | str | None = None,
    intervals: bool = True,
    paper_filter: bool = False,
    focal_depth: float | str | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    **reading: Any,
) -> Estimates:
    """Give each track a D, in float64. A negative D stays; a negative σ² gives a `sigma` of 0.

    Args:
        source: `Tracks`, a file or a DataFrame, or a list of them.
        method: An estimator's name, `file.py:function` or a function.
        out: A folder for tracks.csv, summary.json and report.html.
        report: Whether to analyse the data set as a whole. Without it, the summary is of the table alone.
        sigma: A known localisation error in µm, which is then not fitted.
        intervals: Whether to give each track's D a 95% interval, if the estimator can.
        paper_filter: Whether to keep only 1e-4 < D·dt/σ² < 1e4 in the histograms. The table gains `kept`.
        focal_depth: The depth in µm within which molecules are seen, to correct shares for defocus.
        seed: Of the simulation that gives the precision to expect.
        device: `auto`, `cpu` or `gpu`.
        overwrite: Whether to replace a different run in `out`.
        **reading: The arguments of `read`, such as `dt` and `exposure` in seconds.

    Returns:
        The table of tracks, and the summary of the data set.
    """
    settings = DiffusionSettings(
        renewed(find_method(method, ESTIMATORS), overwrite),
        **ESTIMATE.parse_all(sigma=sigma, intervals=intervals, seed=seed, paper_filter=paper_filter),
        **ESTIMATE.parse_all(focal_depth=focal_depth, report=report),
    )
    chosen_device = choose_device(device)
    study = read_study(source, ESTIMATE.check_keywords(reading), settings.needs_exposure, settings.needs_even_times)
    study = with_known_sigma(study, settings)
    with claim_folder(out, study, [reading], settings.to_dict(), chosen_device, overwrite) as folder:
        estimates = TrackEstimates(study, settings, chosen_device)
        if folder is None:
            return Estimates(estimates)
        outcome = _report_on(estimates)
        folder.save(outcome.files(folder.record))
        return Estimates(estimates, outcome.summary)


def _report_on(estimates: TrackEstimates) -> "DiffusionReport | TrackEstimates":
    """What gives the summary and the files. The report needs SciPy, whose import outlasts a small file's fits."""
    if not estimates.settings.report:
        return estimates
    from mcbench.analysis.diffusion.report import DiffusionReport

    return DiffusionReport(estimates)
