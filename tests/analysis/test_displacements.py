import numpy as np

import mcbench
from mcbench.analysis import displacements


def test_the_msd_leaves_out_lags_without_a_pair():
    tracks = mcbench.Tracks(np.array([3]), np.array([0, 1, 5]), np.array([[0.0], [1], [3]]), 0.5, 0)
    curve = displacements.msd_curve(tracks)
    assert (curve["lag_s"].tolist(), curve["msd"].tolist()) == ([0.5, 2, 2.5], [1, 4, 9])
