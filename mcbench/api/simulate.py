"""`simulate`: tracks with their ground truth."""

import os
from collections import Counter
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from mcbench.config.arguments import SIMULATE
from mcbench.config.experiment import Experiment
from mcbench.core.errors import InputError
from mcbench.core.tracks import Tracks
from mcbench.engine.devices import choose_device
from mcbench.engine.drawing import simulate_batches, simulate_tracks
from mcbench.io.files import make_folder, replacing

MAX_POSITIONS = 200_000_000


def simulate(
    experiment: Experiment,
    tracks: int = 1000,
    seed: int = 0,
    *,
    out: str | PathLike[str] | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Tracks:
    """Draw tracks. A sweep with the same seed sees the same ones.

    Args:
        experiment: How the molecules move and how they are filmed.
        tracks: The number of tracks.
        seed: Of the random numbers.
        out: A CSV file to write them to.
        device: `auto`, `cpu` or `gpu`.
        overwrite: Whether to replace that file.

    Returns:
        The tracks in µm and seconds, with each position's true state and D in `truth`.
    """
    request = _request(experiment, tracks, seed, device)
    if out is None:
        return simulate_tracks(*request)
    path = _free_path(out, overwrite)
    _write([drawn := simulate_tracks(*request)], path)
    return drawn


def write_simulated(
    experiment: Experiment, tracks: int, seed: int, *, out: str | PathLike[str], device: str, overwrite: bool
) -> dict[str, int]:
    """Write the file that `simulate` does, in flat memory, and count what is in it."""
    counts: Counter[str] = Counter()

    def counted(part: Tracks) -> Tracks:
        counts.update(tracks=len(part), never_seen=int((part.lengths == 0).sum()), localisations=len(part.frame))
        return part

    _write(map(counted, simulate_batches(*_request(experiment, tracks, seed, device))), _free_path(out, overwrite))
    return dict(counts)


def _request(experiment: Experiment, tracks: int, seed: int, device: str) -> tuple[Experiment, int, int, Any]:
    tracks, seed = SIMULATE.parse("tracks", tracks), SIMULATE.parse("seed", seed)
    if (positions := tracks * (experiment.most_steps + 1)) > MAX_POSITIONS:
        raise InputError(
            f"{tracks:,} tracks of this length are up to {positions:,} positions, past simulate's limit of "
            f"{MAX_POSITIONS:,}. Ask for fewer tracks; a sweep has no such limit."
        )
    return experiment, tracks, seed, choose_device(device)


def _free_path(out: str | PathLike[str], overwrite: bool) -> Path:
    if Path(out).is_dir() or str(out).endswith(("/", os.sep)):
        raise InputError(f"{out} is a folder. Give a file name as --out, such as tracks.csv.")
    if Path(out).exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another --out, or pass --overwrite to replace it.")
    make_folder(Path(out).parent)
    return Path(out)


def _write(parts: Iterable[Tracks], path: Path) -> None:
    from mcbench.io.tables import write_parts

    with replacing(path) as scratch:
        write_parts((part.columns() for part in parts), scratch)
