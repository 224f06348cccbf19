from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcbench
from tests import oracles
from tests.helpers import close_to
from tests.internals import estimated

MOVING = mcbench.Experiment(diffusion=0.5, sigma=0.1, dt=0.02, exposure=0.02, steps=200, blinking=0.2, speed=10)


def restricted(steps, lags, diffusion, variance, blur):
    """The log-likelihood of what a fitted velocity leaves, at the best scale, and the squared speed less its error."""
    inverse = np.linalg.inv(matrix := oracles.covariance(lags, diffusion, variance, blur))
    information, dims = lags @ inverse @ lags, steps.shape[1]
    velocity = lags @ inverse @ steps / information
    left, count = steps - np.outer(lags, velocity), dims * (len(lags) - 1)
    scale = np.sum(left * (inverse @ left)) / count
    height = -(count * np.log(scale) + dims * (np.linalg.slogdet(matrix)[1] + np.log(information))) / 2
    return height, scale, velocity @ velocity - (dims - 1) / information


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-6), ("float32", 2e-3)])
@given(seed=st.integers(0, 2**32), blur=st.floats(0, 1 / 6), x=st.floats(0, 30), speed=st.sampled_from([0, 1, 100]))
def test_it_maximises_the_dense_restricted_likelihood(dtype, tolerance, seed, blur, x, speed):
    rng = np.random.default_rng(seed)
    lags = rng.geometric(0.7, rng.integers(11, 21)).astype(float)
    steps = oracles.draw_steps(rng, lags, x, blur, 2, 1) + speed * np.outer(lags, [0.6, 0.8])
    values = {name: value.item() for name, value in estimated("directed", steps, lags[None], blur, dtype).items()}
    height, scale, square = restricted(steps[0], lags, values["diffusion"], values["sigma"] ** 2, blur)
    ratios = [(1, 0), (0, 1), *((1, ratio) for ratio in np.geomspace(1e-3, 1e5, 300))]
    assert height > max(restricted(steps[0], lags, *ratio, blur)[0] for ratio in ratios) - 1e-3
    assert scale == pytest.approx(1, abs=tolerance)
    assert values["speed"] ** 2 == pytest.approx(max(square, 0), rel=tolerance, abs=tolerance)


def test_it_recovers_what_mle2_takes_for_diffusion_and_a_sweep_scores_the_same_numbers():
    table = mcbench.estimate(mcbench.simulate(MOVING, 1000), "directed", report=False).table
    result = mcbench.sweep({"methods": "directed,mle2", "experiment": MOVING, "tracks": 1000})
    ours, theirs = result.table.to_dict("records")
    for name, prefix in (("diffusion", ""), ("sigma", "sigma_"), ("speed", "speed_")):
        errors = table[name] / getattr(MOVING, name) - 1
        assert close_to(errors, 0)
        assert ours[f"{prefix}bias"] == pytest.approx(errors.mean(), abs=1e-3)
        assert ours[f"{prefix}rmse"] == pytest.approx(np.sqrt((errors**2).mean()), rel=1e-2)
    assert theirs["bias"] > 1 and np.isnan(theirs["speed_bias"])


def test_its_report_leads_with_its_own_answers_and_design_refuses_a_biased_plan():
    summary = mcbench.estimate(mcbench.simulate(replace(MOVING, steps=20), 300), "directed").summary
    lead = summary["answer"].split("Free diffusion alone")[0]
    assert all(f"{summary[f'median_{name}']:.3g} µm" in lead for name in ("diffusion", "speed"))
    with pytest.raises(mcbench.InputError, match="With speed, one D for all tracks is biased"):
        mcbench.design(MOVING, "tracks", rmse=0.02)


def test_speed_is_an_axis_with_figures_and_has_no_relative_error_at_zero(tmp_path):
    spec = {"methods": "directed", "experiment": MOVING, "sweep": {"speed": [0, 3, 10]}, "tracks": 200}
    errors = mcbench.sweep(spec, tmp_path).table["speed_rmse"]
    assert np.isnan(errors[0]) and errors[1] > 2 * errors[2]
    assert any("speed" in path.name for path in tmp_path.rglob("*.png"))
