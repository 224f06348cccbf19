"""`simulate`: tracks with their ground truth."""

from os import PathLike
from pathlib import Path

from mcbench.config.arguments import SIMULATE
from mcbench.config.experiment import Experiment
from mcbench.core.errors import InputError
from mcbench.core.tracks import Tracks
from mcbench.engine.devices import choose_device
from mcbench.engine.drawing import simulate_tracks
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
    tracks, seed = SIMULATE.parse("tracks", tracks), SIMULATE.parse("seed", seed)
    if (positions := tracks * (experiment.most_steps + 1)) > MAX_POSITIONS:
        raise InputError(
            f"{tracks:,} tracks of this length are up to {positions:,} positions, past the limit of {MAX_POSITIONS:,} "
            "that simulate holds in memory. Ask for fewer tracks; a sweep has no such limit."
        )
    if out is not None and (Path(out).is_dir() or str(out).endswith("/")):
        raise InputError(f"{out} is a folder. Give a file name as --out, such as tracks.csv.")
    if out is not None and Path(out).exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another --out, or pass --overwrite to replace it.")
    chosen = choose_device(device)
    if out is not None:
        make_folder(Path(out).parent)
    drawn = simulate_tracks(experiment, tracks, seed, chosen)
    if out is not None:
        from mcbench.io.tables import write_table

        with replacing(Path(out)) as scratch:
            write_table(drawn.columns(), scratch)
    return drawn
