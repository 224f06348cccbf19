"""Plain NumPy references that share no code with the package. Units: D dt = 1, time in frames."""

import itertools
import math

import numpy as np
from scipy import linalg


def covariance(lags, diffusion, variance, blur):
    noise = np.broadcast_to(variance - 2 * blur * diffusion, len(lags) + 1)
    return np.diag(2 * diffusion * lags + noise[:-1] + noise[1:]) - np.diag(noise[1:-1], 1) - np.diag(noise[1:-1], -1)


def dense_log_likelihood(steps, lags, diffusion, variance, blur):
    """For one track, steps [step, dim]."""
    matrix = covariance(lags, diffusion, variance, blur)
    quadratic = np.sum(steps * np.linalg.solve(matrix, steps))
    return -(quadratic + steps.shape[1] * np.linalg.slogdet(2 * math.pi * matrix)[1]) / 2


def dense_bound(lags, variance, blur, dims):
    inverse = np.linalg.inv(covariance(lags, 1, variance, blur))
    parts = [inverse @ covariance(lags, *unit, blur) for unit in ((1, 0), (0, 1))]
    fisher = [[dims / 2 * np.trace(a @ b) for a in parts] for b in parts]
    return math.sqrt(np.linalg.inv(fisher)[0, 0])


def draw_steps(rng, lags, variance, blur, dims, tracks):
    """Steps [track, step, dim] that all have these lags."""
    return np.linalg.cholesky(covariance(lags, 1, variance, blur)) @ rng.normal(size=(tracks, len(lags), dims))


def likelihood_shortfall(steps, lags, blur, diffusion, variance):
    """How far each track's log-likelihood at the estimate lies below the best of 1,500 ratios and both ends."""
    modes, basis = linalg.eigh(covariance(lags, 0, 1, blur), covariance(lags, 1, 0, blur))
    power, dims = ((basis.T @ steps) ** 2).sum(axis=2), steps.shape[2]
    ratios = np.geomspace(1e-4, 100 * modes.min() ** -1, 1500)
    scales = np.vstack([np.ones_like(modes), 1 + ratios[:, None] * modes, modes])
    count = dims * len(lags)
    best = -(count * (np.log(power @ (1 / scales).T / count) + 1) + dims * np.log(scales).sum(axis=1)).min(axis=1) / 2
    found = diffusion[:, None] + variance[:, None] * modes
    return best + (power / found + dims * np.log(found)).sum(axis=1) / 2


def olsf_loop(positions, frames):
    """D and σ² of one track without blur."""
    pairs = {}
    for i in range(len(frames)):
        for j in range(i + 1, len(frames)):
            pairs.setdefault(frames[j] - frames[i], []).append(np.sum((positions[j] - positions[i]) ** 2))
    lags = sorted(pairs)
    msd, n = [np.mean(pairs[lag]) for lag in lags], len(frames)

    def points(wanted, limit):
        return max(2, math.floor(limit if math.isinf(wanted) else wanted * limit / (wanted**3 + limit**3) ** (1 / 3)))

    for_slope, tried = max(2, n // 10), set()
    while for_slope not in tried:
        tried.add(for_slope)
        b, a = np.polyfit(lags[:for_slope], msd[:for_slope], 1)
        y = 0 if a < 0 else math.inf if b < 0 else a / b
        for_intercept = points(2 + 1.6 * y**0.51, 3 + (4.5 * n**0.4 - 8.5) ** 1.2)
        for_slope = points(2 + 1.35 * y**0.6, round(0.8 + 0.564 * n, 6))
    slope, intercept = (np.polyfit(lags[:p], msd[:p], 1)[i] for i, p in enumerate((for_slope, for_intercept)))
    return slope / (2 * positions.shape[1]), intercept / (2 * positions.shape[1])


def window_measures(positions, frames, segment, lags=3):
    """Each windowed measure of one track by a plain loop; NaN where the window does not fit."""
    found = {name: np.full(len(positions) - 1, np.nan) for name in ("gyration", "confinement", "msd")}
    middle = (segment - 1) // 2

    def slope(values):
        return np.polyfit(range(len(values)), values, 1)[0] if len(values) > 1 else values[0]

    for start in range(len(positions) - segment + 1):
        window, times = positions[start : start + segment], frames[start : start + segment]
        apart = range(1, min(lags, segment - 1) + 1)
        msd = [np.mean(np.sum((window[m:] - window[:-m]) ** 2, axis=1)) for m in apart]
        spans = [np.mean(times[m:] - times[:-m]) for m in apart]
        found["gyration"][start + middle] = np.mean(np.sum((window - window.mean(axis=0)) ** 2, axis=1))
        found["confinement"][start + middle] = np.var(np.linalg.norm(window - window[middle], axis=1))
        found["msd"][start + middle] = slope(msd) / slope(spans)
    return found


def _position_covariance(motions, errors, seen, blur):
    """Of the blurred positions in the frames `seen`, for each frame's 2 D dt. The exposure opens each frame."""
    before, exposure = np.r_[0, np.cumsum(motions)][seen], 6 * blur
    own = before + motions[seen] * exposure / 2
    covariance = np.where(seen[:, None] < seen[None], own[:, None], own[None])
    np.fill_diagonal(covariance, before + motions[seen] * exposure / 3 + errors)
    return np.diff(np.diff(covariance, axis=0), axis=1)


def switching_case(rng, states, lags, dims, own):
    """Steps, lags, blur, a chain (motion, σ², start, transition, survival, ending), and the positions' own σ²."""
    motion, variance = 2 / 4.0 ** np.arange(states), rng.uniform(0.3, 0.8, states)
    transition = 0.75 * np.eye(states) + 0.25 * rng.dirichlet(np.ones(states), states)
    survival, seen = rng.uniform(0.7, 1, states), np.r_[0, lags.cumsum()].astype(int)
    variances, path = rng.uniform(0, 0.5, len(seen)) if own else None, [rng.integers(states)]
    for _ in range(seen[-1]):
        path.append(rng.choice(states, p=transition[path[-1]]))
    errors = variance[path][seen] + (variances if own else 0)
    steps = np.linalg.cholesky(_position_covariance(motion[path], errors, seen, 0.15)) @ rng.normal(
        size=(len(lags), dims)
    )
    return (
        steps,
        lags,
        0.15,
        (motion, variance, rng.dirichlet(np.ones(states)), transition, survival, 1 - survival),
        variances,
    )


def enumerate_paths(steps, lags, blur, chain, variances):
    """The log-likelihood and each step's state probabilities, by a dense Gaussian for every path of states."""
    motion, variance, start, transition, survival, ending = chain
    seen = np.r_[0, lags.cumsum()].astype(int)
    paths = np.array(list(itertools.product(range(len(motion)), repeat=seen[-1] + 1)))
    weights = start[paths[:, 0]] * transition[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    weights *= survival[paths[:, 1:-1]].prod(axis=1) * ending[paths[:, -1]]
    for index, path in enumerate(paths):
        errors = variance[path[seen]] + (0 if variances is None else variances)
        matrix = _position_covariance(motion[path], errors, seen, blur)
        quadratic = np.sum(steps * np.linalg.solve(matrix, steps))
        weights[index] *= np.exp(-quadratic / 2) * np.linalg.det(2 * np.pi * matrix) ** (-steps.shape[1] / 2)
    return np.log(weights.sum()), np.average(np.eye(len(motion))[paths[:, seen[:-1]]], 0, weights)
