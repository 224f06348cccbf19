from dataclasses import replace

import numpy as np
import pytest

import mcbench
from mcbench import Undetermined
from tests.experiments import NOISELESS, THREE_STATES
from tests.internals import PLAIN_CLASSIFIERS


@pytest.mark.parametrize("name", PLAIN_CLASSIFIERS)
class TestEveryClassifier:
    def test_given_tracks_score_as_in_a_sweep_whatever_their_units(self, name):
        experiment = replace(THREE_STATES, sigma=0.005, blinking=0.05, shortest=80)
        spec = {"methods": name, "experiment": experiment, "tracks": 300, "replicates": 1}
        (row,) = mcbench.sweep(spec).table.itertuples()
        tracks = mcbench.simulate(experiment, 300)
        found = mcbench.classify(replace(tracks, positions=1000 * tracks.positions + 1e6), name, 3)
        labelled = found.table.dropna(subset="state")
        assert np.mean(labelled["state"] == labelled["true_state"]) == pytest.approx(row.correctness, abs=0.004)
        assert len(labelled) / (len(tracks.frame) - 300) == pytest.approx(row.labelled)
        assert found.states["diffusion"][0] == pytest.approx(1e6, rel=0.2)
        assert row.correctness > 0.65

    def test_one_population_gets_a_statement_and_no_labels(self, name):
        with pytest.raises(Undetermined, match=r"one (population|state)"):
            mcbench.classify(mcbench.simulate(replace(NOISELESS, diffusion=0.06, lifetime=None), 300), name)
