import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import mcbench
from mcbench import InputError
from mcbench.core.registry import ESTIMATORS, find_method
from mcbench.plugins import fingerprint

EXAMPLES = Path(__file__).parent.parent / "docs/examples/my_methods.py"
ONE = mcbench.Experiment(diffusion=0.06, sigma=0.02, dt=0.04, frames=21, blinking=0.3)
TWO = mcbench.Experiment(diffusion=(0.1, 0.01), sigma=0.02, dt=0.04, frames=21, blinking=0.2, lifetime=0.3)


def run(methods, experiment=ONE, **keys):
    return mcbench.sweep({"methods": methods, "experiment": experiment, "tracks": 300} | keys).table.set_index("method")


def numpy_cve(positions, frames, dt, exposure):
    steps = np.diff(positions, axis=0)
    product = np.mean(steps[1:] * steps[:-1])
    diffusion = (np.mean(steps**2) / 2 + product) / (frames[-1] / len(steps) * dt)
    variance = diffusion * exposure / 3 - product
    return diffusion, np.sign(variance) * np.sqrt(abs(variance))


def jax_mle1(steps, spans, mask, dt):
    return jnp.mean(steps**2 / jnp.maximum(spans, 1)[:, None], where=mask[:, None]) / (2 * dt)


def by_size(steps, states):
    return np.sum(steps**2, axis=1) < 0.008


def test_numpy_and_jax_functions_meet_the_tracks_of_the_built_in_methods():
    table = run(["cve", numpy_cve, "mle1", jax_mle1], reference="cve")
    for ours, theirs in (("numpy_cve", "cve"), ("jax_mle1", "mle1")):
        metrics = ["bias", "rmse", "rmse_mcse", "failed", "zero_sigma", "rmse_difference"]
        np.testing.assert_allclose(*table.loc[[ours, theirs], metrics].to_numpy(), atol=1e-5)
    assert table["note"].tolist() == [""] * 4


def test_they_give_given_tracks_the_same_d_in_any_unit():
    tracks = replace(mcbench.simulate(ONE, 50), dt=0.1, exposure=0.05)
    ours, theirs = (mcbench.estimate(tracks, method, intervals=False).table for method in (numpy_cve, "cve"))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)


def test_an_exception_is_reported_and_costs_only_its_own_tracks(caplog):
    def broken(steps, mask):
        return np.linalg.lstsq(steps, mask)

    def fussy(steps, dt):
        if len(steps) < 13:
            raise ValueError("=too short\nfor me")
        return np.mean(steps**2) / dt

    table, alone = run(["cve", broken, fussy, "mle1"]), run("cve,mle1")
    pd.testing.assert_frame_equal(table.loc[alone.index, "bias":"rmse_mcse"], alone.loc[:, "bias":"rmse_mcse"])
    tracks = mcbench.simulate(ONE, 300)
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

    (row,) = run([shrunk], replace(ONE, sigma=0, blinking=0), replicates=1).itertuples()
    assert (row.bias, row.rsd) == pytest.approx((0, 0), abs=4 / np.sqrt(300 * 20))


def test_a_classifier_scores_as_its_labels_do_and_narrows_the_common_steps():
    def shy(steps, states):
        return np.where(np.arange(len(steps)) < 2, -1, by_size(steps, states))

    def wild(steps, states):
        return np.full(len(steps), states)

    table = run([by_size, shy, wild], TWO, known=True, reference=by_size)
    tracks = mcbench.simulate(TWO, 300)
    labelled = mcbench.classify(tracks, by_size).table
    assert table.loc["by_size", "correctness"] == pytest.approx((labelled["state"] == labelled["true_state"]).mean())
    assert table.loc["by_size", "correctness_common"] == table.loc["shy", "correctness"] < table["ceiling"].iloc[0]
    assert table.loc["shy", ["correctness_difference", "correctness_difference_mcse"]].tolist() == [0, 0]
    assert table.loc["wild", "failed"] == 1
    assert "wild gave the label 2" in table.loc["wild", "note"]


