import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import mcbench
from mcbench import InputError
from tests import oracles
from tests.experiments import FILMED_STATES, NOISELESS
from tests.helpers import fresh_bytes, saved_bytes
from tests.internals import count_work

PLAIN = mcbench.Experiment(diffusion=0.06, sigma=0.04, dt=0.04, steps=14, exposure=0.02)


def score_fits(methods, experiment, **keys):
    return mcbench.sweep({"methods": methods, "experiment": experiment, "score": "fits"} | keys).table.iloc[0]


def test_one_diffusion_for_all_tracks_is_unbiased_reaches_the_bound_and_is_covered():
    row = score_fits("common", PLAIN, tracks=200, replicates=300)
    bound = oracles.dense_bound(np.ones(14), PLAIN.reduced_error, PLAIN.blur, 2) / np.sqrt(200)
    expected = {"diffusion_bias": 0, "diffusion_rmse": bound, "sigma_bias": 0}
    for name, value in expected.items():
        assert abs(row[name] - value) < 4 * row[f"{name}_mcse"]
    assert row["diffusion_bias_mcse"] == pytest.approx(bound / np.sqrt(300), rel=0.2)
    low, high = stats.binom.interval(0.9999, 300, 0.95)
    assert all(low <= 300 * row[f"{name}_coverage"] <= high for name in ("diffusion", "sigma"))
    assert row["failed"] == 0 and np.isnan(row["wrong_states"])


def test_one_data_set_has_the_errors_that_classify_gives_on_its_tracks():
    """Each fit stops within 0.005 of the highest log-likelihood, which is a tenth of a standard error."""
    row = score_fits("switching", FILMED_STATES, tracks=600, replicates=1)
    states = mcbench.classify(mcbench.simulate(FILMED_STATES, 600), report=False).states
    for name, truth in {"diffusion": (0.5, 0.02), "lifetime": (0.2, 0.2)}.items():
        for state, true in enumerate(truth):
            error, reach = states[name][state] - true, states[f"{name}_se"][state]
            assert row[f"{name}_{state}_bias"] == pytest.approx(error / true, abs=0.2 * reach / true)
            assert row[f"{name}_{state}_coverage"] == (abs(error) < 1.96 * reach)


def test_data_sets_with_no_answer_or_the_wrong_number_of_states_are_counted():
    keys = {"tracks": 100, "replicates": 3}
    alike = replace(NOISELESS, diffusion=(0.06, 0.0599))
    refused = score_fits("switching", alike, **keys)
    assert refused["failed"] == 1 and np.isnan(refused["diffusion_0_bias"]) and "one state" in refused["note"]
    wrong, right = (score_fits("vbspt", each, states="auto", **keys) for each in (alike, NOISELESS))
    assert (wrong["wrong_states"], wrong["failed"], right["wrong_states"]) == (1, 0, 0)
    assert np.isnan(wrong["diffusion_0_bias"]) and abs(right["diffusion_0_bias"]) < 0.1


def test_more_replicates_fit_only_the_new_data_sets(tmp_path, monkeypatch):
    spec = {"methods": "vbspt", "experiment": NOISELESS, "score": "fits", "tracks": 100, "replicates": 2}
    saved_bytes(spec, tmp_path)
    computed = count_work(monkeypatch)
    grown = saved_bytes(spec | {"replicates": 3}, tmp_path)
    assert computed == {"vbspt": 1} and grown == fresh_bytes(spec | {"replicates": 3})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"methods": "mle2"}, "no fit to score"),
        ({"methods": "gyration", "states": "auto"}, "cannot choose"),
        ({"methods": "switching", "known": True}, "neither known"),
    ],
)
def test_what_has_no_fit_to_score_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        mcbench.sweep({"experiment": NOISELESS, "score": "fits"} | keys)


def test_one_sigma_for_tracks_that_differ_is_scored_against_their_root_mean_square():
    row = score_fits("common", replace(PLAIN, sigma_spread=0.5), tracks=200, replicates=40)
    assert abs(row["sigma_bias"]) < 4 * row["sigma_bias_mcse"] < 0.05


def test_lifetimes_that_are_fitted_as_infinite_are_counted_in_the_note():
    experiment = {"diffusion": [0.5, 0.02], "lifetime": 1e4, "sigma": 0.03, "dt": 0.02, "frames": 21}
    row = score_fits("switching", experiment, tracks=50, replicates=3)
    assert row["failed"] == 0 and re.search(r"lifetime_0 was infinite in [123] of 3 data sets", row["note"])


def test_an_estimator_is_fitted_in_float64_beyond_the_limits_of_float32():
    keys = {"experiment": replace(PLAIN, blinking=0.8), "tracks": 50, "replicates": 2}
    narrow, wide = (score_fits("common", precision=each, **keys) for each in ("float32", "float64"))
    assert narrow["diffusion_bias"] == wide["diffusion_bias"]
