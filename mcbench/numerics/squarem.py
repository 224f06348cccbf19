"""SQUAREM: faster convergence for EM and variational updates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Update = Callable[[np.ndarray], tuple[np.ndarray, float]]
"""From a point to the next one and the objective at the first. The objective never falls from one to the next."""


class Ascent(NamedTuple):
    point: np.ndarray
    history: list[float]  # the objective at each point visited on the way
    converged: bool


def ascend(update: Update, point: np.ndarray, tolerance: float, cycles: int) -> Ascent:
    """Climb until a cycle gains less than `tolerance`.

    Each cycle takes two updates and leaps along the curve through them (SQUAREM, Varadhan and
    Roland 2008). A leap that would lower the objective is not taken.
    """
    first, height = update(point)
    history, reach = [height], 4.0
    for _ in range(cycles):
        second, middle = update(first)
        change, bend = first - point, second - 2 * first + point
        length = float(np.clip(np.linalg.norm(change) / (np.linalg.norm(bend) + 1e-300), 1, reach))
        point = second + np.clip(point + 2 * length * change + length**2 * bend - second, -3, 3)
        first, reached = update(point)
        if reached >= middle:
            reach *= 4 if length == reach else 1
        else:
            point, reach = second, max(reach / 4, 2)
            first, reached = update(point)
        history += [middle, reached]
        if reached - height < tolerance:
            return Ascent(first, history, True)
        height = reached
    return Ascent(first, history, False)
