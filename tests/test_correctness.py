from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mcbench
from mcbench.engine import datasets, layout

A = mcbench.Experiment(diffusion=(0.06, 0.015), lifetime=0.3, sigma=0.04, dt=0.04, frames=1000)
SHORT = replace(A, sigma=0.02, frames=101)

# From independent simulations: gyration, mle and confinement at segment 7, and gyration at its best segment.
REFERENCE = [
    (A, (71.7, 67.7, 68.8, 71.8)),
    (replace(A, sigma=0.02), (75.0, 77.2, 72.7, 75.5)),
    (replace(A, lifetime=(0.9, 0.3)), (78.2, 69.2, 75.6, 78.8)),
    (replace(A, lifetime=0.9), (76.9, 72.4, 73.4, 78.7)),
    (replace(A, sigma=0), (75.9, 81.5, 74.4, 78.1)),
]


def run(experiment=SHORT, methods="gyration", **keys):
    return mcbench.sweep({"methods": methods, "experiment": experiment, "tracks": 300} | keys)


@pytest.mark.parametrize(("experiment", "expected"), REFERENCE)
def test_reference_values_with_the_true_parameters(experiment, expected):
    table = mcbench.correctness(experiment, "gyration,mle,confinement", range(3, 14), tracks=2000, known=True).table
    found = [
        *table.query("segment == 7 and method != 'ceiling'")["correctness"],
        table.query("method == 'gyration'")["correctness"].max(),
    ]
    np.testing.assert_allclose(100 * np.array(found), expected, atol=0.5)


@pytest.mark.parametrize(("keys", "seeds"), [({"known": True, "methods": "mle"}, 100), ({"replicates": 5}, 40)])
def test_monte_carlo_errors_match_the_scatter_between_seeds(keys, seeds):
    rows = pd.concat(run(seed=seed, **keys).table for seed in range(seeds))
    for metric in ("correctness", "recall_1", "occupancy_0", "lifetime_0"):
        stated = np.sqrt(np.mean(rows[f"{metric}_mcse"] ** 2))
        assert rows[metric].std() == pytest.approx(stated, rel=4 / np.sqrt(2 * seeds))


def test_scores_are_consistent_and_ranked_on_common_steps():
    rows = run(replace(SHORT, lifetime=(0.9, 0.3)), sweep={"segment": [5, 31]}, known=True).table
    np.testing.assert_allclose(rows["labelled"], [97 / 100, 71 / 100])
    fast = rows["baseline"]
    np.testing.assert_allclose(rows["correctness"], fast * rows["recall_0"] + (1 - fast) * rows["recall_1"])
    assert (abs(fast - 0.75) < 4 * rows["baseline_mcse"]).all()
    assert (rows["correctness"] == rows["correctness_common"]).tolist() == [False, True]


def test_results_are_the_same_when_blocks_are_regrouped_and_drawn_again(monkeypatch):
    expected = run(methods="gyration,vbspt", tracks=1000, replicates=1).table
    monkeypatch.setattr(datasets, "KEPT_BYTES", 0)
    monkeypatch.setitem(layout._BATCH_ELEMENTS, "cpu", 40_000)
    found = run(methods="gyration,vbspt", tracks=1000, replicates=1).table
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.parametrize(
    ("change", "options", "statement"),
    [
        ({"diffusion": (0.06, 0.06)}, {"known": True}, "same D"),
        ({}, {"segment": 102}, "longer than the longest track, of 101"),
        ({"diffusion": (0.06, 0.058)}, {}, "finds one population"),
    ],
)
def test_no_number_is_given_where_there_is_no_answer(change, options, statement):
    found = mcbench.correctness(replace(SHORT, **change), "gyration,mle", tracks=300, **options)
    assert found.recommended is None
    assert statement in found.reason
    assert found.table.query("method != 'ceiling'")["correctness"].isna().all()


def test_labels_no_better_than_the_commoner_state_are_not_recommended():
    found = mcbench.correctness(replace(SHORT, lifetime=(1, 0.05)), "mle", tracks=300, known=True)
    assert found.recommended is None
    assert "commoner state" in found.reason


def test_a_segment_that_labels_few_steps_wins_nothing():
    found = mcbench.correctness(replace(SHORT, lifetime=100), "mle", [7, 21, 91], tracks=300, known=True)
    assert found.table.query("method == 'mle'").set_index("segment")["correctness"].idxmax() == 91
    assert (found.recommended, found.segment) == ("mle", 21)


@pytest.mark.parametrize(
    ("axes", "figures"),
    [
        ({"segment": [3, 7]}, {"best_method"}),
        ({"ratio": [1, 4], "segment": [3, 7]}, {"correctness_curves", "best_method", "best_segment"}),
        ({"ratio": [4, 8], "lifetime": [0.1, 1]}, {"correctness_curves", "best_method"}),
    ],
)
def test_a_sweep_stores_its_notes_and_draws_its_maps(tmp_path, axes, figures):
    experiment = replace(SHORT, diffusion=0.06, ratio=4)
    made = mcbench.sweep({"methods": "gyration,mle", "experiment": experiment, "sweep": axes, "tracks": 300}, tmp_path)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"correctness", *figures}
    pd.testing.assert_frame_equal(mcbench.load(tmp_path).table, made.table)
