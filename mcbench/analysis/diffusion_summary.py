"""What `estimate` says of a data set as a whole."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from mcbench.analysis import corrections, displacements
from mcbench.analysis.expected import expected_precision
from mcbench.analysis.one_state import common_fit, misfit
from mcbench.analysis.per_track import TrackFitter
from mcbench.analysis.resampling import error_between_files
from mcbench.analysis.screening import linking_radius
from mcbench.analysis.study import Study, facts
from mcbench.core.errors import Undetermined
from mcbench.core.tracks import Tracks
from mcbench.engine.devices import together
from mcbench.engine.ragged import GivenTracks
from mcbench.estimators import population
from mcbench.io.summaries import resolved, shown

_QUARTILES = (0.25, 0.5, 0.75)
_NO_FIT = dict.fromkeys(("diffusion", "diffusion_se", "sigma", "sigma_se"), np.nan)


def summarise(study: Study, fitter: TrackFitter, focal_depth: float | None, seed: int) -> dict[str, Any]:
    """Whatever the data are too few for is None, with the reason among the warnings."""
    tracks, warnings = study.groups[0].tracks, list[str]()

    def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Undetermined as reason:
            warnings.append(str(reason))
            return None

    if (given := attempt(GivenTracks, tracks, fitter.device)) is None:
        return _NO_FIT | {"answer": "The data are too few: no track has a step.", "warnings": []}
    shares, (common, expected), goodness = together(
        lambda: attempt(distribution, given, focal_depth),
        lambda: attempt(_common_and_expected, given, fitter, seed) or (_NO_FIT, None),
        lambda: attempt(misfit, given),
    )
    files = [{"file": file.name, **facts(file), **fit_file(file, given)} for file in study.files if study.is_several]
    found = _with_file_errors(common, study.of_pooled(files))
    if not found.pop("converged", True):
        warnings.append("The fit of one D and σ did not converge.")
    found["x"] = found["sigma"] ** 2 / (found["diffusion"] * tracks.dt) if found["diffusion"] else np.nan
    found |= {"population": shares, "expected_precision": expected, "files": files}
    found["goodness_of_fit"] = goodness and asdict(goodness) | {"table": goodness.table.to_dict("index")}
    found |= {"msd": displacements.msd_curve(tracks), "step_lengths": displacements.step_lengths(tracks)}
    found["linking_radius"] = radius = linking_radius(tracks)
    if radius and found["diffusion"] > 0:
        # Only the whole of one population has the step lengths that the correction assumes.
        is_mixed = not goodness or goodness.table.loc["mixture", "size"] > 0.01
        fit = (np.nan, np.nan) if is_mixed else (found["diffusion"], found["sigma"])
        warnings.append(corrections.linking_cost(radius, fit[0], fit[1], tracks, "the molecules"))
    return found | {"answer": _answer(found, tracks), "warnings": sorted(set(warnings))}


def distribution(given: GivenTracks, focal_depth: float | None = None) -> dict[str, Any]:
    found = population.summary(population.fit(given.data), given.unit, given.tracks.dt)
    grid, shares = found["diffusion"], {"track": found["diffusion_share"], "step": found["step_share"]}
    if focal_depth:
        shares["molecule"] = corrections.molecule_shares(shares["step"], grid, given.tracks.dt, focal_depth)
    quartiles = {f"{unit}_quartiles": _quantiles(grid, share, _QUARTILES) for unit, share in shares.items()}
    # Below this D, motion adds under a hundredth to the variance of a typical track's move from end to end.
    census, sigma = (
        given.data.census,
        _quantiles(found["sigma"], found["sigma_share"], 0.5) if len(found["sigma"]) > 1 else 0,
    )
    floor = 0.01 * sigma**2 * census.tracks / (census.mean_lag * census.steps * given.tracks.dt)
    return {
        "diffusion": grid,
        "resolution": max(floor, grid[1]),
        **{f"{unit}_share": share for unit, share in shares.items()},
        **quartiles,
    }


def fit_file(file: Tracks, like: GivenTracks) -> dict[str, float]:
    """One D and σ, or NaN if the file has too few steps."""
    try:
        found = common_fit(GivenTracks(file, like.device, like))
    except Undetermined:
        return _NO_FIT
    return {name: getattr(found, name) for name in _NO_FIT} if found.converged else _NO_FIT


def _common_and_expected(given: GivenTracks, fitter: TrackFitter, seed: int) -> tuple[dict[str, Any], Any]:
    common, method = common_fit(given), fitter.method
    # A method that leans on the other tracks would win trivially where all have one D.
    can_simulate = common.diffusion > 0 and given.data.census.longest >= method.min_steps and not method.always_fits
    expected = expected_precision(fitter, given.tracks, common.diffusion, common.sigma, seed) if can_simulate else None
    return asdict(common), expected


def _with_file_errors(common: dict[str, Any], files: list[dict[str, Any]]) -> dict[str, Any]:
    """A few files can agree too well by chance, so the error between tracks is the least that is stated."""
    found, steps = dict(common), np.array([row["steps"] for row in files])
    for name in ("diffusion", "sigma"):
        between = error_between_files(np.array([row[name] for row in files], float), steps)
        found[f"{name}_se"] = np.fmax(found[f"{name}_se"], between)
    return found


def _quantiles(grid: np.ndarray, shares: np.ndarray, levels: Any) -> np.ndarray:
    """Each point of the grid stands for the stretch around it."""
    edges = np.log(grid[0]) + np.log(grid[1] / grid[0]) * (np.arange(len(grid) + 1) - 0.5)
    return np.exp(np.interp(levels, np.r_[0, np.cumsum(shares)], edges))


def _answer(found: dict[str, Any], tracks: Tracks) -> str:
    parts = []
    if shares := found["population"]:
        (low, middle, high), by_step = shares["track_quartiles"], shares["step_quartiles"][1]
        low, middle, high, by_step = (resolved(each, shares) for each in (low, middle, high, by_step))
        parts.append(
            f"The median D of the tracks is {middle} µm²/s, with quartiles of {low} and {high}. "
            f"Counted by steps, the median is {by_step}."
        )
    if np.isnan(found["diffusion"]):
        return " ".join(parts) or "The data are too few for a D: no moving track has two steps."
    limit = "at most " if tracks.exposure is None else ""
    sigma = f" with σ {limit or '= '}{shown(1000 * found['sigma'], 1000 * found['sigma_se'])} nm"
    diffusion = shown(found["diffusion"], found["diffusion_se"])
    parts.append(f"One D for all the steps is {diffusion} µm²/s{sigma * (tracks.errors is None)}.")
    if (expected := found["expected_precision"]) and expected["rmse"] > 0:
        parts.append(f"At those values, one track's own D is off by {expected['rmse']:.0%} (rmse).")
    if found["goodness_of_fit"]:
        parts.append(found["goodness_of_fit"]["verdict"])
    return " ".join(parts)
