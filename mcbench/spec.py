"""A sweep's spec: fixed values, axes and methods, validated in full before any work starts."""

import itertools
import math
import tomllib
from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcbench.errors import InputError, require_known
from mcbench.experiment import Experiment
from mcbench.parameters import AXES, EXPERIMENT, REPLICATES, SEED, TRACKS, Parameter, Value
from mcbench.registry import find_methods

DEFAULT_TRACKS = 10_000
MAX_CELLS = 250_000
MAX_SPEC_BYTES = 10_000_000
PRECISIONS = ("float32", "float64")

_KEYS = ("methods", "tracks", "replicates", "seed", "precision", "experiment", "sweep")
_POINTS = Parameter("points", "Values on an axis", 1, MAX_CELLS, whole=True)


class Cell(NamedTuple):
    """One point of the grid."""

    experiment: Experiment
    tracks: int


class Spec:
    """What to sweep. The arguments are the keys of a spec file."""

    def __init__(
        self,
        *,
        methods: str | Iterable[str] = (),
        experiment: Experiment | Mapping[str, Any] | None = None,
        sweep: Mapping[str, Any] | None = None,
        tracks: int | str | None = None,
        replicates: int = 1,
        seed: int | str = 0,
        precision: str = "float32",
    ) -> None:
        self.axes = {name: _axis(AXES[name], values) for name, values in _known(sweep, AXES, "[sweep]").items()}
        self.fixed = _fixed_values(experiment, self.axes)
        if "tracks" in self.axes and tracks is not None:
            raise InputError("tracks is both fixed and an axis. Remove one of the two.")
        self.tracks = int(TRACKS.parse_one(DEFAULT_TRACKS if tracks is None else tracks))
        self.replicates = int(REPLICATES.parse_one(replicates))
        self.seed = int(SEED.parse_one(seed))
        self.precision = require_known(precision, PRECISIONS, "precision")
        self.cells = self._expand()
        self.methods = find_methods(methods)

    @classmethod
    def read(cls, source: "Spec | Mapping[str, Any] | str | PathLike[str]", **overrides: Any) -> "Spec":
        """A spec from a TOML file, a mapping or another spec. Overrides that are not None replace its keys."""
        overrides = {key: value for key, value in overrides.items() if value is not None}
        if isinstance(source, Spec):
            return cls(**source.to_dict() | overrides) if overrides else source
        keys = source if isinstance(source, Mapping) else _read_toml(Path(source))
        return cls(**_known(keys, _KEYS, "the spec") | overrides)

    def to_dict(self) -> dict[str, Any]:
        """The spec with ranges written out and values in µm and seconds."""
        return {
            "methods": [method.name for method in self.methods],
            **({} if "tracks" in self.axes else {"tracks": self.tracks}),
            "replicates": self.replicates,
            "seed": self.seed,
            "precision": self.precision,
            "experiment": self.fixed,
            "sweep": self.axes,
        }

    def describe(self) -> str:
        """The fixed values and the axes with their units, on one line."""
        parts = [EXPERIMENT[name].describe(value) for name, value in self.fixed.items()]
        for name, values in self.axes.items():
            first, last = (AXES[name].describe(value) for value in (values[0], values[-1]))
            parts.append(f"{first} to {last.removeprefix(name + ' ')} ({len(values)} values)")
        return ", ".join(parts + ([] if "tracks" in self.axes else [f"tracks {self.tracks}"]))

    def _expand(self) -> list[Cell]:
        count = math.prod(map(len, self.axes.values()))
        if count > MAX_CELLS:
            raise InputError(f"The grid has {count:,} cells, past the limit of {MAX_CELLS:,}. Use fewer points.")
        cells = []
        for point in itertools.product(*self.axes.values()):
            values: dict[str, Any] = self.fixed | dict(zip(self.axes, point, strict=True))
            tracks = values.pop("tracks", self.tracks)
            cells.append(Cell(_scorable(Experiment(**values)), tracks))
        return cells


def _scorable(experiment: Experiment) -> Experiment:
    if min(experiment.diffusions) <= 1e-8 * max(experiment.diffusions):
        raise InputError(
            "Errors are measured over the true D, so every diffusion must be above 0, and within 1e8 of the fastest."
        )
    return experiment


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_SPEC_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_SPEC_BYTES:,} bytes for a spec.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the spec {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the spec as UTF-8.") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = 'Text and values with a unit go in quotes, as in sigma = "40nm".'
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from None


def _known(table: object, names: Collection[str], where: str) -> dict[str, Any]:
    """A table's entries under their lower-case names."""
    if table is None:
        return {}
    if not isinstance(table, Mapping):
        raise InputError(f"{where} must be a table of names and values.")
    for key in table:
        homes = {"above the first table": _KEYS, "under [experiment] or [sweep]": EXPERIMENT}
        home = next((place for place, keys in homes.items() if key in keys and key not in names), None)
        if home:
            raise InputError(f"The key {key!r} does not belong in {where}. Put it {home}.")
    entries = {require_known(key, names, f"key in {where}:"): value for key, value in table.items()}
    if len(entries) < len(table):
        raise InputError(f"A key appears twice in {where}, in different letter case. Remove one.")
    return entries


def _fixed_values(experiment: Experiment | Mapping[str, Any] | None, axes: Collection[str]) -> dict[str, Value]:
    """The values given for every cell. An `Experiment` is a starting point, so axes replace its values."""
    if isinstance(experiment, Experiment):
        experiment = {name: getattr(experiment, name) for name in EXPERIMENT if name not in axes}
    given = _known(experiment, EXPERIMENT, "[experiment]")
    for name in given:
        if name in axes:
            raise InputError(f"{name} is both in [experiment] and an axis in [sweep]. Remove one of the two.")
    return {name: EXPERIMENT[name].parse(given[name]) for name in EXPERIMENT if given.get(name) is not None}


def _axis(parameter: Parameter, values: object) -> list[Value]:
    if isinstance(values, Mapping):
        return list(_range(parameter, values))
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"The axis {parameter.name} must be a list, or a range {{ from = …, to = …, points = … }}.")
    parsed = [parameter.parse(value) for value in itertools.islice(values, MAX_CELLS + 1)]
    if not parsed:
        raise InputError(f"The axis {parameter.name} is empty. Give it at least one value.")
    if len(set(parsed)) < len(parsed):
        raise InputError(f"The axis {parameter.name} repeats a value. List each once.")
    return parsed


def _range(parameter: Parameter, table: Mapping[str, Any]) -> Iterable[float]:
    where = f"the range of {parameter.name}"
    given = _known(table, ("from", "to", "points", "scale"), where)
    if missing := [key for key in ("from", "to", "points") if key not in given]:
        raise InputError(f"Give {' and '.join(missing)} in {where}.")
    if given["points"] == 0:
        raise InputError(f"The axis {parameter.name} is empty. Give it at least one point.")
    ends = parameter.parse_one(given["from"]), parameter.parse_one(given["to"])
    logarithmic = require_known(given.get("scale", "linear"), ("linear", "log"), "scale") == "log"
    if logarithmic and min(ends) <= 0:
        raise InputError(f"A log scale cannot reach 0: change {where}.")
    count = int(_POINTS.parse_one(given["points"]))
    values = np.geomspace(*ends, count) if logarithmic else np.linspace(*ends, count)
    # Twelve digits turn 0.30000000000000004 into the 0.3 that a user looks up.
    return dict.fromkeys(round(value) if parameter.whole else float(f"{value:.12g}") for value in values.tolist())
