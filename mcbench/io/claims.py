"""A paper's claims as a page to read."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from mcbench.io.files import replacing


def with_error(value: float, error: float) -> str:
    """`value ± error`, to the error's second digit."""
    if math.isnan(value):
        return "–"
    if not error > 0:
        return f"{value:.4g}"
    digits = min(max(0, 1 - math.floor(math.log10(error))), 6)
    return f"{value:z.{digits}f} ± {error:.{digits}f}"


def write_claims(claims: pd.DataFrame, title: str, record: dict[str, Any], folder: Path) -> Path:
    rows = [("Where", "Claim", "Measured", "Our value", "Holds if", "Holds"), ("---",) * 6]
    rows += [
        (row.where, row.claim, row.measured, with_error(row.value, row.value_mcse), row.criterion, row.holds)
        for row in claims.itertuples()
    ]
    lines = [
        f"# Claims of {title}",
        "",
        f"Computed by `mcbench reproduce {record['spec']['paper']}` with {record['spec']['tracks']:,} tracks in a cell "
        f"and seed {record['seed']}. Errors are Monte Carlo standard errors. The claims are paraphrased, and the "
        'criteria are our reading of them. "Undecided" means that the value is within two errors of the criterion.',
        "",
        *("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows),
    ]
    with replacing(folder / "claims.md") as scratch:
        scratch.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "claims.md"
