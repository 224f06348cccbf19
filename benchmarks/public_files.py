"""Run fourteen public files through `estimate` and `classify`, and set the results beside others' stated answers.

    python -m benchmarks.public_files FOLDER

The files are not part of the project; docs/public-data.md says where they come from. Where a file and its source are
silent, the settings below are placeholders, and only show that the format runs.
"""

import sys
from pathlib import Path

import numpy as np

import mcbench
from benchmarks.timing import print_table
from mcbench.io.summaries import shown

PLACEHOLDER = {"pixel_size": 0.1, "dt": 0.01, "exposure": 0.01}
VBSPT, SPOT_ON = "vbspt/two_state_simulated.mat", "spot-on/halo_ctcf_rep1_cell05.mat"
SASPT, SWIFT = "quot-saspt/halotag_nls_region_0.csv", "swift/met_fab_cs5_cell02.tracked.csv"
FILES = {
    "trackmate-csv/v7_ms2_mrna_spots.csv": {"exposure": 0.1},
    "trackmate-csv/v7_unsorted_spots.csv": {"dt": 0.01, "exposure": 0.01},
    "trackmate-csv/old_untracked_spots.csv": {"unit": "um", "dt": 0.06, "exposure": 0.06},
    "trackmate-tracks-xml/av51_tracks.xml": {"exposure": 0.06},
    "trackmate-model-xml/faketracks_split_merge.xml": PLACEHOLDER,
    "trackpy/linked_features_napari.txt": PLACEHOLDER,
    SASPT: {"pixel_size": 0.16, "dt": 0.00748, "exposure": 0.001, "focal_depth": 0.7},
    "spot-on/standard.csv": {"exposure": 0.001},
    SPOT_ON: {"dt": 0.007477, "exposure": 0.001, "focal_depth": 0.7},
    "mosaic/htz1_halo.csv": {"pixel_size": 0.107, "dt": 0.01, "exposure": 0.01},
    "imaris/tcells_Position.csv": {"dt": 120, "exposure": 0},
    VBSPT: {"unit": "nm", "dt": 0.003, "exposure": 0, "dims": 1},
    "u-track/tracksFinal.mat": PLACEHOLDER,
    SWIFT: {"dt": 0.02, "exposure": 0.02},
}


def values(summary, name):
    return "; ".join(map(shown, summary[name], summary.get(f"{name}_se", [None] * 5)))


def below(summary, unit, limit):
    population = summary["population"]
    return f"{np.sum(population[f'{unit}_share'], where=np.array(population['diffusion']) < limit):.3f}"


def main(folder):
    estimates, states, rows = {}, {}, [["File", "One D (µm²/s)", "Two states' D (µm²/s)", "Warnings"]]
    for name, settings in FILES.items():
        estimates[name] = mcbench.estimate(folder / name, **settings).summary
        try:
            states[name] = mcbench.classify(folder / name, **settings).summary
            found = values(states[name], "diffusion"), len(states[name]["warnings"])
        except mcbench.Undetermined as reason:
            found = reason, ""
        rows.append([name, shown(estimates[name]["diffusion"], estimates[name]["diffusion_se"]), *found])
    print_table(*rows)

    rows = [["Coordinates", "D (µm²/s)", "σ (µm)", "Lifetimes (s)", "Share of steps", "Right", "Expected"]]
    for dims in (1, 2, 3):
        found = mcbench.classify(folder / VBSPT, **FILES[VBSPT] | {"dims": dims})
        numbers = [values(found.summary, name) for name in ("diffusion", "sigma", "lifetime", "occupancy")]
        right = (found.table["state"] == found.table["true_state"]).mean()
        rows.append([", ".join("xyz"[:dims]), *numbers, f"{right:.1%}", f"{found.summary['expected_correctness']:.1%}"])
    print_table(*rows)

    names = "diffusion", "sigma", "occupancy", "track_share", "molecule_share"
    rows = [
        [name, *(values(states[name], key) for key in names if key in states[name])] for name in (SPOT_ON, SASPT, SWIFT)
    ]
    print_table(["File", *names], *rows)
    cdf = states[SPOT_ON]["cdf"]
    print(f"Spot-On file, CDF fit: D {values(cdf, 'diffusion')}, shares {values(cdf, 'occupancy')}")
    print(
        "saSPT file, share under 0.1 µm²/s:",
        {u: below(estimates[SASPT], u, 0.1) for u in ("track", "step", "molecule")},
    )
    tracks = mcbench.read(folder / SWIFT, **FILES[SWIFT])
    long = mcbench.estimate(tracks.select(np.flatnonzero(tracks.lengths >= 20))).table["diffusion"]
    print(f"swift file, {len(long)} tracks of 20 points or more: {np.mean(long < 0.02):.3f} under 0.02 µm²/s;", end=" ")
    print(f"the rest have a mean D of {long[long >= 0.02].mean():.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
