import logging

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcbench
from mcbench.classifiers.switching import programs as smoothing
from mcbench.core.blocks import Block
from mcbench.core.registry import CLASSIFIERS, ESTIMATORS
from mcbench.engine import drawing, layout, programs
from mcbench.engine.batches import Batch
from mcbench.estimators import common, goodness
from mcbench.likelihood.smoother import Chain, Reach
from mcbench.scoring import scores, summing
from mcbench.simulation.noise import source_keys
from mcbench.simulation.setting import Setting

PER_TRACK = [name for name, method in ESTIMATORS.items() if not method.has_fit]
X = {"from": 0.01, "to": 100, "points": 5, "scale": "log"}


def run(methods="mle1,mle2", experiment=None, **spec):
    return mcbench.sweep({"methods": methods, "experiment": experiment or {"frames": 21, "blinking": 0.3}, **spec})


def test_metrics_equal_those_of_the_same_tracks_fitted_one_by_one():
    experiment = mcbench.Experiment(diffusion=0.2, x=2, dt=0.01, frames=11, blinking=0.5)
    rows = run("cve,olsf", experiment, tracks=20_000, seed=4, precision="float64").table
    tracks = mcbench.simulate(experiment, 20_000, seed=4)
    fits = [mcbench.estimate(tracks, method).table for method in ("cve", "olsf")]
    for row, fit in zip(rows.itertuples(), fits, strict=True):
        error = (fit["diffusion"] / 0.2 - 1).dropna()
        rmse, root = np.sqrt(np.mean(error**2)), np.sqrt(len(error))
        assert (row.bias, row.rsd, row.rmse) == pytest.approx((error.mean(), error.std(), rmse), rel=1e-9)
        assert row.rmse_common == pytest.approx(np.sqrt(np.mean(error[fits[1]["diffusion"].notna()] ** 2)), rel=1e-9)
        spread = error.std() * np.sqrt(stats.kurtosis(error, fisher=False) - 1) / 2
        expected = np.array([error.std(), spread, (error**2).std() / (2 * rmse)]) / root
        assert (row.bias_mcse, row.rsd_mcse, row.rmse_mcse) == pytest.approx(expected, rel=1e-3)
        assert row.failed == pytest.approx(fit["diffusion"].isna().mean())
        assert row.zero_diffusion == pytest.approx((error <= -1).mean())
        assert row.zero_sigma == pytest.approx((fit["status"] == "zero_sigma").sum() / len(error))
    assert 0 < rows["failed"][0] < rows["failed"][1]


def test_monte_carlo_errors_match_the_scatter_between_seeds():
    experiment = {"frames": 11, "blinking": 0.6, "x": 1}
    rows = pd.concat(run("mle2", experiment, tracks=4000, seed=seed).table for seed in range(200))
    for metric in ("bias", "rsd", "rmse", "failed", "zero_diffusion", "zero_sigma"):
        stated = np.sqrt(np.mean(rows[f"{metric}_mcse"] ** 2))
        assert rows[metric].std() == pytest.approx(stated, rel=4 / np.sqrt(2 * 200))


def test_float32_moves_no_metric_by_more_than_its_error():
    spec = {"sweep": {"x": [0, 1, 100]}, "tracks": 1_000_000}
    narrow, wide = (run(PER_TRACK, precision=precision, **spec) for precision in ("float32", "float64"))
    for metric in narrow.metrics:
        moved = (narrow.table[metric] - wide.table[metric]).abs().fillna(0)
        assert (moved <= wide.table[f"{metric}_mcse"].fillna(0)).all(), metric
    assert (narrow.table["rmse"] != wide.table["rmse"]).all()


def test_float32_has_no_bias_on_the_longest_tracks_that_it_is_given():
    spec = {"experiment": {"steps": 2400}, "sweep": {"x": [1, 100, 1e4]}, "tracks": 2000}
    narrow, wide = (run("mle2", precision=precision, **spec).table for precision in ("float32", "float64"))
    at_a_million = wide["bias_mcse"] * np.sqrt(2000 / 1e6)
    assert ((narrow["bias"] - wide["bias"]).abs() / at_a_million).between(0, 1, "neither").all()


