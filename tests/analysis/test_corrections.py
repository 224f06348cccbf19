import numpy as np
import pytest

import mcbench
from mcbench.analysis import corrections


def test_the_immobile_filter_follows_sigma_and_length():
    experiment = mcbench.Experiment(diffusion=(0.06, 0), fraction=(0.5, 0.5), sigma=0.04, dt=0.04, frames=21)
    tracks = mcbench.simulate(experiment, 4000)
    kept = [corrections.without_immobile(tracks, 0.04, radius) for radius in (None, 0.04)]
    (moving, fixed), (_, by_paper) = (
        np.bincount(each.truth["true_state"]) / np.bincount(tracks.truth["true_state"]) for each in kept
    )
    assert moving > 0.99 and fixed == pytest.approx(0.01, abs=0.009) and by_paper > 0.9


def test_the_cost_of_a_linking_radius_is_what_was_cut():
    squares = np.random.default_rng(0).exponential(4 * 4.0 * 0.01, 10**6)
    seen, tracks = (
        squares[squares < 0.53**2].mean() / 0.04,
        mcbench.Tracks(np.array([1]), np.zeros(1), np.zeros((1, 2)), 0.01, 0),
    )
    text = corrections.linking_cost(0.53, seen, 0, tracks, "them")
    assert float(text.split("would be about ")[1].split()[0]) == pytest.approx(4, rel=0.01)
    assert float(text.split("loses about ")[1].split("%")[0]) == pytest.approx(
        100 * np.mean(squares > 0.53**2), abs=0.3
    )


def test_the_correction_for_defocus_undoes_a_simulated_one():
    rng, diffusion = np.random.default_rng(0), np.array([10, 1, 0])
    ends = rng.uniform(0, 0.7, (10**6, 1)) + np.sqrt(2 * diffusion * 0.01) * rng.normal(size=(10**6, 1))
    seen = ((ends > 0) & (ends < 0.7)).mean(axis=0) * [0.5, 0.3, 0.2]
    np.testing.assert_allclose(
        corrections.molecule_shares(seen / seen.sum(), diffusion, 0.01, 0.7), [0.5, 0.3, 0.2], atol=1e-3
    )
