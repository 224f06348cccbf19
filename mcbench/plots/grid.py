"""One metric of a sweep as an array over the axes that vary."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mcbench.config.parameters import AXES
from mcbench.core.errors import InputError, require_known
from mcbench.io.results import Results, table_value
from mcbench.plots.charts import Scale, text

_MOST_SLICES = 4


class Grid(NamedTuple):
    metric: str
    values: np.ndarray  # [*axis, method]
    errors: np.ndarray
    scales: list[Scale]
    methods: list[str]

    def slices(self, drawn: int) -> list[tuple[tuple[Any, ...], str]]:
        """Indices and captions of a few evenly spread slices through the axes after the first `drawn`."""
        rest = self.scales[drawn:]
        shape = [len(scale.values) for scale in rest]
        count = math.prod(shape)
        chosen = np.linspace(0, count - 1, min(count, _MOST_SLICES)).round().astype(int)

        def caption(point: tuple[Any, ...]) -> str:
            return ", ".join(_setting(scale.name, scale.values[i]) for scale, i in zip(rest, point, strict=True))

        points = [np.unravel_index(flat, shape) for flat in chosen]
        return [((..., *point, slice(None)), caption(point)) for point in points]


class View:
    """A sweep's results with the axes in `at`, and those of one value, held."""

    def __init__(self, results: Results, at: Mapping[str, object]) -> None:
        self.results, axes = results, results.axes
        asked = dict(_locate(axes, name, value) for name, value in at.items())
        held = {name: 0 for name, values in axes.items() if len(values) == 1} | asked
        self._index = tuple(held.get(name, slice(None)) for name in axes)
        self.scales = [Scale(name, values) for name, values in axes.items() if name not in held]
        self.suffix = "".join(f"_{name}={axes[name][i] if name != 'mask' else i}" for name, i in asked.items())
        fixed = {name: table_value(value) for name, value in results.run["spec"]["experiment"].items()}
        fixed |= {name: axes[name][position] for name, position in held.items()}
        self.title = ", ".join(_setting(name, value) for name, value in fixed.items() if value)
        self.title += ", true parameters given" * results.run["spec"]["known"]
        self.title += f", reference {reference}" if (reference := results.run["spec"].get("reference")) else ""

    def grid(self, metric: str) -> Grid:
        columns = (self.results.table[name].to_numpy() for name in (metric, f"{metric}_mcse"))
        values, errors = (column.reshape(self.results.shape)[self._index] for column in columns)
        return Grid(metric, values, errors, self.scales, self.results.methods)


def _locate(axes: dict[str, list[Any]], name: str, value: object) -> tuple[str, int]:
    name = require_known(name, axes, "axis")
    wanted = table_value(AXES[name].parse(value))
    matches = [i for i, held in enumerate(axes[name]) if held == wanted]
    matches += [i for i, held in enumerate(axes[name]) if text(held) == text(wanted)]
    if not matches:
        listed = ", ".join(text(held) for held in axes[name][:30])
        raise InputError(f"The axis {name} has no value {value}. Choose from: {listed}.")
    return name, matches[0]


def _setting(name: str, value: float | str) -> str:
    return f"{name} = {text(value)} {AXES[name].unit}".strip()
