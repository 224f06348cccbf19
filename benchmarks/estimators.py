"""Estimators and whole sweeps on one core, beside their peers: python -m benchmarks.estimators"""

import warnings
from functools import partial

import jax
import numpy as np

import mcbench
from benchmarks import estimator_peers as peers
from benchmarks.timing import keep_to_cores, machine, print_table, side_by_side
from mcbench.engine.backend import BACKENDS
from mcbench.engine.layout import Layout
from mcbench.estimators.registry import ESTIMATORS
from tests.internals import to_batches

X = {"from": 0.01, "to": 100, "points": 25, "scale": "log"}
YARDSTICKS = {guarded: peers.numba_loop(guarded) for guarded in (False, True)}


def sample(length):
    """Tracks at x = 1 and blinking 0.3, about four million steps in all."""
    rng, count = np.random.default_rng(0), 4_000_000 // max(length, 20)
    lags = rng.geometric(0.7, (count, length)).astype(float)
    errors = np.diff(rng.normal(size=(count, length + 1, 2)), axis=1)
    return np.sqrt(2 * lags)[..., None] * rng.normal(size=(count, length, 2)) + errors, lags


def yardstick(steps, lags):
    return partial(YARDSTICKS[lags.shape[1] > 200], steps, lags), len(lags)


def kernel(name, steps, lags, dtype):
    batches = list(to_batches(steps, lags, 0, Layout.holding(*steps.shape, dtype, BACKENDS["cpu"])))
    return lambda: [jax.block_until_ready(ESTIMATORS[name].apply(batch, None).estimate) for batch in batches], len(lags)


def rmse(run, count):
    found = run()
    if isinstance(found, list):
        found = np.concatenate([np.ravel(estimate.values["diffusion"]) for estimate in found])[:count]
    return f"{np.sqrt(np.mean((found - 1) ** 2)):.2f}"


def against_peers():
    steps, lags = sample(20)
    contenders = {
        "Numba loop, MLE(2): the yardstick": yardstick(steps, lags),
        "scipy, dense MLE(2)": (partial(peers.scipy_dense, steps[:300], lags[:300]), 300),
        "Pylake `cve`": (peers.pylake(steps[:3000], lags[:3000], "cve"), 3000),
        "Pylake `ols`": (peers.pylake(steps[:300], lags[:300], "ols"), 300),
        "`mle2`, float64": kernel("mle2", steps, lags, "float64"),
        **{f"`{name}`": kernel(name, steps, lags, "float32") for name in ("mle2", "mle1", "cve", "olsf")},
    }
    rates = side_by_side(contenders)
    base = next(iter(rates.values()))[0]
    print_table(
        ("20 steps", "Tracks/s", "× yardstick", "rmse", "Compilation (s)"),
        *((n, f"{r:,.0f}", f"{r / base:.3g}", rmse(*contenders[n]), f"{first:.1f}") for n, (r, first) in rates.items()),
    )


def by_length():
    rows = []
    for length in (5, 13, 20, 50, 137, 1000):
        steps, lags = sample(length)
        contenders = {dtype: kernel("mle2", steps, lags, dtype) for dtype in ("float32", "float64")}
        base, narrow, wide = (rate for rate, _ in side_by_side({"": yardstick(steps, lags), **contenders}).values())
        rows.append((length, f"{base:,.0f}", f"{narrow / base:.1f}", f"{wide / base:.1f}"))
    print_table(("Steps", "Yardstick, tracks/s", "`mle2` float32, ×", "`mle2` float64, ×"), *rows)


def sweeps():
    rows = []
    # 21 frames at blinking 0.3 hold 13.7 steps on average.
    for experiment, length in (({"steps": 20}, 20), ({"frames": 21, "blinking": 0.3}, 14)):
        jax.clear_caches()
        spec = {"methods": "mle2", "experiment": experiment, "sweep": {"x": X}, "tracks": 400_000}
        contenders = {
            "": yardstick(*sample(length)),
            "sweep": (partial(mcbench.sweep, spec, device="cpu"), 25 * spec["tracks"]),
        }
        (base, _), (rate, first) = side_by_side(contenders).values()
        name = ", ".join(f"{key} = {value}" for key, value in experiment.items())
        rows.append((name, f"{rate:,.0f}", f"{rate / base:.1f}", f"{first:.1f}"))
    print_table(("Sweep of `mle2` over 25 values of x", "Fits/s", "× yardstick", "Compilation (s)"), *rows)


def distance_from_peak():
    """A large matrix product stands for the core's peak. Only the recursion's own operations count for `mle2`."""
    matrix = jax.numpy.asarray(np.random.default_rng(0).normal(size=(2048, 2048)), "float32")
    run, count = kernel("mle2", *sample(20), "float32")
    passes, per_step = 11, 17
    contenders = {"peak": (lambda: (matrix @ matrix).block_until_ready(), 2 * 2048**3)}
    (peak, _), (rate, _) = side_by_side(contenders | {"mle2": (run, count * passes * 20 * per_step)}).values()
    print(f"`mle2` does {rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of a matrix product's {peak / 1e9:.0f}.")


if __name__ == "__main__":
    keep_to_cores(1)
    warnings.filterwarnings("ignore", module="lumicks")
    print(f"One core of {machine()}\n")
    with jax.default_device(jax.devices("cpu")[0]):
        against_peers()
        by_length()
        sweeps()
        distance_from_peak()
