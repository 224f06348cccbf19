"""How molecules get their state: once and for all, by a Markov chain, or from the place they are in."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mcbench.config.parameters import as_tuple
from mcbench.core.errors import InputError

if TYPE_CHECKING:
    from mcbench.config.experiment import Experiment

WAYS = ("fraction", "lifetime", "rates", "stripes", "mask")
MAX_MASK_PIXELS = 4096**2

_STRIPE_PIXELS = 7200


@dataclass(frozen=True, eq=False)
class Places:
    """The state at each pixel [y, x]. The image repeats in both directions."""

    image: np.ndarray
    pixel: float  # µm

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.image.tobytes()).hexdigest()


class States(NamedTuple):
    start: tuple[float, ...]  # chance of each state in the first frame; not used with `places`
    rates: np.ndarray | None = None  # generator of the chain in 1/s, rows adding up to 0
    places: Places | None = None

    @property
    def switches(self) -> bool:
        return self.rates is not None or self.places is not None

    def transition(self, seconds: float) -> np.ndarray:
        """Chance to be in each state (column) this long after being in each (row)."""
        return np.eye(len(self.start)) if self.rates is None else np.clip(exponential(self.rates * seconds), 0, 1)


def exponential(matrix: np.ndarray) -> np.ndarray:
    """Of a small matrix, by scaling and squaring. SciPy's leaves a BLAS thread spinning on a core after each call."""
    halvings = max(0, math.frexp(np.abs(matrix).sum(axis=1).max())[1] + 3)
    scaled, excess = matrix / 2**halvings, np.zeros_like(matrix)
    for order in range(10, 0, -1):
        excess = (scaled + scaled @ excess) / order
    for _ in range(halvings):
        excess = 2 * excess + excess @ excess
    return np.eye(len(matrix)) + excess


def describe_states(experiment: Experiment) -> States:
    """Check the one parameter that says how states are set, and work out what follows from it."""
    count = len(experiment.diffusions)
    given = [name for name in WAYS if getattr(experiment, name) is not None]
    if len(given) > 1:
        raise InputError(f"Both {given[0]} and {given[1]} are given, and each sets the states. Give one of them.")
    if not given and count > 1:
        raise InputError(
            f"diffusion has {count} states, so say how they are set: lifetime or rates if molecules switch, "
            "fraction if they never do, or stripes or mask if place decides."
        )
    if given in ([], ["fraction"]):
        return States(_shares(as_tuple(1.0 if experiment.fraction is None else experiment.fraction), count))
    if count == 1:
        raise InputError(f"{given[0]} needs several states. Give diffusion a value for each, or give ratio.")
    if given[0] in ("lifetime", "rates"):
        rates = _generator(experiment)
        return States(_stationary(rates), rates=rates)
    if experiment.mask is None:
        return States((1 / count,) * count, places=_stripes(experiment.by_state("stripes")))
    if experiment.mask_pixel is None or experiment.dims == 1:
        raise InputError("A mask needs mask_pixel, the side of its pixels, and at least two dimensions.")
    path = Path(experiment.mask)
    if not path.is_file():
        raise InputError(f"The mask {path} is not a file.")
    return States((1 / count,) * count, places=_mask(path, path.stat().st_mtime_ns, experiment.mask_pixel, count))


def _shares(shares: tuple[float, ...], count: int) -> tuple[float, ...]:
    if len(shares) != count:
        raise InputError(f"diffusion has {count} value(s), so fraction (or occupancy) must give as many shares.")
    if abs(sum(shares) - 1) > 1e-3:
        raise InputError(f"The shares in fraction (or occupancy) must add up to 1, not {sum(shares):g}.")
    return tuple(share / sum(shares) for share in shares)


def _generator(experiment: Experiment) -> np.ndarray:
    """With `lifetime`, a molecule that leaves a state enters each other one with equal chance."""
    if experiment.dt is None:
        raise InputError("Lifetimes and rates have no scale without dt. Give dt too.")
    count = len(experiment.diffusions)
    others = 1 - np.eye(count)
    given = np.array(experiment.rates or others / (count - 1) / np.array(experiment.by_state("lifetime"))[:, None])
    if len(given) != count:
        raise InputError(f"rates has {len(given)} rows, but diffusion has {count} states.")
    leaving = (given * others).sum(axis=1)
    if (given * others < 0).any() or (
        given.diagonal().any() and not np.allclose(given.diagonal(), -leaving, rtol=1e-3)
    ):
        raise InputError("rates must not be negative off the diagonal. On it, write 0, or minus the rest of the row.")
    return given * others - np.diag(leaving)


def _stationary(rates: np.ndarray) -> tuple[float, ...]:
    reachable = np.linalg.matrix_power((rates != 0) + np.eye(len(rates)), len(rates)) > 0
    if not reachable.all():
        raise InputError("rates must let every state lead to every other. For states that never switch, use fraction.")
    equations = np.vstack([rates.T[1:] / np.abs(rates).max(), np.ones(len(rates))])
    return tuple(np.linalg.solve(equations, np.eye(len(rates))[-1]).tolist())


@lru_cache(64)
def _stripes(widths: tuple[float, ...]) -> Places:
    pixel = sum(widths) / _STRIPE_PIXELS
    if min(widths) < 10 * pixel:
        raise InputError(f"The narrowest of the stripes must be at least 1/{_STRIPE_PIXELS // 10} of their sum.")
    centres = (np.arange(_STRIPE_PIXELS) + 0.5) * pixel
    return Places(np.searchsorted(np.cumsum(widths), centres).astype(np.int8)[None], pixel)


@lru_cache(8)
def _mask(path: Path, _modified: int, pixel: float, count: int) -> Places:
    from PIL import Image

    try:
        with Image.open(path) as picture:
            if picture.width * picture.height > MAX_MASK_PIXELS or getattr(picture, "n_frames", 1) > 1:
                raise InputError(f"The mask {path.name} must be one image of at most {MAX_MASK_PIXELS:,} pixels.")
            grey = np.asarray(picture.convert("RGB").convert("F") if picture.mode[0] not in "IF" else picture)
    except (OSError, Image.DecompressionBombError):
        raise InputError(f"Cannot read the mask {path} as an image. Save it as PNG or TIFF.") from None
    if np.isnan(grey).any():
        raise InputError(f"The mask {path.name} has NaN pixels. Give every pixel the grey level of a state.")
    levels, image = np.unique(grey, return_inverse=True)
    if len(levels) != count:
        raise InputError(
            f"The mask {path.name} has {len(levels)} grey level(s), but diffusion has {count} states. "
            "Threshold it to one level for each state, and save it without loss (PNG or TIFF)."
        )
    return Places(image.reshape(grey.shape).astype(np.int8), pixel)
