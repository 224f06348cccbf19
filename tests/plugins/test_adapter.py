from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import mcbench
from tests.experiments import ONE_STATE, TWO_STATES
from tests.helpers import by_size, numpy_cve, sweep_methods


def jax_mle1(steps, spans, mask, dt):
    return jnp.mean(steps**2 / jnp.maximum(spans, 1)[:, None], where=mask[:, None]) / (2 * dt)


def test_numpy_and_jax_functions_meet_the_tracks_of_the_built_in_methods():
    table = sweep_methods(["cve", numpy_cve, "mle1", jax_mle1], reference="cve")
    for ours, theirs in (("numpy_cve", "cve"), ("jax_mle1", "mle1")):
        metrics = ["bias", "rmse", "rmse_mcse", "failed", "zero_sigma", "rmse_difference"]
        np.testing.assert_allclose(*table.loc[[ours, theirs], metrics].to_numpy(), atol=1e-5)
    assert table["note"].tolist() == [""] * 4


def test_they_give_given_tracks_the_same_d_in_any_unit():
    tracks = replace(mcbench.simulate(ONE_STATE, 50), dt=0.1, exposure=0.05)
    ours, theirs = (mcbench.estimate(tracks, method, intervals=False).table for method in (numpy_cve, "cve"))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)


def test_an_exception_is_reported_and_costs_only_its_own_tracks(caplog):
    def broken(steps, mask):
        return np.linalg.lstsq(steps, mask)

    def fussy(steps, dt):
        if len(steps) < 13:
            raise ValueError("=too short\nfor me")
        return np.mean(steps**2) / dt

    table, alone = sweep_methods(["cve", broken, fussy, "mle1"]), sweep_methods("cve,mle1")
    pd.testing.assert_frame_equal(table.loc[alone.index, "bias":"rmse_mcse"], alone.loc[:, "bias":"rmse_mcse"])
    tracks = mcbench.simulate(ONE_STATE, 300)
    error = (mcbench.estimate(tracks, "cve").table["diffusion"] / 0.06 - 1)[tracks.lengths > 13]
    assert table.loc["cve", "rmse_common"] == pytest.approx(np.sqrt(np.mean(error**2)), rel=1e-5)
    assert table.loc[["broken", "fussy"], "failed"].tolist() == pytest.approx([1, 1 - len(error) / 300])
    line = fussy.__code__.co_firstlineno + 2
    assert table.loc["fussy", "note"] == f"fussy raised ValueError at line {line}: =too short."
    assert "broken raised TracerArrayConversionError" in caplog.text


def test_a_function_of_all_tracks_returns_the_function_of_one():
    def shrunk(tracks, dt):
        mean = np.mean([np.mean(np.diff(p, axis=0) ** 2) for p in np.split(tracks.positions, tracks.starts[1:])])
        return lambda steps: mean / (2 * dt) if not tracks.truth else np.nan

    (row,) = sweep_methods([shrunk], replace(ONE_STATE, sigma=0, blinking=0), replicates=1).itertuples()
    assert (row.bias, row.rsd) == pytest.approx((0, 0), abs=4 / np.sqrt(300 * 20))


def test_a_classifier_scores_as_its_labels_do_and_narrows_the_common_steps():
    def shy(steps, states):
        return np.where(np.arange(len(steps)) < 2, -1, by_size(steps, states))

    def wild(steps, states):
        return np.full(len(steps), states)

    table = sweep_methods([by_size, shy, wild], TWO_STATES, known=True, reference=by_size)
    tracks = mcbench.simulate(TWO_STATES, 300)
    labelled = mcbench.classify(tracks, by_size).table
    assert table.loc["by_size", "correctness"] == pytest.approx((labelled["state"] == labelled["true_state"]).mean())
    assert table.loc["by_size", "correctness_common"] == table.loc["shy", "correctness"] < table["ceiling"].iloc[0]
    assert table.loc["shy", ["correctness_difference", "correctness_difference_mcse"]].tolist() == [0, 0]
    assert table.loc["wild", "failed"] == 1
    assert "wild gave the label 2" in table.loc["wild", "note"]
