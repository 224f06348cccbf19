"""Maximum likelihood for a few bounded parameters, from sums over independent tracks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

_MEMORY = 6


class ScoreSums(NamedTuple):
    """A log-likelihood, its gradient, and the sum of each track's gradient times itself."""

    value: float
    gradient: np.ndarray
    outer: np.ndarray


Evaluate = Callable[[np.ndarray], ScoreSums]
Bounds = tuple[np.ndarray, np.ndarray]


class Maximum(NamedTuple):
    point: np.ndarray
    sums: ScoreSums
    converged: bool


def maximise(
    evaluate: Evaluate,
    point: np.ndarray,
    bounds: Bounds,
    iterations: int = 100,
    reach: float = 1.0,
    gain: float = 0.005,
) -> Maximum:
    """Newton steps of at most `reach` in each coordinate, until they promise under `gain` in log-likelihood.

    The tracks' outer products stand for the curvature, which is right for a true model and many
    tracks. BFGS updates from the last steps correct it otherwise. A fit then takes about ten passes
    over the data, where a method that knows only gradients takes several times as many.
    """
    point = np.clip(point, *bounds)
    sums = evaluate(point)
    pairs: list[tuple[np.ndarray, np.ndarray]] = []
    for _ in range(iterations):
        if not np.isfinite(np.r_[sums.value, sums.outer.ravel()]).all():
            break
        curvature = _curvature(sums.outer, pairs)
        for radius in reach * 0.25 ** np.arange(8):
            step = _bounded_step(curvature, sums.gradient, *(np.clip(end - point, -radius, radius) for end in bounds))
            if step @ (sums.gradient - curvature @ step / 2) < gain:
                return Maximum(point, sums, True)
            trial = evaluate(point + step)
            pairs = [*pairs, (step, sums.gradient - trial.gradient)][-_MEMORY:]
            # Near the top, float32 blurs the values but not the slopes.
            within_rounding = trial.value > sums.value - 3e-7 * abs(sums.value)
            if trial.value > sums.value or (within_rounding and step @ (sums.gradient + trial.gradient) > 0):
                break
            curvature = _curvature(sums.outer, pairs)
        else:
            break
        point, sums = np.clip(point + step, *bounds), trial
    return Maximum(point, sums, False)


def information(evaluate: Evaluate, point: np.ndarray, sums: ScoreSums, bounds: Bounds) -> np.ndarray:
    """Minus the Hessian, from differences of the gradient. `sums` is `evaluate(point)`."""
    steps = np.where(point + 0.004 < bounds[1], 0.004, -0.004)
    rows = np.array([(sums.gradient - evaluate(point + move).gradient) / move.sum() for move in np.diag(steps)])
    return (rows + rows.T) / 2


def covariances(curvature: np.ndarray, outer: np.ndarray, tracks: int) -> list[np.ndarray]:
    """Two covariances of the estimate, of which a standard error should take the larger.

    The sandwich holds when the model is wrong, but needs many tracks. The inverse curvature needs only one.
    """
    sizes = np.sqrt(np.abs(curvature.diagonal())) + 1e-9
    values, vectors = np.linalg.eigh(curvature / np.outer(sizes, sizes))
    inverse = (vectors / np.maximum(np.abs(values), 1e-9)) @ vectors.T / np.outer(sizes, sizes)
    return [inverse, inverse @ outer @ inverse * tracks / max(tracks - len(outer), 1)]


def jacobian(function: Callable[[np.ndarray], np.ndarray], point: np.ndarray) -> np.ndarray:
    value = function(point)
    return np.array([(function(point + move) - value) / 1e-6 for move in 1e-6 * np.eye(len(point))]).T


def standard_errors(
    function: Callable[[np.ndarray], np.ndarray], point: np.ndarray, spreads: list[np.ndarray]
) -> np.ndarray:
    """Of the values that `function` derives from the estimate."""
    slopes = jacobian(function, point)
    return np.sqrt(np.max([((slopes @ spread) * slopes).sum(axis=1) for spread in spreads], axis=0).clip(0))


def _curvature(outer: np.ndarray, pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    curvature = outer + np.diag(1e-4 * outer.diagonal() + 1e-3)
    for step, change in pairs:
        expected = curvature @ step
        if step @ change > 1e-3 * step @ expected > 0:
            curvature = (
                curvature
                + np.outer(change, change) / (step @ change)
                - np.outer(expected, expected) / (step @ expected)
            )
    return curvature


def _bounded_step(curvature: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The top of the quadratic model within a box."""
    sizes = np.sqrt(curvature.diagonal())
    factor = scipy.linalg.cholesky(curvature / np.outer(sizes, sizes) + 1e-9 * np.eye(len(sizes)))
    target = scipy.linalg.solve_triangular(factor, gradient / sizes, trans="T")
    return scipy.optimize.lsq_linear(factor, target, (low * sizes, high * sizes), method="bvls").x / sizes
