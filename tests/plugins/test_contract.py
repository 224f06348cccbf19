import jax.numpy as jnp
import numpy as np

import mcbench
from tests.helpers import EXAMPLES, sweep_methods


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
    assert "fails the units check" in sweep_methods({"no dt": faults["units"]})["note"].iloc[0]
    assert all(mcbench.check(f"{EXAMPLES}:{name}").passed for name in ("two_lags", "smoothed"))
