"""`reproduce`: a paper's simulated figures, their numbers and a table of its claims."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from mcbench.api.plot import paper_figures
from mcbench.config.arguments import REPRODUCE
from mcbench.core.errors import InputError, require_known
from mcbench.engine.devices import Progress, choose_device, describe_device
from mcbench.io.claims import claims_page
from mcbench.io.folder import Content, OutputFolder, new_record
from mcbench.papers.paper import Simulations
from mcbench.papers.registry import PAPERS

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
    """Compute papers' simulated figures again, and check their claims.

    Args:
        names: The papers. By default, all of them.
        out: A folder that gets a subfolder for each paper, with its tables and figures.
        tracks: The number of tracks in a cell, instead of the paper's.
        seed: Of the random numbers.
        device: `auto`, `cpu` or `gpu`.
        overwrite: Whether to replace a different run in `out`.
        progress: A function that is told the tracks done and the tracks in all.

    Returns:
        Each paper's table of claims, by its name: `where`, `claim`, what was `measured`, its `value` and
        `value_mcse`, the `criterion`, and whether the claim `holds`.
    """
    names = [require_known(name, PAPERS, "paper") for name in ([names] if isinstance(names, str) else names)]
    tracks, seed = REPRODUCE.parse("tracks", tracks), REPRODUCE.parse("seed", seed)
    if tracks is not None and tracks < MIN_TRACKS:
        raise InputError(f"A paper's claims cannot be judged on {tracks} tracks. Use {MIN_TRACKS} or more.")
    device_name, folders = describe_device(choose_device(device)), {}
    # Every folder is checked before any paper is computed.
    for name in names or PAPERS:
        spec = {"paper": name, "tracks": tracks or PAPERS[name].tracks, "seed": seed, "precision": "float32"}
        folders[name] = OutputFolder(Path(out, name), new_record(spec, device_name), overwrite)
        folders[name].check_free()

    claims = {}
    for name, folder in folders.items():
        paper = PAPERS[name]
        with folder.claimed():
            tables = paper.compute(Simulations(folder.record["spec"]["tracks"], seed, device, progress))
            files: dict[str, Content] = {f"{stem}.csv": table for stem, table in tables.items()}
            if "claims" in tables:
                files["claims.md"] = claims_page(tables["claims"], paper.title, folder.record)
            folder.save(files, figures=paper_figures)
        claims[name] = tables.get("claims", pd.DataFrame(columns=["where", "claim"]))
    return claims
