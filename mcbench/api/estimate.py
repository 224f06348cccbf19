"""`estimate`: D and σ for each track, and for the data set."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcbench.analysis.per_track import STATUSES, TrackFitter, log_histograms, passes_filter
from mcbench.analysis.saving import Out, saving
from mcbench.analysis.study import Sources, Study
from mcbench.config.parameters import EXPERIMENT, FOCAL_DEPTH, SEED
from mcbench.core.errors import InputError
from mcbench.core.registry import ESTIMATORS, find_method
from mcbench.engine.devices import choose_device, together
from mcbench.io.tables import plain

_NEEDS_EXPOSURE = "with one σ for all tracks a wrong one moves D by up to 70%"
_NO_EXPOSURE = (
    "The exposure is not known, so the fits allow for any blur up to the frame interval. σ is then an upper limit: "
    "give --exposure to measure it."
)


class Estimates:
    """`table` has a row for every track: `track`, `steps`, `diffusion` (µm²/s), `sigma` (µm) and `status`.

    A method with intervals adds `diffusion_low` and `diffusion_high` (95%). `shared` is what the method
    fitted to all tracks together, if anything. `summary` is the content of summary.json, computed on first use.
    """

    def __init__(
        self, fitter: TrackFitter, columns: dict[str, Any], warnings: list[str], summarise: Callable[[], Any]
    ) -> None:
        self.method, self.shared, self.warnings = fitter.method.name, fitter.shared, tuple(warnings)
        self.table, self._summarise = pd.DataFrame(columns, copy=False), summarise

    @cached_property
    def summary(self) -> dict[str, Any]:
        return plain(self._summarise())

    def __repr__(self) -> str:
        return f"<Estimates: {len(self.table):,} tracks by {self.method}>"


def estimate(
    source: Sources,
    method: Any = "mle2",
    *,
    out: Out = None,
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

    `source` is `Tracks`, a file or a DataFrame, or a list of them; `reading` takes the arguments of `read`.
    `out` gets tracks.csv, summary.json and report.html. Without the `report`, the summary is of the table alone.
    `sigma` fixes a known localisation error, as `tracks.errors` does for each position.
    """
    chosen, where, seed = find_method(method, ESTIMATORS), choose_device(device), SEED.parse(seed)
    depth = None if focal_depth is None else FOCAL_DEPTH.parse(focal_depth)
    known = None if sigma is None else EXPERIMENT["sigma"].parse_one(sigma)
    fixes_sigma = known is not None or (chosen.has_fit and not chosen.always_fits)
    study = Study.of(source, reading, _NEEDS_EXPOSURE if fixes_sigma else "")
    study = _with_errors(study, known, chosen.intervals)
    settings = {"verb": "estimate", "method": chosen.name, "sigma": known, "intervals": intervals, "seed": seed}
    settings |= {
        "paper_filter": paper_filter,
        "focal_depth": depth,
        "report": report,
        "method_digest": chosen.digest or None,
    }

    with saving(out, study, settings, where, overwrite) as saver:
        study, fitters = study.each_group(lambda group: TrackFitter(group.tracks, chosen, where, intervals))

        @cache
        def tables() -> list[dict[str, Any]]:
            found = [fitter.columns(group.tracks) for fitter, group in zip(fitters, study.groups, strict=True)]
            kept = (passes_filter(fits, group.tracks.dt) for fits, group in zip(found, study.groups, strict=True))
            return [fits | {"kept": next(kept)} for fits in found] if paper_filter else found

        @cache
        def whole() -> dict[str, Any]:
            from mcbench.analysis.diffusion_summary import summarise

            return summarise(study, fitters[0], depth, seed)

        def summary() -> dict[str, Any]:
            found = {"answer": "", **settings, **study.facts(), **_of_table(tables()[0])} | (whole() if report else {})
            found["sigma_is_upper_limit"] = study.groups[0].tracks.exposure is None
            return found | {"warnings": warnings + found.get("warnings", [])}

        warnings = study.warnings + [_NO_EXPOSURE] * any(file.exposure is None for file in study.files)
        if saver and report:
            together(whole, tables, lambda: saver.reports)
        found = Estimates(fitters[0], study.stacked(tables(), len), warnings, summary)
        if saver:
            files = saver.reports.of_estimate(found.summary, study, saver.record) if report else {}
            saver.save({"tracks.csv": dict(found.table)}, found.summary, files)
    return found


def _with_errors(study: Study, sigma: float | None, can_use: bool) -> Study:
    has_own = any(file.errors is not None for file in study.files)
    if sigma is not None and (has_own or not can_use):
        raise InputError("sigma is for the likelihood methods, on tracks without errors of their own.")
    if has_own and any(file.exposure is None for file in study.files):
        raise InputError("With an error for each position, a wrong exposure moves D by up to 70%. Give --exposure.")
    if sigma is None:
        return study
    return replace(study, files=[replace(file, errors=np.full(len(file.frame), sigma)) for file in study.files])


def _of_table(fits: dict[str, Any]) -> dict[str, Any]:
    counts = dict(zip(STATUSES, np.bincount(fits["status"].codes, minlength=len(STATUSES)), strict=True))
    fitted = fits["diffusion"][np.isfinite(fits["diffusion"])]
    median = np.median(fitted) if len(fitted) else np.nan
    answer = f"The median of the {len(fitted):,} fitted tracks' D is {median:.3g} µm²/s."
    return {
        "answer": answer if len(fitted) else "The data are too few: no track is long enough to fit.",
        "status": counts,
        "median_diffusion": median,
        "histograms": log_histograms(fits, fits.get("kept", np.True_)),
    }
