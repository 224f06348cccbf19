import pytest

import mcbench
from mcbench import InputError
from tests.experiments import CLASSIFIER_SPEC, ESTIMATOR_SPEC, X_AXIS
from tests.helpers import sweep_estimates


def test_replicates_are_new_tracks_and_tracks_can_be_an_axis():
    one, four = (sweep_estimates("mle1", sweep={"tracks": [1000, 4000]}, replicates=count).table for count in (1, 4))
    assert four["bias"][0] not in one["bias"].tolist()
    assert four["bias_mcse"][0] == pytest.approx(one["bias_mcse"][1], rel=0.1)
    assert one["bias_mcse"][0] == pytest.approx(2 * one["bias_mcse"][1], rel=0.1)


def test_progress_counts_every_track_of_every_cell():
    calls = []
    spec = {"methods": "mle1", "experiment": {"frames": 21}, "sweep": {"x": X_AXIS}, "tracks": 40_000}
    mcbench.sweep(spec, progress=lambda *counts: calls.append(counts))
    assert len(calls) > 1
    assert calls == sorted(calls)
    assert calls[-1] == (200_000, 200_000)


def test_each_cell_doubles_until_it_meets_the_target():
    spec = ESTIMATOR_SPEC | {"methods": "cve", "tracks": 500, "sweep": {"x": [0.1, 3, 100]}}
    table = mcbench.sweep(spec, target_mcse=0.02, max_tracks=100_000).table
    assert table["note"].tolist() == ["", "", "Stopped at max_tracks, above target_mcse."]
    assert 500 < table["tracks"][0] < table["tracks"][1] < table["tracks"][2] == 100_000
    for row in table[:2].itertuples():
        whole, half = (mcbench.sweep(spec, sweep={"x": [row.x]}, tracks=row.tracks // n).table for n in (1, 2))
        assert whole["rmse_mcse"][0] == row.rmse_mcse < 0.02 <= half["rmse_mcse"][0]
    with pytest.raises(InputError, match="Did you mean 'rmse'"):
        mcbench.sweep(spec, target_mcse=0.02, target_metric="rms", progress=pytest.fail)
    (row,) = mcbench.sweep(CLASSIFIER_SPEC, target_mcse=0.006).table.itertuples()
    assert (row.tracks, row.replicates > 1, row.correctness_mcse < 0.006) == (300, True, True)
