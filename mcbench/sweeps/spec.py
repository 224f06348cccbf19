"""A sweep's spec: fixed values, axes and methods, validated in full before any work starts."""

import itertools
import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from mcbench.config.experiment import Experiment
from mcbench.config.parameters import AXES, OPTIONS, REPLICATES, SEED, TRACKS, Parameter
from mcbench.core.errors import InputError, require_known
from mcbench.core.fitting import MAX_CLASSES, Options
from mcbench.core.registry import Method, Methods, find_methods
from mcbench.sweeps.spec_file import KEYS, MAX_CELLS, fixed_values, known_keys, parse_axis, read_keys

DEFAULT_TRACKS = 10_000
DEFAULT_MAX_TRACKS = 100_000_000
FITTED_REPLICATES = 4
PRECISIONS = ("float32", "float64")

_TARGET = Parameter("target_mcse", "Monte Carlo error to get below", 1e-9, 1e9)
_MAX_TRACKS = Parameter("max_tracks", "Tracks at which a cell gives up its target", 1, TRACKS.high, whole=True)


class Cell(NamedTuple):
    """One point of the grid."""

    experiment: Experiment
    tracks: int
    options: Options
    replicates: int


class Spec:
    """What to sweep. The arguments are the keys of a spec file."""

    def __init__(
        self,
        *,
        methods: Methods = (),
        experiment: Experiment | Mapping[str, Any] | None = None,
        sweep: Mapping[str, Any] | None = None,
        tracks: int | str | None = None,
        replicates: int | str | None = None,
        seed: int | str = 0,
        precision: str = "float32",
        known: bool = False,
        coverage: bool = False,
        reference: Any = None,
        target_mcse: float | str | None = None,
        target_metric: str | None = None,
        max_tracks: int | str | None = None,
        **options: Any,
    ) -> None:
        self.axes = {name: parse_axis(AXES[name], each) for name, each in known_keys(sweep, AXES, "[sweep]").items()}
        self.fixed = fixed_values(experiment, known_keys(options, OPTIONS, "the spec"), self.axes)
        if "tracks" in self.axes and tracks is not None:
            raise InputError("tracks is both fixed and an axis. Remove one of the two.")
        if not isinstance(known, bool) or not isinstance(coverage, bool):
            raise InputError("known and coverage must be true or false.")
        self.known, self.coverage = known, coverage
        self.tracks = TRACKS.parse(DEFAULT_TRACKS if tracks is None else tracks)
        self.seed = SEED.parse(seed)
        self.precision = require_known(precision, PRECISIONS, "precision")
        self.methods = find_methods(methods)
        self.reference = None if reference is None else self._find_reference(reference)
        self.classifies = self.methods[0].is_classifier
        # The error of a method that fits a whole data set can only be measured between data sets.
        usual = FITTED_REPLICATES if any(map(self.is_fitted, self.methods)) else 1
        self.replicates = REPLICATES.parse(usual if replicates is None else replicates)
        self._set_target(target_mcse, target_metric, max_tracks)
        self.cells = self._expand()
        self._check_methods()

    def is_fitted(self, method: Method) -> bool:
        """Whether the method takes its parameters from each data set."""
        fits = (method.is_classifier or method.has_fit) and not (method.is_limit or method.is_own)
        return method.always_fits or (fits and not self.known)

    @classmethod
    def read(cls, source: "Spec | Mapping[str, Any] | str | PathLike[str]", **overrides: Any) -> "Spec":
        """A spec from a TOML file, a mapping or another spec. Overrides that are not None replace its keys."""
        overrides = {key: value for key, value in known_keys(overrides, KEYS, "the spec").items() if value is not None}
        if isinstance(source, Spec):
            overrides = overrides and {**source.to_dict(), "methods": source.methods, **overrides}
            return cls(**overrides) if overrides else source
        keys = known_keys(source, KEYS, "the spec") if isinstance(source, Mapping) else read_keys(Path(source))
        return cls(**keys | overrides)

    def to_dict(self) -> dict[str, Any]:
        """The spec with ranges written out and values in µm and seconds."""
        target = {name: getattr(self, name) for name in ("target_mcse", "target_metric", "max_tracks")}
        return {
            "methods": [method.name for method in self.methods],
            **({} if "tracks" in self.axes else {"tracks": self.tracks}),
            "replicates": self.replicates,
            "seed": self.seed,
            "precision": self.precision,
            "known": self.known,
            "coverage": self.coverage,
            **({"reference": self.reference.name} if self.reference else {}),
            **(target if self.target_mcse else {}),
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

    def _find_reference(self, reference: Any) -> Method:
        given = [method for method in self.methods if reference is method.function or reference == method]
        names = {method.name.lower(): method for method in self.methods}
        return given[0] if given else names[require_known(Path(str(reference)).name, names, "reference")]

    def _set_target(self, mcse: Any, metric: str | None, max_tracks: Any) -> None:
        if mcse is None and (metric is not None or max_tracks is not None):
            raise InputError("target_metric and max_tracks go with target_mcse. Give that too, or remove them.")
        self.target_mcse = 0.0 if mcse is None else _TARGET.parse(mcse)
        self.target_metric = str(metric or ("correctness" if self.classifies else "rmse")).lower()
        self.max_tracks = _MAX_TRACKS.parse(DEFAULT_MAX_TRACKS if max_tracks is None else max_tracks)

    def _expand(self) -> list[Cell]:
        count = math.prod(map(len, self.axes.values()))
        if count > MAX_CELLS:
            raise InputError(f"The grid has {count:,} cells, past the limit of {MAX_CELLS:,}. Use fewer points.")
        cells = []
        for point in itertools.product(*self.axes.values()):
            values: dict[str, Any] = self.fixed | dict(zip(self.axes, point, strict=True))
            tracks = values.pop("tracks", self.tracks)
            options = Options(**{name: values.pop(name) for name in OPTIONS if name in values})
            cells.append(Cell(Experiment(**values), tracks, options, self.replicates))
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
