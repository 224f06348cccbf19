import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcbench
from tests.helpers import sweep_estimates


def test_metrics_equal_those_of_the_same_tracks_fitted_one_by_one():
    experiment = mcbench.Experiment(diffusion=0.2, x=2, dt=0.01, frames=11, blinking=0.5)
    rows = sweep_estimates("cve,olsf", experiment, tracks=20_000, seed=4, precision="float64").table
    tracks = mcbench.simulate(experiment, 20_000, seed=4)
    fits = [mcbench.estimate(tracks, method).table for method in ("cve", "olsf")]
    for row, fit in zip(rows.itertuples(), fits, strict=True):
        error = (fit["diffusion"] / 0.2 - 1).dropna()
        rmse, root = np.sqrt(np.mean(error**2)), np.sqrt(len(error))
        assert (row.bias, row.rsd, row.rmse) == pytest.approx((error.mean(), error.std(), rmse), rel=1e-9)
        assert row.rmse_common == pytest.approx(np.sqrt(np.mean(error[fits[1]["diffusion"].notna()] ** 2)), rel=1e-9)
        spread = error.std() * np.sqrt(stats.kurtosis(error, fisher=False) - 1) / 2
        expected = np.array([error.std(), spread, (error**2).std() / (2 * rmse)]) / root
        assert (row.bias_mcse, row.rsd_mcse, row.rmse_mcse) == pytest.approx(expected, rel=1e-3)
        assert row.failed == pytest.approx(fit["diffusion"].isna().mean())
        assert row.zero_diffusion == pytest.approx((error <= -1).mean())
        assert row.zero_sigma == pytest.approx((fit["status"] == "zero_sigma").sum() / len(error))
    assert 0 < rows["failed"][0] < rows["failed"][1]


@pytest.mark.slow
def test_monte_carlo_errors_match_the_scatter_between_seeds():
    experiment = {"frames": 11, "blinking": 0.6, "x": 1}
    rows = pd.concat(sweep_estimates("mle2", experiment, tracks=4000, seed=seed).table for seed in range(200))
    for metric in ("bias", "rsd", "rmse", "failed", "zero_diffusion", "zero_sigma"):
        stated = np.sqrt(np.mean(rows[f"{metric}_mcse"] ** 2))
        assert rows[metric].std() == pytest.approx(stated, rel=4 / np.sqrt(2 * 200))


def test_a_cell_with_no_answer_reports_failure_and_no_number():
    (row,) = sweep_estimates("mle1", {"steps": 1}).table.itertuples()
    assert row.failed == 1
    assert np.isnan([row.bias, row.rsd, row.rmse]).all()


@pytest.mark.slow
def test_paired_errors_match_the_scatter_between_seeds():
    spec = {"methods": "mle1,cve", "experiment": {"frames": 21, "x": 0.3}, "tracks": 2000, "reference": "mle1"}
    tables = [mcbench.sweep(spec, seed=seed).table for seed in range(100)]
    for metric in ("bias", "rmse"):
        values, errors = np.transpose([t.loc[1, [f"{metric}_difference", f"{metric}_difference_mcse"]] for t in tables])
        assert values[0] == pytest.approx(tables[0][metric][1] - tables[0][metric][0])
        assert values.std() == pytest.approx(errors.mean(), rel=4 / np.sqrt(2 * 100))
