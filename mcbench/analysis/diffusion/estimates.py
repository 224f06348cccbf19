"""Each track's own fit, for every file of a study. This is all that `estimate` does without its report."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcbench.analysis.once import computed_once
from mcbench.analysis.per_track import STATUSES, further_quantities, log_histograms, passes_filter, track_columns
from mcbench.analysis.study import Study
from mcbench.core.errors import InputError, Undetermined
from mcbench.core.methods import Estimator, Fitting
from mcbench.engine.estimating import FittedEstimator
from mcbench.io.folder import Content
from mcbench.io.summaries import Summary
from mcbench.io.tables import plain, to_json

_NEEDS_EXPOSURE = "with one σ for all tracks a wrong one moves D by up to 70%"
_NO_EXPOSURE = (
    "The exposure is not known, so the fits allow for any blur up to the frame interval, or to the shortest of "
    "uneven steps. σ is then an upper limit: give --exposure to measure it."
)


@dataclass(frozen=True)
class DiffusionSettings:
    """The checked arguments of `estimate`. Lengths are in µm."""

    method: Estimator
    sigma: float | None
    intervals: bool
    seed: int
    paper_filter: bool
    focal_depth: float | None
    report: bool

    @property
    def needs_exposure(self) -> str:
        """Why the exposure must be known, if it must."""
        fixes_sigma = self.sigma is not None or self.method.fitting is Fitting.UNLESS_KNOWN
        return _NEEDS_EXPOSURE if fixes_sigma else ""

    @property
    def needs_even_times(self) -> str:
        """What cannot take uneven times, if anything."""
        return self.method.name if self.method.needs_even_times else "--focal-depth" * bool(self.focal_depth)

    def to_dict(self) -> dict[str, Any]:
        """As summary.json and run.json state them."""
        method = {"method": self.method.name, "method_digest": self.method.digest or None}
        return {"verb": "estimate", **vars(self), **method}


def with_known_sigma(study: Study, settings: DiffusionSettings) -> Study:
    """The study with the settings' σ, if there is one, as the error of every position."""
    has_errors = any(file.errors is not None for file in study.files)
    if settings.sigma is not None and (has_errors or not settings.method.has_intervals):
        raise InputError("sigma is for the methods that give intervals, on tracks without errors of their own.")
    if has_errors and any(file.exposure is None for file in study.files):
        raise InputError("With an error for each position, a wrong exposure moves D by up to 70%. Give --exposure.")
    if settings.sigma is None:
        return study
    files = [replace(file, errors=np.full(len(file.frame), settings.sigma)) for file in study.files]
    return replace(study, files=files)


class TrackEstimates:
    """An estimator's answers for a study. `fitter` is that of the pooled files."""

    def __init__(self, study: Study, settings: DiffusionSettings, device: Any) -> None:
        self._fitters = []
        for group in study.groups:
            try:
                self._fitters.append(FittedEstimator.of(settings.method, group.tracks, device, settings.intervals))
            except Undetermined as reason:
                study = study.without(group, reason)
        self.study, self.settings, self.fitter = study, settings, self._fitters[0]
        self.warnings = study.warnings + [_NO_EXPOSURE] * any(file.exposure is None for file in study.files)

    @computed_once
    def table(self) -> pd.DataFrame:
        """A row for each track of every file."""
        return pd.DataFrame(self.study.stacked(self._columns_by_group, per="track"), copy=False)

    @computed_once
    def summary(self) -> dict[str, Any]:
        """The settings, and what the pooled files' rows say by themselves."""
        columns = self._columns_by_group[0]
        fitted, median = np.isfinite(columns["diffusion"]).sum(), _median(columns["diffusion"])
        answer = f"The median of the {fitted:,} fitted tracks' D is {median:.3g} µm²/s."
        counts = np.bincount(columns["status"].codes, minlength=len(STATUSES))
        further = further_quantities(self.settings.method)
        medians = {name: _median(columns[name]) for name, _, _ in further}
        for name, symbol, unit in further:
            answer += f" Their median {symbol} is {medians[name]:.3g} {unit}".rstrip() + "."
        quantities = {name: {"symbol": symbol, "unit": unit} for name, symbol, unit in further}
        summary = {
            "answer": answer if fitted else "The data are too few: no track is long enough to fit.",
            **self.settings.to_dict(),
            **self.study.facts(),
            "status": dict(zip(STATUSES, counts, strict=True)),
            "median_diffusion": median,
            **{f"median_{name}": value for name, value in medians.items()},
            **({"quantities": quantities} if quantities else {}),
            "histograms": log_histograms(columns, columns.get("kept", np.True_)),
            "sigma_is_upper_limit": self.study.pooled.exposure is None,
            "warnings": self.warnings,
        }
        return plain(summary)

    def files(self, record: Summary) -> dict[str, Content]:
        """What the output folder gets if there is no report."""
        return {"tracks.csv": dict(self.table), "summary.json": to_json(self.summary).encode()}

    @computed_once
    def _columns_by_group(self) -> list[dict[str, Any]]:
        tables = []
        for fitter, group in zip(self._fitters, self.study.groups, strict=True):
            columns = track_columns(fitter, group.tracks)
            if self.settings.paper_filter:
                columns["kept"] = passes_filter(columns, group.tracks.dt)
            tables.append(columns)
        return tables


def _median(values: np.ndarray) -> float:
    values = values[np.isfinite(values)]
    return float(np.median(values)) if len(values) else np.nan
