"""`switching` and `ceiling` against exact answers and the truth: python -m benchmarks.switching_accuracy [PART…]"""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

import mcbench
from benchmarks.timing import print_table
from mcbench.papers.bosch.runs import CASES, A
from tests import oracles
from tests.internals import smoothed


def enumeration():
    """Two states, tracks of 7 to 10 steps over up to 12 frames, with blur, σ by state and loss."""
    rng, histories, errors = np.random.default_rng(0), (1, 2, 3, 4, 6, 9), []
    for steps in (7, 8, 9, 10) * 3:
        lags = 1.0 + np.bincount(rng.integers(steps, size=2), minlength=steps)
        case = oracles.switching_case(rng, 2, lags, 2, False)
        expected = oracles.enumerate_paths(*case)[1]
        errors.append([np.abs(smoothed(case, history)[1] - expected)[:, 0] for history in histories])
    pooled = [np.concatenate(column) for column in zip(*errors, strict=True)]
    rows = [
        (name, *(f"{f(each):.1g}" for each in pooled)) for name, f in (("Mean error", np.mean), ("Largest", np.max))
    ]
    print_table(("`history`", *histories), *rows)


def sampler():
    from benchmarks.exact_sampler import slow_chances

    cases = {
        "A": A,
        "A at x = 10": replace(A, sigma=None, x=10),
        "A, slow state immobile": replace(A, diffusion=(0.06, 0)),
    }
    cases["Immobile, x = 10"] = replace(A, diffusion=(0.06, 0), sigma=None, x=10)
    rows = []
    for name, case in cases.items():
        tracks = mcbench.simulate(case, 150)
        truth = tracks.truth["true_state"].reshape(150, -1)[:, :-1]
        exact = np.mean((slow_chances(case, tracks.positions.reshape(150, -1, 2), 8000) > 0.5) == truth)
        table = mcbench.sweep({"methods": "switching", "experiment": case, "tracks": 150, "known": True}).table
        rows.append((name, *(f"{100 * value:.2f}" for value in (exact, table["ceiling"][0], table["correctness"][0]))))
    print_table(
        ("% right on the same 150,000 steps", "Exact sampler", "`ceiling`", "`switching`, true parameters"), *rows
    )


def fitted():
    rows = []
    for name, case in CASES.items():
        sets = (case, 1000), (replace(case, blinking=0.3, exposure=0.04), 1000), (replace(case, frames=10), 20_000)
        tables = [
            mcbench.sweep({"methods": "switching", "experiment": e, "tracks": n, "replicates": 2}).table
            for e, n in sets
        ]
        rows.append((name, *(f"{100 * t['correctness'][0]:.2f} of {100 * t['ceiling'][0]:.2f}" for t in tables)))
    print_table(
        ("Fitted, and the ceiling", "1,000 × 1,000 frames", "Blinking 0.3, full blur", "20,000 × 10 frames"), *rows
    )


def _errors(experiment, tracks, data_sets):
    def fit(seed):
        return mcbench.classify(mcbench.simulate(experiment, tracks, seed)).states

    with ThreadPoolExecutor(2) as pool:
        fits = list(pool.map(fit, range(data_sets)))
    rows = []
    for name in ("diffusion", "sigma", "lifetime"):
        truth = np.array(experiment.by_state(name))
        errors, stated = (np.array([fit[column] for fit in fits]) for column in (name, f"{name}_se"))
        errors = errors - truth
        columns = (
            errors.mean(0) / truth,
            np.sqrt(np.mean(errors**2, 0)) / truth,
            np.mean(abs(errors) < 1.96 * stated, 0),
        )
        rows.append((f"`{name}`", *(", ".join(f"{100 * value:.1f}" for value in column) for column in columns)))
    print_table((f"{data_sets} data sets; fast, slow", "Bias (%)", "rms error (%)", "95% intervals cover (%)"), *rows)


def coverage():
    _errors(A, 100, 500)
    errors = [mcbench.fit_cdf(mcbench.simulate(A, 100, seed)).states["diffusion"][0] / 0.06 - 1 for seed in range(500)]
    print(f"The CDF fit's rms error in the fast D is {np.sqrt(np.mean(np.square(errors))):.1%}.\n")


def uneven():
    """About 10⁵ positions, where the fast state has σ = 60 nm against 35 and is lost three times sooner."""
    _errors(replace(A, sigma=(0.06, 0.035), bleaching=(0.06, 0.02), frames=241), 3800, 20)


def goodness():
    short = mcbench.Experiment(diffusion=0.06, sigma=0.04, dt=0.04, frames=21, blinking=0.3)

    def rejected(seed, drift):
        tracks = mcbench.simulate(short, 1000, seed)
        shift = drift * np.sqrt(2 * 0.06 * 0.04) * tracks.frame[:, None] * [1, 0]
        return mcbench.goodness_of_fit(replace(tracks, positions=tracks.positions + shift)).p_value < 0.05

    true, drifting = (
        np.mean([rejected(seed, drift) for seed in range(count)]) for drift, count in ((0, 600), (0.3, 30))
    )
    print(f"The test of fit rejects {true:.1%} of 600 true models, and {drifting:.0%} of 30 drifting data sets.\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (enumeration, sampler, fitted, coverage, uneven, goodness)}
    for name in sys.argv[1:] or parts:
        parts[name]()