def test_results_do_not_depend_on_threads_grouping_or_other_cells(monkeypatch):
    spec = {"sweep": {"x": X, "blinking": [0, 0.3]}, "tracks": 40_000, "replicates": 2}
    expected = run("mle1", {"frames": 21}, **spec).table
    alone = run("mle1", {"frames": 21, "x": 1, "blinking": 0.3}, tracks=40_000, replicates=2).table
    pd.testing.assert_frame_equal(alone, expected[5:6].reset_index(drop=True), check_exact=True)
    monkeypatch.setitem(layout._BATCH_ELEMENTS, "cpu", 50_000)
    for threads in (1, 2, 5):
        found = mcbench.sweep({"methods": "mle1", "experiment": {"frames": 21}, **spec}, threads=threads).table
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_replicates_are_new_tracks_and_tracks_can_be_an_axis():
    one, four = (run("mle1", sweep={"tracks": [1000, 4000]}, replicates=count).table for count in (1, 4))
    assert four["bias"][0] not in one["bias"].tolist()
    assert four["bias_mcse"][0] == pytest.approx(one["bias_mcse"][1], rel=0.1)
    assert one["bias_mcse"][0] == pytest.approx(2 * one["bias_mcse"][1], rel=0.1)


def test_a_cell_with_no_answer_reports_failure_and_no_number():
    (row,) = run("mle1", {"steps": 1}).table.itertuples()
    assert row.failed == 1
    assert np.isnan([row.bias, row.rsd, row.rmse]).all()


def test_gaps_too_long_for_float32_are_fitted_all_the_same():
    rows = run("mle1,mle2", {"steps": 20, "blinking": 0.99}).table
    assert rows["failed"].tolist() == [0, 0]
    assert rows["rsd"][0] == pytest.approx(20**-0.5, abs=4 * rows["rsd_mcse"][0])
    assert rows["rmse"][1] < 0.3


def test_compilations_do_not_grow_with_cells(caplog, monkeypatch):
    def compilations(experiment, **axes):
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "jax._src.dispatch"):
            run("mle1", experiment | {"dims": 3}, sweep=axes, tracks=50)
        return sum("Finished XLA compilation" in message for message in caplog.messages)

    run("mle1", tracks=50)  # the program that sums is the same for any dims
    monkeypatch.setenv("MCBENCH_CACHE", "off")
    assert compilations({"frames": 21}, x=X | {"points": 10}) == 2
    assert compilations({"frames": 21}, x=X | {"points": 100}, blinking=np.linspace(0, 0.5, 10)) == 0
    assert compilations({}, frames=range(5, 51)) <= 7


def test_progress_counts_every_track_of_every_cell():
    calls = []
    spec = {"methods": "mle1", "experiment": {"frames": 21}, "sweep": {"x": X}, "tracks": 40_000}
    mcbench.sweep(spec, progress=lambda *counts: calls.append(counts))
    assert len(calls) > 1
    assert calls == sorted(calls)
    assert calls[-1] == (200_000, 200_000)


@pytest.mark.slow
def test_the_gpu_form_of_the_programs_gives_the_cpu_result(monkeypatch):
    spec = mcbench.Spec(methods=PER_TRACK, experiment={"frames": 50, "blinking": 0.3, "x": 1}, tracks=1500)
    expected, holding = mcbench.sweep(spec, device="cpu").table, layout.Layout.holding
    monkeypatch.setattr(layout.Layout, "holding", lambda *shape: holding(*shape[:-1], "gpu"))
    found = mcbench.sweep(spec, device="cpu").table
    for metric in ("bias", "rsd", "failed"):
        np.testing.assert_allclose(found[metric], expected[metric], atol=1e-4)


def lower(program, *arguments):
    with jax.enable_x64(program.wide):
        exported = jax.export.export(program.compiled, platforms=["cuda"])(*arguments)
        assert exported.platforms == ("cuda",)
        return jax.eval_shape(program.compiled, *arguments)


