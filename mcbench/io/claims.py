"""A paper's claims as a page to read."""

from typing import Any

import pandas as pd

from mcbench.io.summaries import with_error


def claims_page(claims: pd.DataFrame, title: str, record: dict[str, Any]) -> bytes:
    """The content of claims.md."""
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
    return ("\n".join(lines) + "\n").encode()
