"""The programs that a GPU would get: they lower for CUDA, and give the CPU's numbers when the CPU runs them."""

import numpy as np
import pytest

import mcbench
from mcbench.classifiers.registry import CLASSIFIERS
from mcbench.classifiers.switching import kernels
from mcbench.core.blocks import Block
from mcbench.engine import programs
from mcbench.engine.backend import BACKENDS
from mcbench.engine.compiling import Program
from mcbench.engine.drawing import ObservedWalk, TrackRange
from mcbench.engine.layout import Layout
from mcbench.estimators.registry import ESTIMATORS
from mcbench.likelihood import common, goodness
from mcbench.likelihood.smoother import Chain, Reach
from mcbench.scoring.estimate_sums import Answered, Reduction
from tests.internals import PER_TRACK, lower, lower_each_program, use_gpu_form


@pytest.mark.parametrize(("steps", "precision"), [(20, "float32"), (100, "float64")])
def test_a_full_batch_of_a_sweep_lowers_for_cuda(steps, precision, monkeypatch):
    monkeypatch.setattr(Program, "__call__", lower)
    experiment, layout = mcbench.Experiment(steps=steps), Layout.holding(10**6, steps, 2, precision, BACKENDS["gpu"])
    tracks = TrackRange(layout, 0, 0, 0, layout.batch)
    batch = ObservedWalk(tracks, tracks.walk(experiment), experiment)
    programs.position_program(layout._replace(precision="float64"))(tracks.used, batch.walk, batch.sigma, batch.sigma)
    methods = [ESTIMATORS[name].with_options(intervals=steps == 20) for name in PER_TRACK]
    answers = [Answered(method.apply(batch, None).estimate, method.min_steps) for method in methods]
    reduction = Reduction(batch.walk.truth, batch.sigma, batch.walk.lengths, batch.size, layout.backend)
    assert {sums.shape[0] for sums in (*reduction.each(answers), reduction.pair(*answers[:2]))} == {layout.blocks}


def test_a_full_batch_of_given_tracks_lowers_for_cuda():
    layout, used = Layout.of_lanes(10**5, 320, 2, BACKENDS["gpu"]), np.int32(1)
    rows = np.zeros((layout.blocks, layout.rows, layout.width))
    block = Block(np.stack([rows, rows], axis=2), rows, np.zeros(layout.blocks))
    chain, reach = Chain(*np.ones((3, 2, 1)), np.ones((2, 2, 1)), *np.ones((2, 2, 1))), Reach(1.0, 1.0)
    lower(programs.kernel_program(layout, common._statistics), used, block, np.ones(2))
    lower(programs.kernel_program(layout, goodness._statistics), used, block, np.ones(2), used)
    lanes, smoothing = block._replace(lost=rows), kernels.Smoothing(chain, reach, 2, 1)
    lower(programs.kernel_program(layout, kernels.gradients(2, True)), used, lanes, chain, reach)
    chances = lower(programs.scan_program(layout, kernels.probabilities), used, lanes, smoothing)
    assert chances.shape == (layout.blocks, layout.rows, 2, layout.width)


@pytest.mark.slow
def test_the_gpu_form_of_the_programs_gives_the_cpu_result(monkeypatch):
    spec = mcbench.Spec(methods=PER_TRACK, experiment={"frames": 50, "blinking": 0.3, "x": 1}, tracks=1500)
    expected = mcbench.sweep(spec, device="cpu").table
    use_gpu_form(monkeypatch)
    found = mcbench.sweep(spec, device="cpu").table
    for metric in ("bias", "rsd", "failed"):
        np.testing.assert_allclose(found[metric], expected[metric], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("verb", [mcbench.estimate, mcbench.classify])
def test_the_programs_for_given_tracks_lower_for_cuda(verb, monkeypatch):
    lowered = lower_each_program(monkeypatch)
    tracks = mcbench.simulate(mcbench.Experiment(**TWO, lifetime=0.3, bleaching=0.05), 1500)
    assert np.isfinite(verb(tracks, device="cpu").summary["diffusion"]).all() and len(lowered) > 4


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "precision"), [(20, "float32"), (100, "float64")])
def test_every_program_of_a_sweep_of_estimators_lowers_for_cuda(steps, precision, monkeypatch):
    lowered = lower_each_program(monkeypatch)
    spec = {"methods": PER_TRACK, "experiment": {"steps": steps, "x": 1}, "tracks": 100, "precision": precision}
    table = mcbench.sweep(spec | {"reference": "cve", "coverage": steps == 20}, device="cpu").table
    assert len(lowered) > len(PER_TRACK) + 2 and table["rmse"].notna().all()


TWO = {"diffusion": (0.1, 0.01), "sigma": 0.02, "dt": 0.04, "frames": 21, "blinking": 0.2}


FITTED = [
    (list(CLASSIFIERS), {"lifetime": 0.3, "min_duration": 2}, "correctness"),
    (["mle"], {"stripes": (0.6, 0.12), "substeps": 3}, "correctness"),
    (["pooled", "population", "common"], {"fraction": (0.5, 0.5)}, "rmse"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("methods", "states", "metric"), FITTED)
def test_the_programs_of_fitted_methods_lower_for_cuda(methods, states, metric, monkeypatch):
    lowered = lower_each_program(monkeypatch)
    found = mcbench.sweep({"methods": methods, "experiment": TWO | states, "tracks": 1500, "replicates": 1}).table
    assert len(lowered) > 4 and found[metric].notna().all()


@pytest.mark.slow
@pytest.mark.parametrize(("methods", "states", "metric"), FITTED)
def test_the_gpu_form_of_fitted_methods_gives_the_cpu_result(methods, states, metric, monkeypatch):
    spec = mcbench.Spec(methods=methods, experiment=TWO | states, tracks=1500, replicates=1)
    expected = mcbench.sweep(spec, device="cpu").table
    use_gpu_form(monkeypatch)
    np.testing.assert_allclose(mcbench.sweep(spec, device="cpu").table[metric], expected[metric], atol=3e-3)


@pytest.mark.slow
def test_the_gpu_form_classifies_long_tracks_as_the_cpu_does(monkeypatch):
    tracks = mcbench.simulate(mcbench.Experiment(**TWO | {"frames": 200}, lifetime=0.3, bleaching=0.01), 100)
    expected = mcbench.classify(tracks, errors=False, report=False, device="cpu").table
    use_gpu_form(monkeypatch)
    table = mcbench.classify(tracks, errors=False, report=False, device="cpu").table
    np.testing.assert_allclose(table["p_0"], expected["p_0"], atol=1e-6)
