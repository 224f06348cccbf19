"""The summaries of `estimate`, `classify` and `compare` as rows of text, for the terminal and the report."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

Summary = Mapping[str, Any]
Rows = list[list[str]]

HEADINGS = {
    "diffusion": "D (µm²/s)",
    "sigma": "σ (µm)",
    "occupancy": "share of steps",
    "track_share": "share of tracks",
    "molecule_share": "share of molecules",
    "lifetime": "lifetime (s)",
    "leaving": "rate of leaving (1/s)",
}


def with_error(value: float, error: float) -> str:
    """`value ± error`, to the error's second digit."""
    if math.isnan(value):
        return "–"
    if not error > 0:
        return f"{value:.4g}"
    digits = min(max(0, 1 - math.floor(math.log10(error))), 6)
    return f"{value:z.{digits}f} ± {error:.{digits}f}"


def shown(value: float | None, error: float | None = None) -> str:
    if value is None or value != value:
        return "–"
    if error and error > 0 and not 1e-5 < error < 1e5:
        return f"{value:.3g} ± {error:.2g}"
    return with_error(value, error) if error and error > 0 else f"{value:.3g}"


def resolved(diffusion: float, population: Summary) -> str:
    return shown(diffusion) if diffusion > population["resolution"] else f"under {population['resolution']:.1g}"


def described(summary: Summary) -> str:
    """The data and their settings, with units."""
    exposure = "unknown" if summary["exposure"] is None else f"{summary['exposure']:g} s"
    counts = f"{summary['tracks']:,} tracks, {summary['steps']:,} steps"
    return f"{counts}, dt {summary['dt']:g} s, exposure {exposure}, dims {summary['dims']}"


def diffusion_rows(summary: Summary) -> Rows:
    rows = [["quantity", "value"]]
    for unit in ("track", "step", "molecule"):
        if quartiles := (summary.get("population") or {}).get(f"{unit}_quartiles"):
            rows.append(
                [
                    f"quartiles of D by {unit} (µm²/s)",
                    ", ".join(resolved(each, summary["population"]) for each in quartiles),
                ]
            )
    if "diffusion" in summary:
        limit = "at most " * (summary["sigma_is_upper_limit"] and summary["sigma"] is not None)
        rows.append(["one D for all steps (µm²/s)", shown(summary["diffusion"], summary["diffusion_se"])])
        rows.append(["σ (µm)", limit + shown(summary["sigma"], summary["sigma_se"])])
        rows.append(["x = σ²/(D·dt)", limit + shown(summary.get("x"))])
    rows.append([f"median of the tracks' own D by {summary['method']} (µm²/s)", shown(summary["median_diffusion"])])
    for name, quantity in summary.get("quantities", {}).items():
        unit = f" ({quantity['unit']})" if quantity["unit"] else ""
        heading = f"median of the tracks' own {quantity['symbol']} by {summary['method']}{unit}"
        rows.append([heading, shown(summary[f"median_{name}"])])
    counts = ", ".join(f"{count:,} {status}" for status, count in summary["status"].items() if count)
    return [*rows, ["tracks", counts]]


def state_rows(summary: Summary) -> Rows:
    names = [name for name in HEADINGS if summary.get(name)]
    rows = [[str(state), *_cells(summary, names, state)] for state in range(len(summary["diffusion"]))]
    return [["state", *(HEADINGS[name] for name in names)], *rows]


def file_rows(files: Sequence[Summary]) -> Rows:
    """Where there are states, a cell has a value for each."""
    names = [name for name in HEADINGS if name in files[0]]
    states = range(len(files[0]["diffusion"])) if isinstance(files[0]["diffusion"], list) else [None]
    rows = [["", "file", "tracks", *(HEADINGS[name] for name in names)]]
    for number, file in enumerate(files, 1):
        cells = map("; ".join, zip(*(_cells(file, names, state) for state in states), strict=True))
        rows.append([str(number), file["file"], f"{file['tracks']:,}", *cells])
    return rows


def difference_rows(differences: Sequence[Summary]) -> Rows:
    rows = [["quantity", "condition", "less", "difference", "95% interval", "from"]]
    for row in differences:
        interval = "–" if row["low"] is None else f"{row['low']:.3g} to {row['high']:.3g}"
        rows.append(
            [
                quantity_label(row["quantity"]),
                row["condition"],
                row["reference"],
                shown(row["value"]),
                interval,
                row["basis"],
            ]
        )
    return rows


def quantity_label(name: str) -> str:
    """`diffusion_0` is that of state 0."""
    stem, _, state = name.rpartition("_")
    if state.isdecimal():
        return f"state {state}: {HEADINGS[stem]}"
    return HEADINGS.get(name) or "median D of tracks (µm²/s)"


def _cells(summary: Summary, names: Sequence[str], state: int | None) -> list[str]:
    pairs = [(summary[name], summary.get(f"{name}_se")) for name in names]
    return [shown(*(each if state is None or each is None else each[state] for each in pair)) for pair in pairs]
