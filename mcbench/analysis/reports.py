"""What the reports of `estimate`, `classify` and `compare` show and say."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mcbench.analysis.displacements import step_variance
from mcbench.analysis.study import Study
from mcbench.core.registry import METHODS
from mcbench.core.tracks import Tracks
from mcbench.io import summaries
from mcbench.io.report import Report, Section
from mcbench.io.summaries import Summary, shown
from mcbench.plots import images
from mcbench.plots import report_figures as measured
from mcbench.plots.conditions import draw_conditions
from mcbench.plots.movie import draw_movie
from mcbench.plots.page import encoded, page_style

Files = dict[str, bytes]

_MAPS_SHOWN = 4
_MISFITS = {
    "drift": "drift (µm/s)",
    "memory": "correlation of steps 2 to 8 apart",
    "mixture": "squared relative spread of the step variance",
}
_ERRORS = (
    "A ± is one standard error. It comes from the scatter between tracks, so it holds when the model is imperfect. "
    "With several files it comes from resampling the files, unless that gives less."
)


def of_estimate(summary: Summary, study: Study, record: Summary) -> Files:
    method = [
        f"Each track was fitted in double precision{_by(summary['method'])}. The results for the data set use the "
        "exact likelihood of free diffusion with localisation error, gaps and motion blur. The distribution of D is "
        "the one that makes all the tracks likeliest together, with each track's own uncertainty and σ integrated "
        "out. One D and σ for all steps maximise the summed likelihood.",
        _ERRORS,
    ]
    with page_style():
        sections = list(_diffusion_sections(summary, study.groups[0].tracks))
    return _page("Diffusion", summary, study, record, summaries.diffusion_rows(summary), sections, method)


def of_classify(summary: Summary, study: Study, table: pd.DataFrame, record: Summary, pixel: float | None) -> Files:
    method = [
        f"States were found in double precision{_by(summary['method'])}. State 0 is the fastest, and a position has "
        "the state of the step that leaves it. Shares of tracks count each track once, however long it is.",
        _ERRORS,
        "The expected correctness is the share of right labels when the fitted rule labels tracks simulated at the "
        "fitted D, σ, rates, blinking and track loss. Where real motion departs from the model, as under "
        "confinement, the true share can be a few points lower.",
    ]
    with page_style():
        maps = {stem: (name, encoded(_map(rows, pixel), "png")) for stem, name, rows in _planes(table, "map")}
        caption = "Every labelled position. Brightness grows as the root of the number in a pixel."
        sections = [
            Section(f"Where the states are{f' in {name}' * bool(name)}", caption, image)
            for name, image in list(maps.values())[:_MAPS_SHOWN]
        ]
        sections += _state_sections(summary, study.groups[0].tracks)
    page = _page("States", summary, study, record, summaries.state_rows(summary), sections, method)
    return page | {f"{stem}.png": image for stem, (_, image) in maps.items()}


def of_refusal(summary: Summary, study: Study, record: Summary) -> Files:
    advice = "No labels were written. The estimate command describes the tracks without states."
    return _page("States", summary, study, record, [], [], [advice])


def of_compare(summary: Summary, study: Study, cells: pd.DataFrame, means: pd.DataFrame, record: Summary) -> Files:
    method = [
        "Each file is one cell, and is fitted by itself. A day's value is the mean of its cells, and a condition's "
        "the mean of its days, so that no cell counts more for having more tracks.",
        "Intervals are Student's, from the spread that resampling the days gives; days that hold both conditions are "
        "paired. A few days can agree by chance, so an interval is never narrower than resampling the cells gives. "
        "Intervals are not widened for the number of comparisons.",
    ]
    labels = {name: summaries.quantity_label(name) for name in means["quantity"].unique()}
    with page_style():
        figure = draw_conditions(cells, means, labels, summary["states"] or len(labels))
        pictures = {f"cells.{kind}": encoded(figure, kind) for kind in ("png", "pdf")}
        caption = "Small marks are cells and large ones days. The bar is the condition's mean with its 95% interval."
        rows = [["file", "condition", "day", *labels.values()]]
        rows += [[*row[:3], *map(shown, row[3:])] for row in cells[[*rows[0][:3], *labels]].itertuples(index=False)]
        sections = [Section("Every cell", caption, encoded(figure), rows)]
    table = summaries.difference_rows(summary["differences"])
    return _page("Conditions", summary, study, record, table, sections, method) | pictures


def movies(table: pd.DataFrame) -> Files:
    return {f"{stem}.gif": draw_movie(rows) for stem, _, rows in _planes(table, "movie")}


def _page(topic: str, summary: Summary, study: Study, record: Summary, table: Any, sections: Any, method: Any) -> Files:
    subject = f"{len(study.files)} files" if len(study.files) > 1 else study.files[0].name or "the tracks"
    settings = {"data": summaries.described(summary)} if "dt" in summary else {}
    settings |= {name: value for name, value in record["spec"].items() if value is not None and name != "sheet"}
    settings |= {"device": record["device"], "versions": ", ".join(map(" ".join, record["versions"].items()))}
    report = Report(f"{topic} in {subject}", summary["answer"], table, sections, summary["warnings"], method, settings)
    return {"report.html": report.render()}


def _by(name: str) -> str:
    return f" by {name}" + (f", which {METHODS[name].summary}" if name in METHODS else "")


def _diffusion_sections(summary: Summary, tracks: Tracks) -> Iterator[Section]:
    if population := summary.get("population"):
        text = (
            "With the scatter of short tracks' fits taken out. Fast molecules give many short tracks and slow ones "
            "few long ones, so the shares by track and by step differ."
        )
        yield Section("Distribution of D", text, encoded(measured.draw_population(population)))
    if summary["median_diffusion"] is not None:
        dropped = f" The filter 10⁻⁴ < D·dt/σ² < 10⁴ left out {summary['histograms']['filtered']:,} tracks."
        text = "Short tracks scatter widely, and often end at D = 0 or σ = 0." + dropped * summary["paper_filter"]
        yield Section("Each track's own fit", text, encoded(measured.draw_histograms(summary["histograms"])))
    if summary["diffusion"] is not None:
        (diffusion, sigma), msd = _numbers(summary, "diffusion", "sigma"), summary["msd"]
        lengths, variance = summary["step_lengths"], step_variance(diffusion, sigma, tracks)
        curve = tracks.dims * step_variance(diffusion, sigma, tracks, np.array(msd["lag_s"]))
        figure = measured.draw_misfit(msd, curve, lengths, _length_shares(variance, lengths, tracks))
        found = (summary["goodness_of_fit"] or {}).get("table", {}).items()
        rows = [[_MISFITS[name], shown(row["size"], row["size_se"]), _chance(row["p_value"])] for name, row in found]
        text = (
            "Enough data reject any model, so judge by the size of the misfit. An MSD that bends down means "
            "confinement, or that fast molecules are lost first."
        )
        yield Section("Does one D fit?", text, encoded(figure), rows and [["departure", "size", "p"], *rows])
    if expected := summary.get("expected_precision"):
        text = (
            "Simulated at the one D and σ above, with these tracks' own lengths and gaps. Over all of them the rmse "
            f"is {shown(expected['rmse'], expected['rmse_mcse'])} of D, and the bias "
            f"{shown(expected['bias'], expected['bias_mcse'])}. Bars are Monte Carlo errors."
        )
        yield Section("Precision to expect", text, encoded(measured.draw_precision(expected["by_length"])))
    yield from _file_sections(summary, ["diffusion", "sigma"])


def _state_sections(summary: Summary, tracks: Tracks) -> Iterator[Section]:
    diffusion, sigma, occupancy = _numbers(summary, "diffusion", "sigma", "occupancy")
    if np.isfinite(diffusion).all():
        lengths, variances = summary["step_lengths"], step_variance(diffusion, sigma, tracks)
        shares = [part * _length_shares(each, lengths, tracks) for part, each in zip(occupancy, variances, strict=True)]
        text = "The measured steps beside those that the fitted states predict."
        yield Section("Do the states fit?", text, encoded(measured.draw_state_lengths(lengths, shares)))
    if summary["evidence"]:
        text = (
            "Log-likelihood above one state's, less the Bayesian penalty for each parameter, on a sample of up to "
            "30,000 steps and without mislinks. A lead of 5 is decisive if the model holds. Real data nearly always "
            "favour one more state, since any misfit looks like one."
        )
        yield Section("How many states?", text, table=summaries.evidence_rows(summary["evidence"]))
    if cdf := summary["cdf"]:
        text = "A check that ignores the order of the steps. It is far less precise than a fit to whole tracks."
        yield Section("The CDF fit", text, encoded(measured.draw_cdf(cdf["curves"])), summaries.state_rows(cdf))
    yield from _file_sections(summary, ["diffusion", "occupancy", "lifetime"])


def _file_sections(summary: Summary, names: list[str]) -> Iterator[Section]:
    if files := summary.get("files"):
        text = "Points are each file's own fit, and lines the pooled one. A file with too few steps has no point."
        yield Section(
            "Each file", text, encoded(measured.draw_files(files, summary, names)), summaries.file_rows(files)
        )


def _chance(value: float) -> str:
    return f"{value:.2g}" if value >= 1e-6 else "under 10⁻⁶"


def _numbers(summary: Summary, *names: str) -> tuple[np.ndarray, ...]:
    return tuple(np.array(summary[name], float) for name in names)


def _length_shares(variance: Any, lengths: Summary, tracks: Tracks) -> np.ndarray:
    return np.diff(special.chdtr(tracks.dims, np.square(lengths["edges"]) / max(variance, 1e-30)))


def _planes(table: pd.DataFrame, stem: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """For each file with labels in a plane: the stem of its picture, its name and its rows."""
    files = table.groupby("file", observed=False) if "file" in table else [("", table)]
    for number, (name, rows) in enumerate(files, 1):
        if "y_um" in rows and rows[["y_um", "state"]].notna().all(axis=1).any():
            yield f"{stem}_{number}" if name else stem, name, rows


def _map(rows: pd.DataFrame, pixel: float | None) -> Any:
    size = pixel or images.fitting_pixel(rows)
    return images.draw_states(images.count_pixels(rows, "state", size), size)
