from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.experiments import SHORT_CASE_A
from tests.helpers import sweep_labels


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "seeds"), [({"known": True, "methods": "mle"}, 100), ({"replicates": 5}, 40)])
def test_monte_carlo_errors_match_the_scatter_between_seeds(keys, seeds):
    rows = pd.concat(sweep_labels(seed=seed, **keys).table for seed in range(seeds))
    for metric in ("correctness", "recall_1", "occupancy_0", "lifetime_0"):
        stated = np.sqrt(np.mean(rows[f"{metric}_mcse"] ** 2))
        assert rows[metric].std() == pytest.approx(stated, rel=4 / np.sqrt(2 * seeds))


def test_scores_are_consistent_and_ranked_on_common_steps():
    rows = sweep_labels(replace(SHORT_CASE_A, lifetime=(0.9, 0.3)), sweep={"segment": [5, 31]}, known=True).table
    np.testing.assert_allclose(rows["labelled"], [97 / 100, 71 / 100])
    fast = rows["baseline"]
    np.testing.assert_allclose(rows["correctness"], fast * rows["recall_0"] + (1 - fast) * rows["recall_1"])
    assert (abs(fast - 0.75) < 4 * rows["baseline_mcse"]).all()
    assert (rows["correctness"] == rows["correctness_common"]).tolist() == [False, True]
