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
from mcbench.fitting import MAX_CLASSES, Options
from mcbench.parameters import AXES, EXPERIMENT, OPTIONS, REPLICATES, SEED, TRACKS, Parameter, Value
from mcbench.registry import Method, find_methods

DEFAULT_TRACKS = 10_000
FITTED_REPLICATES = 4
MAX_CELLS = 250_000
MAX_SPEC_BYTES = 10_000_000
PRECISIONS = ("float32", "float64")

_KEYS = ("methods", "tracks", "replicates", "seed", "precision", "known", "coverage", *OPTIONS, "experiment", "sweep")
_POINTS = Parameter("points", "Values on an axis", 1, MAX_CELLS, whole=True)


class Cell(NamedTuple):
    """One point of the grid."""

    experiment: Experiment
    tracks: int
    options: Options


class Spec:
    """What to sweep. The arguments are the keys of a spec file."""

    def __init__(
        self,
        *,
        methods: str | Iterable[str] = (),
        experiment: Experiment | Mapping[str, Any] | None = None,
        sweep: Mapping[str, Any] | None = None,
        tracks: int | str | None = None,
        replicates: int | str | None = None,
        seed: int | str = 0,
        precision: str = "float32",
        known: bool = False,
        coverage: bool = False,
        **options: Any,
    ) -> None:
        self.axes = {name: _axis(AXES[name], values) for name, values in _known(sweep, AXES, "[sweep]").items()}
        self.fixed = _fixed_values(experiment, _known(options, OPTIONS, "the spec"), self.axes)
        if "tracks" in self.axes and tracks is not None:
            raise InputError("tracks is both fixed and an axis. Remove one of the two.")
        if not isinstance(known, bool) or not isinstance(coverage, bool):
            raise InputError("known and coverage must be true or false.")
        self.known, self.coverage = known, coverage
        self.tracks = TRACKS.parse(DEFAULT_TRACKS if tracks is None else tracks)
        self.seed = SEED.parse(seed)
        self.precision = require_known(precision, PRECISIONS, "precision")
        self.cells = self._expand()
        self.methods = find_methods(methods)
        self.classifies = self.methods[0].is_classifier
        # The error of a method that fits a whole data set can only be measured between data sets.
        usual = FITTED_REPLICATES if any(map(self.is_fitted, self.methods)) else 1
        self.replicates = REPLICATES.parse(usual if replicates is None else replicates)
        self._check_methods()

    def is_fitted(self, method: Method) -> bool:
        """Whether the method takes its parameters from each data set."""
        return method.always_fits or (
            (method.is_classifier or method.has_fit) and not method.is_limit and not self.known
        )

    @classmethod
    def read(cls, source: "Spec | Mapping[str, Any] | str | PathLike[str]", **overrides: Any) -> "Spec":
        """A spec from a TOML file, a mapping or another spec. Overrides that are not None replace its keys."""
        overrides = {key: value for key, value in overrides.items() if value is not None}
        if isinstance(source, Spec):
            return cls(**source.to_dict() | overrides) if overrides else source
        if isinstance(source, Mapping):
            return cls(**_known(source, _KEYS, "the spec") | overrides)
        keys = _known(_read_toml(Path(source)), _KEYS, "the spec")
        return cls(**{key: _beside(value, Path(source).parent) for key, value in keys.items()} | overrides)

    def to_dict(self) -> dict[str, Any]:
        """The spec with ranges written out and values in µm and seconds."""
        return {
            "methods": [method.name for method in self.methods],
            **({} if "tracks" in self.axes else {"tracks": self.tracks}),
            "replicates": self.replicates,
            "seed": self.seed,
            "precision": self.precision,
            "known": self.known,
            "coverage": self.coverage,
            "experiment": self.fixed,
            "sweep": self.axes,
        }

    def inputs(self) -> dict[str, str]:
        """A digest of each file that the cells read."""
        masks = {cell.experiment.mask: cell.experiment.states.places for cell in self.cells}
        return {path: places.digest for path, places in masks.items() if path and places}

    def describe(self) -> str:
        """The fixed values and the axes with their units, on one line."""
        parts = [AXES[name].describe(value) for name, value in self.fixed.items()]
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
            options = Options(**{name: values.pop(name) for name in OPTIONS if name in values})
            cells.append(Cell(Experiment(**values), tracks, options))
        return cells

    def _check_methods(self) -> None:
        if any(method.is_classifier != self.classifies for method in self.methods):
            raise InputError("methods mixes estimators and classifiers, whose metrics differ. Sweep them apart.")
        for name in OPTIONS.keys() & {*self.fixed, *self.axes}:
            if not any(name in method.options for method in self.methods):
                raise InputError(f"None of the methods uses {name}. Remove it, or add a classifier that does.")
        if self.coverage and not any(method.intervals for method in self.methods):
            raise InputError("coverage needs a method with intervals, such as mle2.")
        limits = any(method.is_limit for method in self.methods)
        for cell in self.cells:
            if self.classifies:
                _check_classifiable(cell)
            else:
                _check_estimable(cell.experiment, limits)


def _check_estimable(experiment: Experiment, limits: bool) -> None:
    if min(experiment.diffusions) <= 1e-8 * max(experiment.diffusions):
        raise InputError(
            "Errors are measured over the true D, so every diffusion must be above 0, and within 1e8 of the fastest."
        )
    if limits and not experiment.is_plain:
        raise InputError("The bound holds only for one D in each track and no mislinks. Remove it from methods.")


def _check_classifiable(cell: Cell) -> None:
    states = len(cell.experiment.diffusions)
    if not 2 <= states <= MAX_CLASSES or not cell.experiment.step_length:
        raise InputError(f"Classifiers need 2 to {MAX_CLASSES} values of diffusion, the fastest above 0.")
    if cell.options.share is not None and states > 2:
        raise InputError("share sets a single threshold, so it needs two states.")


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


def _beside(table: Any, folder: Path) -> Any:
    """In a spec file, the path of a mask starts from the file's folder."""

    def locate(path: Any) -> Any:
        return folder / path if isinstance(path, str) else list(map(locate, path)) if isinstance(path, list) else path

    if not isinstance(table, Mapping):
        return table
    return {key: locate(value) if key.lower() == "mask" else value for key, value in table.items()}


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


def _fixed_values(
    experiment: Experiment | Mapping[str, Any] | None, options: dict[str, Any], axes: Collection[str]
) -> dict[str, Value]:
    """The values given for every cell. An `Experiment` is a starting point, so axes replace its values."""
    if isinstance(experiment, Experiment):
        experiment = {name: getattr(experiment, name) for name in EXPERIMENT if name not in axes}
    given = _known(experiment, EXPERIMENT | OPTIONS, "[experiment]") | options
    given = {name: value for name, value in given.items() if value is not None}
    for name in given:
        if name in axes:
            raise InputError(f"{name} is both fixed and an axis in [sweep]. Remove one of the two.")
    return {name: AXES[name].parse(given[name]) for name in AXES if name in given}


def _axis(parameter: Parameter, values: object) -> list[Value]:
    if isinstance(values, Mapping) and type(parameter) is Parameter:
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
