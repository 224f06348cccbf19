"""The programs that a GPU would get: they lower for CUDA, and give the CPU's numbers when the CPU runs them."""

import numpy as np
import pytest

import mcbench
from mcbench.classifiers.registry import CLASSIFIERS
from tests.internals import PER_TRACK, lower_each_program, use_gpu_form

pytestmark = pytest.mark.slow


def test_the_gpu_form_of_the_programs_gives_the_cpu_result(monkeypatch):
    spec = mcbench.Spec(methods=PER_TRACK, experiment={"frames": 50, "blinking": 0.3, "x": 1}, tracks=1500)
    expected = mcbench.sweep(spec, device="cpu").table
    use_gpu_form(monkeypatch)
    found = mcbench.sweep(spec, device="cpu").table
    for metric in ("bias", "rsd", "failed"):
        np.testing.assert_allclose(found[metric], expected[metric], atol=1e-4)


@pytest.mark.parametrize("verb", [mcbench.estimate, mcbench.classify])
def test_the_programs_for_given_tracks_lower_for_cuda(verb, monkeypatch):
    lowered = lower_each_program(monkeypatch)
    tracks = mcbench.simulate(mcbench.Experiment(**TWO, lifetime=0.3, bleaching=0.05), 1500)
    assert np.isfinite(verb(tracks, device="cpu").summary["diffusion"]).all() and len(lowered) > 4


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


@pytest.mark.parametrize(("methods", "states", "metric"), FITTED)
def test_the_programs_of_fitted_methods_lower_for_cuda(methods, states, metric, monkeypatch):
    lowered = lower_each_program(monkeypatch)
    found = mcbench.sweep({"methods": methods, "experiment": TWO | states, "tracks": 1500, "replicates": 1}).table
    assert len(lowered) > 4 and found[metric].notna().all()


@pytest.mark.parametrize(("methods", "states", "metric"), FITTED)
def test_the_gpu_form_of_fitted_methods_gives_the_cpu_result(methods, states, metric, monkeypatch):
    spec = mcbench.Spec(methods=methods, experiment=TWO | states, tracks=1500, replicates=1)
    expected = mcbench.sweep(spec, device="cpu").table
    use_gpu_form(monkeypatch)
    np.testing.assert_allclose(mcbench.sweep(spec, device="cpu").table[metric], expected[metric], atol=3e-3)


def test_the_gpu_form_classifies_long_tracks_as_the_cpu_does(monkeypatch):
    tracks = mcbench.simulate(mcbench.Experiment(**TWO | {"frames": 200}, lifetime=0.3, bleaching=0.01), 100)
    expected = mcbench.classify(tracks, errors=False, report=False, device="cpu").table
    use_gpu_form(monkeypatch)
    table = mcbench.classify(tracks, errors=False, report=False, device="cpu").table
    np.testing.assert_allclose(table["p_0"], expected["p_0"], atol=1e-6)