def test_the_checks_find_each_fault():
    rng = np.random.default_rng(0)
    faults = {
        "padding": lambda steps, mask, dt: jnp.mean(steps**2) / dt,
        "units": lambda steps: np.mean(steps**2),
        "neighbours": lambda steps, dt: np.mean(steps**2) / dt * (1 + 1e-4 * rng.normal()),
        "still": lambda steps, dt: 1 / (dt / float(np.mean(steps**2))),
        "answers": lambda steps: steps,
    }
    for name, function in faults.items():
        assert mcbench.check(function).table.query("not passed")["check"].tolist() == [name]
    assert "fails the units check" in run({"no dt": faults["units"]})["note"].iloc[0]
    assert all(mcbench.check(f"{EXAMPLES}:{name}").passed for name in ("two_lags", "smoothed"))


def test_a_spec_finds_its_file_and_edited_code_is_another_run(tmp_path, capsys):
    from mcbench.cli.app import app

    code = "def _mine(steps, dt):\n    print('hello')\n    return (steps**2).mean() / dt / {}\n"
    (tmp_path / "spec.toml").write_text('methods = ["cve", "m.py:_mine"]\ntracks = 50\n[experiment]\nframes = 21')
    line = ["sweep", str(tmp_path / "spec.toml"), "--out", str(tmp_path / "run"), "--no-figures", "--json"]
    for divisor, failed in (("missing", 1), ("2", 0)):  # mending a fault needs no --overwrite
        (tmp_path / "m.py").write_text(code.format(divisor))
        app(line, standalone_mode=False)
        assert json.loads(capsys.readouterr().out)["rows"][1]["failed"] == failed
    (tmp_path / "m.py").write_text(code.format(4))
    with pytest.raises(InputError, match=r"other code of m\.py:_mine"):
        app(line, standalone_mode=False)
    (tmp_path / "m.py").unlink()
    assert len(mcbench.plot(tmp_path / "run", metric="bias")) == 2


def test_an_installed_method_is_found_by_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "lab-1.dist-info").mkdir()
    (tmp_path / "lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1")
    (tmp_path / "lab-1.dist-info/entry_points.txt").write_text(f"[mcbench.methods]\nlabs = {__name__}:numpy_cve")
    monkeypatch.syspath_prepend(tmp_path)
    found = mcbench.precision(ONE, "labs,mle1", 300)
    assert found.table["method"].tolist() == ["labs", "mle1", "bound"]
    assert found.table["rmse"][0] == run([numpy_cve])["rmse"].iloc[0]


def test_the_digest_follows_helpers_and_values_and_nothing_else():
    def digest(code):
        scope = {"np": np, "partial": partial}
        exec(code, scope)
        return fingerprint.digest(scope["method"])

    code = "W = np.ones(3)\ndef helper(s): return s * W\ndef f(steps, k): return helper(steps) + k\n"
    code += "method = partial(f, k=1)"
    assert digest(code) == digest("# a comment\nunused = 5\n" + code)
    changed = [code.replace(*change) for change in (("ones", "zeros"), ("s * W", "s / W"), ("k=1", "k=2"))]
    assert len({*map(digest, [code, *changed])}) == 4


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ("absent.py:f", "no file"),
        (str(EXAMPLES), "Say which function"),
        (f"{EXAMPLES}:third", "It has: two_lags"),
        ([lambda track: 0], "'track', which mcbench cannot fill"),
        ([lambda dt: 0], "one track's arrays"),
        ([lambda steps: 0, lambda steps: 1], "Two methods are called"),
        ({"=1+$x$": numpy_cve}, "cannot be a method's name"),
        (["cve", by_size], "mixes estimators and classifiers"),
    ],
)
def test_a_method_that_cannot_be_used_says_why(methods, cause):
    with pytest.raises(InputError, match=cause):
        run(methods)


def test_helpers_of_one_name_stay_apart_and_an_edit_anywhere_counts(tmp_path):
    def load(folder, factor):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "deep.py").write_text(f"class Base:\n    factor = {factor}\n")
        (tmp_path / folder / "util.py").write_text("import deep\nclass Child(deep.Base): pass\n")
        (tmp_path / folder / "m.py").write_text("import util\ndef f(steps): return util.Child.factor\n")
        return find_method(f"{tmp_path / folder / 'm.py'}:f", ESTIMATORS)

    first, other, edited, same = load("a", 1), load("b", 2), load("a", 30), load("c", 1)
    assert [method.function(None) for method in (first, other, edited)] == [1, 2, 30]
    assert len({first.digest, other.digest, edited.digest}) == 3 and same.digest == first.digest
