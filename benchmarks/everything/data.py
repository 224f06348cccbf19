"""Tracks of many shapes, drawn with NumPy so that making them compiles nothing, and the files that trackers write."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.io

import mcbench
from mcbench.io.tables import write_table

DT, SIGMA = 0.02, 0.03
DIFFUSIONS = {1: [0.1], 2: [0.5, 0.02], 3: [3, 0.3, 0.02], 4: [10, 1.5, 0.2, 0.01]}


class Shape(NamedTuple):
    lengths: str | int = "mixed"  # or the steps of every track
    dims: int = 2
    states: int = 1
    blinking: float = 0.1

    def draw(self, rows, seed=0):
        """About this many positions."""
        rng = np.random.default_rng(seed)
        lengths = self._lengths(rng, rows)
        total, starts = lengths.sum(), np.cumsum(lengths) - lengths
        lags = rng.geometric(1 - self.blinking, total)
        lags[starts] = 0
        fresh = (rng.random(total) < 1 - 0.9**lags) | (lags == 0)
        state = rng.integers(self.states, size=total)[np.maximum.accumulate(np.where(fresh, np.arange(total), 0))]
        diffusion = np.array(DIFFUSIONS[self.states])[state]
        path = (np.sqrt(2 * DT * np.roll(diffusion, 1) * lags)[:, None] * rng.normal(size=(total, self.dims))).cumsum(0)
        path += np.repeat(rng.uniform(0, 20, (len(lengths), self.dims)) - path[starts], lengths, axis=0)
        frame = lags.cumsum() - np.repeat(lags.cumsum()[starts] - rng.integers(5000, size=len(lengths)), lengths)
        truth = {"true_state": state, "true_diffusion": diffusion}
        return mcbench.Tracks(lengths, frame, path + SIGMA * rng.normal(size=path.shape), DT, 0.0, truth)

    def _lengths(self, rng, rows):
        if self.lengths == "mixed":
            return 2 + rng.geometric(1 / 11, max(rows // 13, 1))
        if self.lengths == "heavy":
            return (3 * (1 + rng.pareto(1.3, rows // 12))).astype(int).clip(max=min(rows // 10, 20_000))
        if self.lengths == "long":
            return np.r_[np.full(rows // 20, 10), np.full(5, min(rows // 10, 100_000))]
        return np.full(max(rows // (self.lengths + 1), 1), self.lengths + 1)


def plain(tracks):
    return tracks.table.drop(columns=["true_state", "true_diffusion"]).round(5)


def write_csv(tracks, path):
    write_table(dict(plain(tracks)), path)


def write_semicolons(tracks, path):
    write_csv(tracks, path)
    path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))


def write_trackmate(tracks, path):
    """Twenty columns, four header rows, and rows in order of frame."""
    names = {"track": "TRACK_ID", "frame": "FRAME", "t_s": "POSITION_T", "x_um": "POSITION_X", "y_um": "POSITION_Y"}
    rows = plain(tracks).sort_values("frame")[list(names)].rename(columns=names)
    rows = rows.assign(**{f"FEATURE_{number}": rows["POSITION_X"] for number in range(15)})
    write_table(dict(rows), path)
    header, body = path.read_bytes().split(b"\n", 1)
    units = b",,(sec),(micron),(micron)" + b"," * 15
    path.write_bytes(b"\n".join([header, header.title(), header.lower(), units, body]))


def write_parquet(tracks, path):
    plain(tracks).to_parquet(path)


def write_workbook(tracks, path):
    with path.open("wb") as file:
        plain(tracks).to_excel(file, index=False, engine="openpyxl")


def write_tracks_xml(tracks, path):
    lines = [f'<Tracks spaceUnits="micron" frameInterval="{DT}" timeUnits="s">']
    for frames, places in _each(tracks):
        spots = (
            f'<detection t="{t}" x="{x:.5f}" y="{y:.5f}" z="0"/>' for t, (x, y) in zip(frames, places, strict=True)
        )
        lines += ["<particle>", *spots, "</particle>"]
    path.write_text("\n".join([*lines, "</Tracks>"]))


def write_model_xml(tracks, path):
    lines = ['<TrackMate><Model spatialunits="micron" timeunits="sec"><AllSpots><SpotsInFrame>']
    lines += [
        f'<Spot ID="{row.Index}" FRAME="{row.frame}" POSITION_T="{row.t_s}" POSITION_X="{row.x_um}" '
        f'POSITION_Y="{row.y_um}" POSITION_Z="0"/>'
        for row in plain(tracks).itertuples()
    ]
    lines.append("</SpotsInFrame></AllSpots><AllTracks>")
    for track, (start, length) in enumerate(zip(tracks.starts, tracks.lengths, strict=True)):
        edges = (
            f'<Edge SPOT_SOURCE_ID="{row}" SPOT_TARGET_ID="{row + 1}"/>' for row in range(start, start + length - 1)
        )
        lines += [f'<Track TRACK_ID="{track}">', *edges, "</Track>"]
    lines += ["</AllTracks><FilteredTracks>", *(f'<TrackID TRACK_ID="{track}"/>' for track in range(len(tracks)))]
    path.write_text("\n".join([*lines, "</FilteredTracks></Model></TrackMate>"]))


def write_matlab(tracks, path):
    """As Spot-On does."""
    struct = np.array(
        [(xy, t, t * DT) for t, xy in _each(tracks)], [(name, "O") for name in ("xy", "Frame", "TimeStamp")]
    )
    scipy.io.savemat(path, {"trackedPar": struct}, appendmat=False)


def write_truth(tracks, path):
    write_table(tracks.columns(), path)


def write_answers(tracks, path):
    diffusion = np.random.default_rng(0).gamma(10, 0.01, len(tracks))
    pd.DataFrame({"track": tracks.labels, "diffusion": diffusion}).to_csv(path, index=False)


def _each(tracks):
    return zip(np.split(tracks.frame, tracks.starts[1:]), np.split(tracks.positions, tracks.starts[1:]), strict=True)