def test_the_programs_for_given_tracks_lower_for_cuda():
    shape = layout.Layout.of_lanes(10**5, 320, 2, "gpu")
    rows, used = np.zeros((shape.blocks, shape.rows, shape.width)), np.int32(1)
    block = Block(np.stack([rows, rows], axis=2), rows, np.zeros(shape.blocks))
    chain, reach = Chain(*np.ones((3, 2, 1)), np.ones((2, 2, 1)), *np.ones((2, 2, 1))), Reach(1.0, 1.0)
    lower(programs.function_program(shape, common._statistics), used, block, np.ones(2))
    lower(programs.function_program(shape, goodness._statistics), used, block, np.ones(2), used)
    lanes, parameters = block._replace(lost=rows), smoothing.Parameters(chain, reach, (None, None), (None,))
    lower(programs.function_program(shape, smoothing.gradients(2, True)), used, lanes, chain, reach)
    lower(programs.function_program(shape, smoothing.probabilities), used, lanes, parameters)


@pytest.mark.parametrize(("steps", "dtype"), [(20, "float32"), (100, "float64")])
def test_every_program_lowers_for_cuda(steps, dtype):
    shape = layout.Layout.holding(10**6, steps, 2, dtype, "gpu")
    used, one = Batch(shape, 0, 0, 0, 1).used, np.ones((), dtype)
    setting = Setting.of(mcbench.Experiment(steps=steps)).for_device()
    tracks = np.zeros((shape.blocks, shape.width), np.uint32)
    walk = lower(programs.walk_program(shape, 0), used, tracks, source_keys(0, 0), setting)
    lower(drawing.path_program(shape._replace(precision="float64")), used, walk, one, one)
    block, _ = lower(programs.observe_program(shape), used, walk, one, one)
    outcomes = tuple(
        lower(programs.trial_program(shape, method), used, walk, one) for method in map(ESTIMATORS.get, PER_TRACK)
    )
    for sums, other in ((scores.block_sums, outcomes[1].status), (scores.pair_sums, outcomes[1])):
        left = np.zeros(shape.blocks, np.int32)
        lower(summing.sums_program(shape._replace(precision="float64"), sums), used, (outcomes[0], other, left))
    for method in map(ESTIMATORS.get, PER_TRACK):
        if not method.is_limit:
            lower(programs.estimate_program(shape, method, method.intervals and steps == 20), used, block)


TWO = {"diffusion": (0.1, 0.01), "sigma": 0.02, "dt": 0.04, "frames": 21, "blinking": 0.2}


FITTED = [
    (list(CLASSIFIERS), {"lifetime": 0.3, "min_duration": 2}, "correctness"),
    (["mle"], {"stripes": (0.6, 0.12), "substeps": 3}, "correctness"),
    (["pooled", "population"], {"fraction": (0.5, 0.5)}, "rmse"),
]


@pytest.mark.parametrize(("methods", "states", "metric"), FITTED)
def test_the_programs_of_fitted_methods_lower_for_cuda(methods, states, metric, monkeypatch):
    """Each program that a sweep runs on the CPU is also built for a GPU, and lowered for the same arguments."""
    lowered = set()

    def lowering(build):
        def program(shape, *key):
            if (twin := build(shape._replace(platform="gpu"), *key)) in lowered:
                return build(shape, *key)
            lowered.add(twin)
            return lambda *arguments: (lower(twin, *arguments), build(shape, *key)(*arguments))[1]

        return program

    for name in ("data_program", "function_program", "trial_program"):
        monkeypatch.setattr(programs, name, lowering(getattr(programs, name)))
    found = mcbench.sweep({"methods": methods, "experiment": TWO | states, "tracks": 1500, "replicates": 1}).table
    assert len(lowered) > 4 and found[metric].notna().all()


@pytest.mark.slow
@pytest.mark.parametrize(("methods", "states", "metric"), FITTED)
def test_the_gpu_form_of_fitted_methods_gives_the_cpu_result(methods, states, metric, monkeypatch):
    spec = mcbench.Spec(methods=methods, experiment=TWO | states, tracks=1500, replicates=1)
    expected, holding = mcbench.sweep(spec, device="cpu").table, layout.Layout.holding
    monkeypatch.setattr(layout.Layout, "holding", lambda *shape: holding(*shape[:-1], "gpu"))
    np.testing.assert_allclose(mcbench.sweep(spec, device="cpu").table[metric], expected[metric], atol=3e-3)
