"""A sweep's spec: fixed values, axes and methods, validated in full before any work starts."""

import itertools
import math
from collections.abc import Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from mcbench.classifiers.registry import CLASSIFIERS
from mcbench.config.arguments import SPEC_DEFAULTS, SPEC_KEYS
from mcbench.config.experiment import Experiment
from mcbench.config.parameters import AXES, OPTIONS
from mcbench.core.errors import InputError, require_known
from mcbench.core.methods import Classifier, Estimator, Method
from mcbench.plugins.adapters import Plugin
from mcbench.plugins.lookup import METHODS, Methods, find_methods
from mcbench.scoring.estimates import EstimateScorer
from mcbench.scoring.fits import FitScorer
from mcbench.scoring.labels import LabelScorer
from mcbench.scoring.scorer import Cell, Scorer
from mcbench.sweeps.spec_file import KEYS, MAX_CELLS, fixed_values, known_keys, parse_axis, read_keys

FITTED_REPLICATES = 4
SCORED_FITS = 100


class Spec:
    """What to sweep. The arguments are the keys of a spec file, which docs/sweeps.md describes."""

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
        score: str | None = None,
        states: str | None = None,
        **options: Any,
    ) -> None:
        self.axes = {name: parse_axis(AXES[name], each) for name, each in known_keys(sweep, AXES, "[sweep]").items()}
        self.fixed = fixed_values(experiment, known_keys(options, OPTIONS, "the spec"), self.axes)
        if "tracks" in self.axes and tracks is not None:
            raise InputError("tracks is both fixed and an axis. Remove one of the two.")
        self.known, self.coverage = _parsed("known", known), _parsed("coverage", coverage)
        self.tracks, self.seed = _parsed("tracks", tracks), _parsed("seed", seed)
        self.precision, self.states = _parsed("precision", precision), _parsed("states", states)
        self.methods = find_methods(methods, METHODS)
        self.reference = None if reference is None else self._find_reference(reference)
        self.classifies = isinstance(self.methods[0], Classifier)
        self._check_methods()
        self.scorer = self._choose_scorer(_parsed("score", score))
        self.replicates = _parsed("replicates", replicates) or self._usual_replicates()
        self.cells = self._expand()
        for cell in self.cells:
            self.scorer.check(cell)
        self._set_target(target_mcse, target_metric, max_tracks)

    @classmethod
    def read(cls, source: "Spec | Mapping[str, Any] | str | PathLike[str]", **overrides: Any) -> "Spec":
        """A spec from a TOML file, a mapping or another spec. Overrides that are not None replace its keys."""
        overrides = {key: value for key, value in known_keys(overrides, KEYS, "the spec").items() if value is not None}
        if isinstance(source, Spec):
            overrides = overrides and {**source.to_dict(), "methods": source.methods, **overrides}
            return cls(**overrides) if overrides else source
        keys = known_keys(source, KEYS, "the spec") if isinstance(source, Mapping) else read_keys(Path(source))
        return cls(**keys | overrides)

    @property
    def plugins(self) -> list[Plugin]:
        """Users' own methods."""
        return [method for method in self.methods if isinstance(method, Plugin)]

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
            **({"score": "fits", "states": self.states or "true"} if isinstance(self.scorer, FitScorer) else {}),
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
        same = [each for each in self.methods if each == reference]
        same += [each for each in self.plugins if each.user.function is reference]
        names = {method.name.lower(): method for method in self.methods}
        return same[0] if same else names[require_known(Path(str(reference)).name, names, "reference")]

    def _check_methods(self) -> None:
        if any(isinstance(method, Classifier) != self.classifies for method in self.methods):
            raise InputError("methods mixes estimators and classifiers, whose metrics differ. Sweep them apart.")
        for name in OPTIONS.keys() & {*self.fixed, *self.axes}:
            if not any(name in method.options for method in self.methods):
                raise InputError(f"None of the methods uses {name}. Remove it, or add a classifier that does.")
        if self.coverage and not any(isinstance(each, Estimator) and each.has_intervals for each in self.methods):
            raise InputError("coverage needs a method with intervals, such as mle2.")

    def _choose_scorer(self, score: str | None) -> Scorer:
        settings: dict[str, Any] = {"seed": self.seed, "precision": self.precision, "known": self.known}
        settings["reference"] = None if self.reference is None else self.methods.index(self.reference)
        if score == FitScorer.name:
            return FitScorer(**settings, chooses_states=self.states == "auto")
        if self.states is not None:
            raise InputError('states goes with score = "fits". Give that too, or remove states.')
        limits = tuple(method for method in CLASSIFIERS.values() if method.is_limit)
        scorer = LabelScorer(**settings, limits=limits) if self.classifies else EstimateScorer(**settings)
        if score not in (None, scorer.name):
            raise InputError(f"{self.methods[0].name} gives {scorer.name}, not {score}. Change or remove score.")
        return scorer

    def _usual_replicates(self) -> int:
        """The error of a method that fits a whole data set can only be measured between data sets."""
        if isinstance(self.scorer, FitScorer):
            return SCORED_FITS
        return FITTED_REPLICATES if any(method.is_fitted(self.known) for method in self.methods) else 1

    def _set_target(self, mcse: Any, metric: str | None, max_tracks: Any) -> None:
        if mcse is None and (metric is not None or max_tracks is not None):
            raise InputError("target_metric and max_tracks go with target_mcse. Give that too, or remove them.")
        self.target_mcse, self.max_tracks = _parsed("target_mcse", mcse) or 0.0, _parsed("max_tracks", max_tracks)
        names = self.scorer.metric_names(self.cells) if self.target_mcse else []
        usual = next((name for name in names if name.endswith(("rmse", "correctness"))), "")
        self.target_metric = require_known(metric or usual, names, "target_metric") if names else ""

    def _expand(self) -> list[Cell]:
        count = math.prod(map(len, self.axes.values()))
        if count > MAX_CELLS:
            raise InputError(f"The grid has {count:,} cells, past the limit of {MAX_CELLS:,}. Use fewer points.")

        @cache
        def configured(**options: Any) -> tuple[Method, ...]:
            return tuple(method.with_options(**options, intervals=self.coverage) for method in self.methods)

        cells = []
        for point in itertools.product(*self.axes.values()):
            values: dict[str, Any] = self.fixed | dict(zip(self.axes, point, strict=True))
            tracks = values.pop("tracks", self.tracks)
            methods = configured(**{name: values.pop(name) for name in OPTIONS if name in values})
            cells.append(Cell(Experiment(**values), tracks, self.replicates, methods))
        return cells


def _parsed(key: str, value: object) -> Any:
    return SPEC_DEFAULTS.get(key) if value is None else SPEC_KEYS[key].parse(value)
