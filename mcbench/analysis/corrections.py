"""What the microscope and the tracker do to the numbers: the depth of focus, the linking radius and stuck spots."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize, special

from mcbench.analysis.displacements import step_variance
from mcbench.core.tracks import Tracks
from mcbench.engine.buckets import MOST_FRAMES
from mcbench.io.readers.spots import counted, listed

_FEWEST_POSITIONS = 10  # in a shorter track a slow molecule passes for a fixed one
_LONGEST_GAP = 100  # in median steps. A state is followed through every dark frame, so each costs as much as a step


def molecule_shares(step_shares: np.ndarray, diffusion: np.ndarray, dt: float, depth: float) -> np.ndarray:
    """Shares of the molecules, from shares of the steps: a step is seen only if its molecule is still in focus.

    That chance is for a start anywhere in a slab `depth` thick, and a normal step along the axis.
    """
    reach = depth / np.sqrt(4 * np.maximum(diffusion, 1e-30) * dt)
    shares = step_shares / (special.erf(reach) + np.expm1(-(reach**2)) / (reach * np.sqrt(np.pi)))
    return shares / shares.sum()


def linking_cost(radius: float, diffusion: float, sigma: float, tracks: Tracks, whose: str) -> str:
    """In words, what a cut of the steps at `radius` does to the D that was fitted to the fastest molecules."""
    finding = f"Steps end abruptly at {radius:.3g} µm, which must be the tracker's linking radius."
    remedy = "Link again with a larger radius."
    # In the plane, squared steps are exponential. In units of the radius squared, the cut leaves them this mean.
    seen = 2 * float(step_variance(diffusion, sigma, tracks)) / radius**2
    if np.isnan(diffusion) and tracks.times is None:
        return f"{finding} That lowers the D of the fastest molecules; classify says by how much. {remedy}"
    if tracks.dims == 1 or tracks.times is not None or not seen < 0.48:
        return f"{finding} It hides the true D of {whose}, which is higher than the fitted one. {remedy}"
    if seen < 0.138:
        return f"{finding} It costs {whose} under 0.1% of the steps, but would hide any faster molecules."
    true = optimize.brentq(lambda mean: mean - 1 / np.expm1(1 / mean) - seen, 0.05, 100)
    uncut = diffusion + (true - seen) * radius**2 / 2 / float(step_variance(1.0, 0.0, tracks))
    return (
        f"{finding} It loses about {np.exp(-1 / true):.1%} of the steps of {whose}; without it their D would be "
        f"about {uncut:.3g} µm²/s instead of {diffusion:.3g}. {remedy}"
    )


def cut_at_long_gaps(tracks: Tracks) -> Tracks:
    """Make two tracks of one wherever it is dark for too long to follow a state through. Both keep its id."""
    rows = tracks.step_rows
    spans = tracks.spans(rows)
    if spans.max(initial=0) <= _LONGEST_GAP or spans.max() <= (limit := _LONGEST_GAP * np.median(spans)):
        return tracks
    cuts = rows[spans > limit] + 1
    cut = tracks.owners[cuts]
    starts, ids = (
        np.insert(each, cut + 1, new) for each, new in ((tracks.starts, cuts), (tracks.labels, tracks.labels[cut]))
    )
    named = listed(tracks.labels[np.unique(cut)])
    note = (
        f"Cut {counted(len(cuts), 'gap')} of over {limit:,.0f} frames, too long to follow a state through. The steps "
        f"across have no label, and each piece counts as a track. The gaps are in track(s) {named}."
    )
    return replace(tracks, lengths=np.diff(starts, append=len(tracks.frame)), ids=ids, notes=(*tracks.notes, note))


def without_overlong(tracks: Tracks) -> Tracks:
    """Leave out tracks that span more frames than a state can be followed through, which is a fault of the linking."""
    if not (over := tracks.durations >= MOST_FRAMES).any():
        return tracks
    note = f"Left out track(s) {listed(tracks.labels[over])}, for spanning over {MOST_FRAMES:,} frames. Split them."
    return replace(tracks.select(np.flatnonzero(~over)), notes=(*tracks.notes, note))


def without_immobile(tracks: Tracks, sigma: float, radius: float | None) -> Tracks:
    """Leave out tracks whose radius of gyration is under `radius`, or else under that of 99% of fixed spots."""
    owners, lengths = tracks.owners, np.maximum(tracks.lengths, 1)

    def mean(values: Any) -> np.ndarray:
        return np.bincount(owners, values, len(tracks)) / lengths

    squares = sum(mean((axis - mean(axis)[owners]) ** 2) for axis in tracks.positions.T)
    variance = sigma**2 if tracks.errors is None else mean(tracks.errors**2)
    limit = radius**2 if radius else variance * special.chdtri(tracks.dims * np.maximum(lengths - 1, 1), 0.01) / lengths
    fixed = (squares < limit) & (lengths >= _FEWEST_POSITIONS)
    rule = f"under {1000 * radius:g} nm" if radius else "no larger than localisation error explains"
    note = f"Left out {fixed.sum():,} immobile track(s), of {_FEWEST_POSITIONS} or more positions and a radius {rule}."
    return replace(tracks.select(np.flatnonzero(~fixed)), notes=(*tracks.notes, note))
