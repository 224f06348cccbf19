"""`estimate` and `classify` as whole processes, beside pandas with Pylake or trackpy: python -m benchmarks.files"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.everything.data import Shape, write_csv
from benchmarks.timing import OUT, as_command, machine, print_table, seconds

PYLAKE = """
from lumicks.pylake.kymotracker.kymotrack import KymoTrack
from lumicks.pylake.simulation import simulate_diffusive_tracks
blank, cuts = simulate_diffusive_tracks(1, 2, 1.0)[0]._kymo, np.flatnonzero(np.diff(rows["track"])) + 1
frames, xs, ys = (np.split(rows[name].to_numpy(), cuts) for name in ("frame", "x_um", "y_um"))
found = [
    np.mean([KymoTrack(t, axis, blank, "red", 1.0).estimate_diffusion("cve").value for axis in path])
    for t, *path in zip(frames, xs, ys)
]
"""
TRACKPY = """
import trackpy
msd = trackpy.imsd(rows.rename(columns={"track": "particle", "x_um": "x", "y_um": "y"}), 1, 50, 4)
found = np.polyfit(msd.index, msd.fillna(0), 1)[0] / 4
"""
ROWS = 13  # in a track, on average


def saved(folder, tracks, states=1):
    path = folder / f"{tracks}-{states}.csv"
    if not path.exists():
        write_csv(Shape(states=states).draw(ROWS * tracks), path)
    return path


def peer(code, folder, tracks):
    """The time for 10⁶ tracks, along the line through 50 tracks and this many."""
    script = f"import sys, numpy as np, pandas as pd\nrows = pd.read_csv(sys.argv[1])\n{code}\n"
    script += "pd.Series(found).to_csv(sys.argv[2])"
    lines = [
        [sys.executable, "-W", "ignore", "-c", script, saved(folder, n), folder / "peer.csv"] for n in (50, tracks)
    ]
    few, many = (seconds(lambda line=line: subprocess.run(line, check=True)) for line in lines)
    return few + (many - few) * (10**6 - 50) / (tracks - 50)


def ours(folder, *line):
    """Seconds with an empty cache and with a full one, and the peak memory."""
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (as_command(list(map(str, line)), folder, cache) for _ in range(3))
    return cold[0], min(warm)[0], max(each[1] for each in (cold, *warm))


def main(folder):
    start_up = min(seconds(lambda: subprocess.run([sys.executable, "-c", "import jax"])) for _ in range(5))
    print(f"Two cores of {machine()}; importing JAX takes {start_up:.2f} s.\n")
    table = "--no-report", "--out", OUT
    jobs = {
        "`precision`": (
            "precision",
            "--diffusion",
            0.06,
            "--sigma",
            0.04,
            "--dt",
            0.04,
            "--frames",
            21,
            "--blinking",
            0.3,
        ),
        "`estimate --no-report`, 500 tracks": ("estimate", saved(folder, 500), *table),
        "`estimate`, 5,000 tracks, with the report": ("estimate", saved(folder, 5000), "--out", OUT),
        "`classify`, 5,000 tracks, with the report": ("classify", saved(folder, 5000, 2), "--out", OUT),
        "`estimate --no-report`, 10⁵ tracks": ("estimate", saved(folder, 10**5), *table),
        "`estimate --no-report`, 10⁶ tracks": ("estimate", saved(folder, 10**6), *table),
    }
    found = {name: ours(folder, *line) for name, line in jobs.items()}
    rows = [
        (name, f"{cold:.1f}", f"{warm:.2f}", f"{warm / start_up:.1f}", peak)
        for name, (cold, warm, peak) in found.items()
    ]
    print_table(("Command", "First run (s)", "Again (s)", "Over importing JAX", "Peak (MB)"), *rows)
    cold, warm, _ = list(found.values())[-1]
    peers = {"pandas and Pylake's CVE": peer(PYLAKE, folder, 10**5), "pandas and trackpy": peer(TRACKPY, folder, 3000)}
    rows = [(name, f"{time:,.0f}", f"{time / cold:.0f}", f"{time / warm:.0f}") for name, time in peers.items()]
    print_table(("10⁶ tracks", "Seconds", "Over our first run", "Over our next"), *rows)
    with tempfile.TemporaryDirectory() as cache:
        lines = {verb: [verb, str(saved(folder, 770_000, 2)), "--out", OUT] for verb in ("estimate", "classify")}
        rows = [(f"`{verb}`", *map(round, as_command(line, folder, cache))) for verb, line in lines.items()]
    print_table(("10⁷ rows, with the report", "First run (s)", "Peak (MB)"), *rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
