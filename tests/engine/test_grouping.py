import pandas as pd

import mcbench
from tests.experiments import X_AXIS
from tests.helpers import sweep_estimates, sweep_labels
from tests.internals import keep_no_data_set, set_batch_elements


def test_results_are_the_same_when_blocks_are_regrouped_and_drawn_again(monkeypatch):
    expected = sweep_labels(methods="gyration,vbspt", tracks=1000, replicates=1).table
    keep_no_data_set(monkeypatch)
    set_batch_elements(monkeypatch, 40_000)
    found = sweep_labels(methods="gyration,vbspt", tracks=1000, replicates=1).table
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_results_do_not_depend_on_threads_grouping_or_other_cells(monkeypatch):
    spec = {"sweep": {"x": X_AXIS, "blinking": [0, 0.3]}, "tracks": 40_000, "replicates": 2}
    expected = sweep_estimates("mle1", {"frames": 21}, **spec).table
    alone = sweep_estimates("mle1", {"frames": 21, "x": 1, "blinking": 0.3}, tracks=40_000, replicates=2).table
    pd.testing.assert_frame_equal(alone, expected[5:6].reset_index(drop=True), check_exact=True)
    set_batch_elements(monkeypatch, 50_000)
    for threads in (1, 2, 5):
        found = mcbench.sweep({"methods": "mle1", "experiment": {"frames": 21}, **spec}, threads=threads).table
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
