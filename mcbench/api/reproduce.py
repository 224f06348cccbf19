"""`reproduce`: a paper's simulated figures, their numbers and a table of its claims."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from mcbench.api.plot import plot
from mcbench.config.parameters import SEED, TRACKS
from mcbench.core.errors import InputError, require_known
from mcbench.core.registry import PAPERS, load_paper
from mcbench.engine.devices import Progress, choose_device, describe_device
from mcbench.io import folder
from mcbench.io.claims import write_claims

MIN_TRACKS = 100


def reproduce(
    names: str | Iterable[str] = (),
    *,
    out: str | PathLike[str],
    tracks: int | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, pd.DataFrame]:
    """Fill a subfolder of `out` for each paper (all of them by default), and return each one's claims table.

    `tracks` replaces the paper's number of tracks in a cell.
    """
    names = [require_known(name, PAPERS, "paper") for name in ([names] if isinstance(names, str) else names)]
    if tracks is not None and (tracks := int(TRACKS.parse_one(tracks))) < MIN_TRACKS:
        raise InputError(f"A paper's claims cannot be judged on {tracks} tracks. Use {MIN_TRACKS} or more.")
    seed, where = int(SEED.parse_one(seed)), describe_device(choose_device(device))
    records = {
        name: folder.new_record(
            {"paper": name, "tracks": tracks or load_paper(name).TRACKS, "seed": seed, "precision": "float32"}, where
        )
        for name in names or PAPERS
    }
    for name, record in records.items():
        folder.check_free(Path(out, name), record, overwrite)

    claims = {}
    for name, record in records.items():
        paper, target = load_paper(name), Path(out, name)
        with folder.claimed(target, record, overwrite):
            tables = paper.compute(record["spec"]["tracks"], seed, device, progress)
            folder.save(target, record, tables)
        claims[name] = tables.get("claims", pd.DataFrame(columns=["where", "claim"]))
        if "claims" in tables:
            folder.add_files(target, [write_claims(claims[name], paper.TITLE, record, target)])
        plot(target, overwrite=overwrite)
    return claims
