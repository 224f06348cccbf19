from dataclasses import replace

import numpy as np
import pytest

import mcbench
from mcbench.numerics import newton
from tests.experiments import CASE_A, FILMED_STATES, SHORT_CASE_A


@pytest.mark.slow
@pytest.mark.parametrize(
    "experiment",
    [
        CASE_A,
        replace(CASE_A, blinking=0.3, exposure=0.04),
        replace(CASE_A, diffusion=(0.06, 0), lifetime=(0.9, 0.3)),
        replace(CASE_A, frames=10, blinking=0.3),
    ],
)
def test_fitted_switching_is_at_the_ceiling(experiment):
    tracks = 200_000 // experiment.frames
    (row,) = mcbench.sweep(
        {"methods": "switching", "experiment": experiment, "tracks": tracks, "replicates": 1}
    ).table.itertuples()
    assert row.correctness == pytest.approx(row.ceiling, abs=0.003)
    assert row.lifetime_0 == pytest.approx(experiment.by_state("lifetime")[0], rel=0.25)


def test_errors_by_state_and_uneven_loss_are_found():
    experiment = replace(CASE_A, diffusion=(0.5, 0.02), sigma=(0.06, 0.035), bleaching=(0.12, 0.04), frames=21)
    found = mcbench.classify(mcbench.simulate(experiment, 10_000))
    for name in ("diffusion", "sigma", "lifetime"):
        assert (abs(found.states[name] - list(experiment.by_state(name))) < 4 * found.states[f"{name}_se"]).all(), name
    np.testing.assert_allclose(found.states["diffusion"], experiment.diffusion, rtol=0.05)
    np.testing.assert_allclose(found.states["lifetime"], 0.3, rtol=0.15)
    labelled = found.table.dropna(subset="state")
    right = np.mean(labelled["state"] == labelled["true_state"])
    assert labelled[["p_0", "p_1"]].max(axis=1).mean() == pytest.approx(right, abs=0.005)
    assert found.warnings == ()


def test_a_length_filter_is_no_evidence_about_states():
    tracks = mcbench.simulate(replace(CASE_A, bleaching=0.15, frames=21), 12_000)
    found = mcbench.classify(tracks.select(np.flatnonzero(tracks.lengths >= 12))).states
    for name in ("diffusion", "lifetime"):
        assert (abs(found[name] - list(CASE_A.by_state(name))) < 3.5 * found[f"{name}_se"]).all(), name
    assert (found["lifetime_se"] < 0.1).all()


@pytest.mark.slow
def test_standard_errors_match_the_scatter_between_data_sets():
    experiment = SHORT_CASE_A
    fits = [mcbench.classify(mcbench.simulate(experiment, 112, seed)).states for seed in range(20)]
    for name in ("diffusion", "lifetime"):
        z = np.array([(fit[name] - list(experiment.by_state(name))) / fit[f"{name}_se"] for fit in fits])
        assert np.sqrt(np.mean(z**2)) == pytest.approx(1, abs=3 / np.sqrt(2 * len(fits)))


def test_the_outlier_term_undoes_mislinks_and_never_switching_is_said():
    experiment = replace(CASE_A, diffusion=(0.06, 0.01), lifetime=None, fraction=(0.5, 0.5), frames=101, sigma=0.02)
    tracks = mcbench.simulate(replace(experiment, mislinks=0.01, mislink_distance=0.5), 112)
    plain, robust = (mcbench.classify(tracks, outliers=choice, sigma_model="shared") for choice in ("no", "auto"))
    assert plain.states["lifetime"].max() < 10
    np.testing.assert_allclose(robust.states["diffusion"], experiment.diffusion, rtol=0.08)
    assert sum("may never be left" in warning for warning in robust.warnings) == 2


@pytest.mark.slow
def test_switching_chooses_the_number_of_states():
    experiment = replace(CASE_A, diffusion=(1, 0), sigma=0.02, lifetime=0.6, frames=101)
    found = mcbench.classify(mcbench.simulate(experiment, 100), states="auto")
    assert list(found.evidence) == [1, 2, 3]
    np.testing.assert_allclose(found.states["diffusion"], experiment.diffusion, rtol=0.1, atol=2e-4)


def test_a_fit_that_did_not_converge_says_so(monkeypatch):
    maximise = newton.maximise
    monkeypatch.setattr(newton, "maximise", lambda *problem: maximise(*problem[:3], 1))
    found = mcbench.classify(mcbench.simulate(SHORT_CASE_A, 112), errors=False)
    assert "The fit of switching did not converge." in found.warnings


def test_at_the_true_parameters_correctness_rises_with_history_to_the_ceiling():
    experiment = replace(FILMED_STATES, diffusion=(0.1, 0), sigma=0.04, lifetime=0.1)
    spec = {"methods": "switching", "experiment": experiment, "known": True, "tracks": 20_000}
    table = mcbench.sweep(spec, sweep={"history": [1, 2, 3]}).table
    one, two, three = table["correctness"]
    assert one < two < three == pytest.approx(table["ceiling"][2], abs=table["correctness_mcse"][2] / 10)
