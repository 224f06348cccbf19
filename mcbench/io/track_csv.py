"""mcbench's own track table, whose header states its units."""

from pathlib import Path

import pyarrow
import pyarrow.csv

from mcbench.io.files import replacing
from mcbench.tracks import Tracks


def write_tracks(tracks: Tracks, path: Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        pyarrow.csv.write_csv(pyarrow.table(tracks.columns()), file, pyarrow.csv.WriteOptions(quoting_header="none"))
