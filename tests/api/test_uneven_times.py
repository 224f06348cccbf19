"""Steps that each have their own duration, as MINFLUX gives them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mcbench
from tests import oracles
from tests.helpers import ROOT, close_to, numpy_cve, steps_of

MINFLUX = ROOT / "tests/fixtures/exports/minflux_irregular.csv"
D, DT, STEPS = 0.5, 0.002, 18
RANGES = {"near dt": (0.3, 3), "wide": (1e-3, 1e3), "far under": (1e-4, 1e-3), "far over": (1e3, 1e4)}


def uneven(shortest, longest, x=0.5, count=400, seed=0):
    """Tracks that share their spans, exposed for the shortest one. σ² is `x` times D over a middling span."""
    rng = np.random.default_rng(seed)
    spans = rng.permutation(np.geomspace(shortest, longest, STEPS))
    exposure, variance = min(shortest, 1), x * np.median(spans)
    steps = oracles.draw_steps(rng, spans, variance, exposure / 6, 2, count) * np.sqrt(D * DT)
    positions = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0), (0, 0))).reshape(-1, 2)
    frames, times = (np.tile(each, count) for each in (np.arange(STEPS + 1), np.r_[0, spans.cumsum()] * DT))
    tracks = mcbench.Tracks(np.full(count, STEPS + 1), frames, positions, DT, exposure * DT, times=times)
    return tracks, spans, np.sqrt(variance * D * DT)


def fitted(tracks, method="mle2", **options):
    return mcbench.estimate(tracks, method, report=False, intervals=False, **options).table


every_range = pytest.mark.parametrize("ends", RANGES.values(), ids=RANGES)


@every_range
@pytest.mark.parametrize("x", [0, 0.5, 30])
def test_mle2_reaches_the_maximum_of_the_dense_likelihood(ends, x):
    tracks, spans, _ = uneven(*ends, x)
    table = fitted(tracks)
    found = table["diffusion"].to_numpy() * DT, table["sigma"].to_numpy() ** 2
    assert oracles.likelihood_shortfall(steps_of(tracks), spans, tracks.blur, *found).max() < 1e-6


@every_range
def test_with_a_known_sigma_d_is_the_dense_maximum(ends):
    tracks, spans, sigma = uneven(*ends, count=10)
    for steps, found in zip(steps_of(tracks), fitted(tracks, sigma=sigma)["diffusion"], strict=True):
        trials = DT * np.r_[found, found * 0.999, found * 1.001, np.geomspace(D / 100, D * 100, 50)]
        assert (
            np.argmax([oracles.dense_log_likelihood(steps, spans, each, sigma**2, tracks.blur) for each in trials]) == 0
        )


@every_range
def test_the_closed_forms_are_unbiased(ends):
    assert close_to(fitted(uneven(*ends)[0], "cve")["diffusion"], D)
    sharp, spans, _ = uneven(*ends, x=0)
    assert close_to(fitted(sharp, "mle1")["diffusion"], D * np.mean(1 - 2 * sharp.blur / spans))


@every_range
def test_one_d_for_all_steps_is_the_dense_maximum_and_unbiased(ends):
    tracks, spans, sigma = uneven(*ends)
    fit = mcbench.fit_common(tracks)
    assert fit.converged and abs(fit.diffusion - D) < 4 * fit.diffusion_se and abs(fit.sigma - sigma) < 4 * fit.sigma_se
    side_by_side, found = np.hstack(steps_of(tracks)), (np.array([fit.diffusion * DT]), np.array([fit.sigma**2]))
    assert oracles.likelihood_shortfall(side_by_side[None], spans, tracks.blur, *found) < 1e-3
    bound = oracles.dense_bound(spans, sigma**2 / (D * DT), tracks.blur, 2 * len(tracks))
    assert fit.diffusion_se == pytest.approx(D * bound, rel=0.15)


@pytest.mark.parametrize(("method", "within"), [("directed", 1e-4), ("pooled", 0.01), ("population", 0.05)])
@pytest.mark.parametrize("frames_in_dt", [0.37, 300.7])
def test_times_give_what_frames_with_gaps_give(method, within, frames_in_dt):
    """The grids of `pooled` and `population` shift with the unit of time."""
    experiment = mcbench.Experiment(diffusion=D, sigma=0.02, dt=DT, exposure=DT / 4, frames=STEPS, blinking=0.4)
    framed = mcbench.simulate(experiment, 400, 0)
    timed = replace(framed, times=framed.frame * DT, dt=DT * frames_in_dt)
    found, expected = (fitted(tracks, method)["diffusion"].to_numpy() for tracks in (timed, framed))
    assert found == pytest.approx(expected, abs=within * D, rel=within, nan_ok=True)


@pytest.mark.parametrize("exposure_is_known", [True, False])
def test_the_summary_follows_the_times(exposure_is_known):
    tracks, _, sigma = uneven(0.03, 30)
    summary = mcbench.estimate(tracks if exposure_is_known else replace(tracks, exposure=None)).summary
    assert abs(summary["diffusion"] - D) < 4 * summary["diffusion_se"]
    assert abs(summary["sigma"] - sigma) < 4 * summary["sigma_se"]
    assert summary["goodness_of_fit"]["p_value"] > 0.01
    assert summary["population"]["track_quartiles"][1] == pytest.approx(D, rel=0.1)
    expected, errors = summary["expected_precision"], fitted(tracks)["diffusion"] / D - 1
    assert close_to(errors, expected["bias"]) and close_to(errors**2, expected["rmse"] ** 2)
    lag, msd, error = (np.array(summary["msd"][name]) for name in ("lag_s", "msd", "msd_se"))
    assert (abs(msd - 4 * (D * (lag - tracks.exposure / 3) + sigma**2)) < 4 * error).all()


def test_a_drift_is_measured_in_real_time():
    tracks = uneven(0.03, 30)[0]
    drifting = replace(tracks, positions=tracks.positions + tracks.times[:, None] * [1.0, 0])
    drift = mcbench.goodness_of_fit(drifting).table.loc["drift"]
    assert abs(drift["size"] - 1) < 4 * drift["size_se"] < 0.5


def test_a_minflux_file_gives_its_true_d(tmp_path):
    summary = mcbench.estimate(MINFLUX, unit="nm", out=tmp_path).summary
    assert abs(summary["diffusion"] - 0.5) < 2 * summary["diffusion_se"] < 0.2
    assert (tmp_path / "report.html").exists()


def test_compare_takes_uneven_files(tmp_path):
    sheet = pd.DataFrame({"file": [tmp_path / f"{n}.csv" for n in range(4)], "condition": list("aabb"), "day": "one"})
    for seed, path in enumerate(sheet["file"]):
        uneven(0.03 * (1 + seed), 30, seed=seed)[0].table.to_csv(path, index=False)
    assert mcbench.compare(sheet).cells["diffusion"].to_numpy() == pytest.approx(D, rel=0.1)
    with pytest.raises(mcbench.InputError, match="unevenly timed, and --states needs a steady frame rate"):
        mcbench.compare(sheet, states=2)


REFUSALS = {
    "olsf": lambda tracks: mcbench.estimate(tracks, "olsf"),
    "numpy_cve": lambda tracks: mcbench.estimate(tracks, numpy_cve),
    "--focal-depth": lambda tracks: mcbench.estimate(tracks, focal_depth=0.7),
    "classify": mcbench.classify,
    "fit_cdf": mcbench.fit_cdf,
}


@pytest.mark.parametrize("what", REFUSALS)
def test_what_counts_whole_frames_says_so(what):
    with pytest.raises(mcbench.InputError, match=f"unevenly timed, and {what} needs a steady frame rate"):
        REFUSALS[what](uneven(0.3, 3, count=20)[0])


def test_exposures_cannot_overlap():
    with pytest.raises(mcbench.InputError, match=r"longer than the shortest step \(0.0006 s\)"):
        mcbench.estimate(uneven(0.3, 3, count=20)[0], exposure=0.001)
