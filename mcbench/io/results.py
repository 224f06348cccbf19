"""A sweep's results, in memory and in a folder."""

import math
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mcbench.config.parameters import AXES
from mcbench.core.errors import InputError
from mcbench.core.parameter import Value, format_value
from mcbench.io.files import printable
from mcbench.io.folder import read_record, read_table

if TYPE_CHECKING:
    import xarray

TABLE = "results"

SHAKY = "the rsd and rmse are less certain than their Monte Carlo errors say. More tracks help."


def is_shaky(table: pd.DataFrame) -> pd.Series:
    """Rows whose squared errors rest on fewer than about 100 tracks. Their own scatter is then a poor guide."""
    return table["rmse_mcse"] > 0.05 * table["rmse"] if "rmse" in table else pd.Series(False, table.index)


def further_metrics(table: pd.DataFrame) -> list[str]:
    """Those beyond D and the labels that have a value and deserve a first look: a motion's own quantities, or fits'."""
    if "wrong_states" in table:
        has_diffusion = table.filter(regex="^diffusion.*_bias$").notna().any(axis=None)
        pattern = rf"wrong_states|{'diffusion' if has_diffusion else 'sigma'}(_\d)?_(bias|rmse|coverage)"
        names = [name for name in table if re.fullmatch(pattern, name)]
    else:
        names = [name for name in table if name.endswith(("_bias", "_rmse")) and not name.startswith("sigma")]
    return [name for name in names if table[name].notna().any()]


def table_value(value: Value | list[float]) -> float | str:
    """A parameter as it stands in a table: a value for each population becomes text."""
    if isinstance(value, str):
        return printable(value)
    return format_value(value) if isinstance(value, list | tuple) else value


@dataclass(frozen=True, eq=False)
class Results:
    """A row for each cell and method, with the first axis slowest and the method fastest."""

    table: pd.DataFrame
    run: dict[str, Any]  # the content of run.json

    @property
    def axes(self) -> dict[str, list[float | str]]:
        return {name: [table_value(value) for value in values] for name, values in self.run["spec"]["sweep"].items()}

    @property
    def methods(self) -> list[str]:
        return self.run["spec"]["methods"]

    @property
    def metrics(self) -> list[str]:
        return [name for name in self.table.columns if f"{name}_mcse" in self.table.columns]

    @property
    def leading_metrics(self) -> list[str]:
        if "wrong_states" in self.table:
            return ["failed", *further_metrics(self.table)]
        names = ["correctness"] if "correctness" in self.table else ["bias", "rsd", "rmse"]
        return names + [f"{names[-1]}_difference"] * ("reference" in self.run["spec"]) + further_metrics(self.table)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*map(len, self.axes.values()), len(self.methods))

    def to_xarray(self) -> "xarray.Dataset":
        """Each metric and its `_mcse` over the axes and `method`, with the fixed parameters as attributes."""
        import xarray

        dims = [*self.axes, "method"]
        names = [metric + end for metric in self.metrics for end in ("", "_mcse")]
        variables = {name: (dims, self.table[name].to_numpy().reshape(self.shape)) for name in names}
        coordinates = {name: (name, values, {"units": AXES[name].unit}) for name, values in self.axes.items()}
        fixed = {name: values.iloc[0] for name, values in self.table.items() if name in AXES and values.nunique() == 1}
        settings = {key: self.run[key] for key in ("seed", "precision", "device")}
        return xarray.Dataset(variables, {**coordinates, "method": self.methods}, fixed | settings)


def load(folder: str | PathLike[str]) -> Results:
    """Open the results that `sweep` stored in a folder."""
    record = read_record(Path(folder))
    if not {"sweep", "methods"} <= record["spec"].keys():
        raise InputError(f"{folder} does not hold a sweep.")
    table = read_table(Path(folder), TABLE)
    results = Results(
        table.assign(note=table["note"].astype(object).fillna("").astype(str)) if "note" in table else table, record
    )
    if not _is_whole(results):
        raise InputError(
            f"{TABLE}.csv in {folder} is not as the sweep wrote it: it has lost, gained or reordered rows, "
            "or was saved in another format. Run the sweep again."
        )
    return results


def _is_whole(results: Results) -> bool:
    table, keys = results.table, {**results.axes, "method": results.methods}
    numbers = [metric + end for metric in (*results.leading_metrics, *results.metrics) for end in ("", "_mcse")]
    if len(table) != math.prod(results.shape) or not {*keys, *numbers} <= set(table.columns):
        return False
    expected = pd.MultiIndex.from_product(list(keys.values()), names=list(keys)).to_frame(index=False)
    return all(table[name].dtype.kind in "if" for name in numbers) and all(
        _same(table[name], expected[name]) for name in keys
    )


def _same(found: pd.Series, expected: pd.Series) -> bool:
    return bool(((found == expected) | (found.astype(str) == expected.astype(str))).all())
