"""How molecules get their state: once and for all, by a Markov chain, or from the place they are in."""

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcbench.core.errors import InputError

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


def fixed_states(shares: tuple[float, ...], count: int) -> States:
    if len(shares) != count:
        raise InputError(f"diffusion has {count} value(s), so fraction (or occupancy) must give as many shares.")
    if abs(sum(shares) - 1) > 1e-3:
        raise InputError(f"The shares in fraction (or occupancy) must add up to 1, not {sum(shares):g}.")
    return States(tuple(share / sum(shares) for share in shares))


def chain_states(rates: tuple[tuple[float, ...], ...] | None, lifetimes: tuple[float, ...]) -> States:
    """Without `rates`, a molecule that leaves a state enters each other one with equal chance."""
    count = len(lifetimes)
    others = 1 - np.eye(count)
    matrix = np.array(rates or others / (count - 1) / np.array(lifetimes)[:, None])
    if len(matrix) != count:
        raise InputError(f"rates has {len(matrix)} rows, but diffusion has {count} states.")
    leaving, diagonal = (matrix * others).sum(axis=1), matrix.diagonal()
    if (matrix * others < 0).any() or (diagonal.any() and not np.allclose(diagonal, -leaving, rtol=1e-3)):
        raise InputError("rates must not be negative off the diagonal. On it, write 0, or minus the rest of the row.")
    generator = matrix * others - np.diag(leaving)
    return States(_stationary(generator), rates=generator)


def stripe_states(widths: tuple[float, ...]) -> States:
    return States((1 / len(widths),) * len(widths), places=_stripes(widths))


def mask_states(mask: str, pixel: float, count: int) -> States:
    path = Path(mask)
    if not path.is_file():
        raise InputError(f"The mask {path} is not a file.")
    return States((1 / count,) * count, places=_mask(path, path.stat().st_mtime_ns, pixel, count))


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
