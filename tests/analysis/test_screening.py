from dataclasses import replace

import numpy as np
import pytest

from mcbench.analysis.screening import linking_radius, screen
from mcbench.core.tracks import Tracks


def walks(seed=0, tracks=300, frames=20, dims=2, sizes=(0.1,), sigma=0.02):
    """Positions by track, frame and axis; each track has one of the step `sizes`."""
    rng = np.random.default_rng(seed)
    steps, noise = rng.normal(size=(2, tracks, frames, dims))
    start = rng.uniform(0, 20, (tracks, 1, dims))
    return start + (steps * rng.choice(sizes, (tracks, 1, 1))).cumsum(axis=1) + sigma * noise


def as_tracks(positions):
    tracks, frames, dims = positions.shape
    return Tracks(np.full(tracks, frames), np.tile(np.arange(frames), tracks), positions.reshape(-1, dims), 0.02, None)


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("sizes", [(0.1,), (0.0,), (0.3, 0.05, 0.0)])
def test_sound_tracks_raise_no_alarm(dims, sizes):
    for seed, count in enumerate([1, 3, 15, 40, 100, 300, 1000, 4000]):
        tracks = as_tracks(walks(seed, count, dims=dims, sizes=sizes).round(4))
        assert screen(tracks) is tracks
        assert linking_radius(tracks) is None


def test_tracks_without_steps():
    for lengths in [], [0], [1, 0, 1]:
        tracks = Tracks(np.array(lengths, int), np.zeros(sum(lengths), int), np.ones((sum(lengths), 2)), 1, None)
        assert screen(tracks) is tracks and linking_radius(tracks) is None


@pytest.mark.parametrize("dims", [1, 2])
def test_frozen_frames_are_removed_and_named(dims):
    positions = walks(dims=dims)
    positions[:, 12:] = positions[:, 11:12]
    positions[:, 4] = positions[:, 3]
    tracks = screen(as_tracks(positions))
    assert np.array_equal(tracks.positions, positions[:, [0, 1, 2, 3, *range(5, 12)]].reshape(-1, dims))
    assert len(tracks.notes) == 1 and "frames 4, 12 to 19" in tracks.notes[0] and "2,700 local" in tracks.notes[0]
    assert screen(tracks) is tracks


@pytest.mark.parametrize("size", [0.005, 0.03, 0.2])
def test_whole_pixels_are_not_a_frozen_movie(size):
    pixels = np.rint(walks(tracks=4, frames=500, sizes=(size,), sigma=0.005) / 0.107)
    tracks = screen(as_tracks((pixels * 0.107).round(3)))
    assert len(tracks.frame) == 2000 and len(tracks.notes) == 1 and "whole pixels" in tracks.notes[0]
    assert linking_radius(tracks) is None


@pytest.mark.parametrize("sizes", [(0.0,), (0.0, 0.1)])
def test_exactly_immobile_molecules_are_kept(sizes):
    tracks = as_tracks(walks(sizes=sizes, sigma=0))
    moving = np.repeat(tracks.positions[::20, 0] != tracks.positions[1::20, 0], 20)
    tracks = tracks.keep(~moving | (tracks.frame < 10))
    found = screen(tracks)
    assert len(found.frame) == len(tracks.frame) and "exactly zero" in found.notes[0]


@pytest.mark.parametrize("dims", [1, 2])
def test_gaps_filled_with_straight_lines(dims):
    positions = walks(dims=dims)
    positions[::2, 8] = (positions[::2, 7] + positions[::2, 9]) / 2
    (note,) = screen(as_tracks(positions.round(4))).notes
    assert "straight lines" in note and "lower D" in note


def test_drift_is_noted_after_the_readers_notes():
    tracks = replace(as_tracks(walks() + 0.05 * np.arange(20)[:, None]), notes=("From reading.",))
    first, second = screen(tracks).notes
    assert first == "From reading." and "drift" in second


@pytest.mark.parametrize(("sizes", "radius"), [((0.1,), 0.25), ((0.25, 0.02), 0.5)])
def test_linking_radius_is_found(sizes, radius):
    steps = np.diff(walks(tracks=6000, frames=2, sizes=sizes), axis=1)
    steps = steps[np.linalg.norm(steps[:, 0], axis=1) < radius]
    found = linking_radius(as_tracks(np.concatenate([0 * steps, steps], axis=1)))
    assert found == pytest.approx(radius, rel=0.01)
