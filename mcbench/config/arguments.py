"""What each verb takes: the one table behind flags, spec keys and Python arguments.

To add a setting, give it a line here and an argument of the same name in the verb. Its flag follows from the line.
"""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcbench.config.experiment import Experiment
from mcbench.config.parameters import (
    EXPERIMENT,
    FOCAL_DEPTH,
    IMMOBILE_RADIUS,
    MAP_PIXEL,
    OPTIONS,
    REPLICATES,
    SEED,
    TRACKS,
)
from mcbench.core.errors import InputError, require_known
from mcbench.core.methods import MAX_CLASSES
from mcbench.core.parameter import Choice, Parameter, Value, format_value


class Switch(Parameter):
    """On or off."""

    def parse_one(self, value: object) -> Value:
        if not isinstance(value, int | np.bool_) or value not in (0, 1):
            raise InputError(f"{self.name} must be true or false, not {reprlib.repr(value)}.")
        return bool(value)


@dataclass(frozen=True)
class Verbatim(Parameter):
    """A value that only the code which uses it can check, such as a method or a folder. `form` shows how it looks."""

    form: str = "TEXT"

    def parse_one(self, value: object) -> Value:
        return value


class Repeated(Verbatim):
    """Its flag may be given several times."""


class CountOrAuto(Parameter):
    """A whole number, or `auto` to let the data decide."""

    def parse_one(self, value: object) -> Value:
        return "auto" if str(value).strip().lower() == "auto" else super().parse_one(value)


class _TrueOrAuto(Choice):
    def parse_one(self, value: object) -> Value:
        # TOML reads a bare `true` as a boolean.
        return require_known(value, self.choices, self.name)


@dataclass(frozen=True)
class Argument:
    """A parameter as one verb takes it."""

    parameter: Parameter
    default: Value = None
    otherwise: str = ""  # what holds if there is no default and no value is given
    required: bool = False  # on the command line
    heading: str = ""  # under which --help lists it

    @property
    def name(self) -> str:
        return self.parameter.name

    def parse(self, value: object) -> Value:
        """The value in µm and seconds, checked against its range. None stands for the default."""
        return self.default if value is None else self.parameter.parse(value)


@dataclass(frozen=True)
class Verb:
    """The settings of one verb, apart from what it works on: its files, its spec or its experiment."""

    named: tuple[Argument, ...] = ()  # a flag, and a named argument in Python
    keywords: tuple[Argument, ...] = ()  # a flag, and one of Python's further keywords
    command_only: tuple[Argument, ...] = ()
    python_only: tuple[Argument, ...] = ()

    @property
    def flags(self) -> dict[str, Argument]:
        return _by_name(*self.named, *self.keywords, *self.command_only)

    @property
    def arguments(self) -> dict[str, Argument]:
        """The named arguments of the Python function."""
        return _by_name(*self.named, *self.python_only)

    def parse(self, name: str, value: object) -> Value:
        """One named argument, checked."""
        return self.arguments[name].parse(value)

    def parse_all(self, **values: object) -> dict[str, Value]:
        """Several named arguments, checked."""
        return {name: self.parse(name, value) for name, value in values.items()}

    def check_keywords(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """The further keywords that are not None. One that the verb does not take is refused."""
        names = _by_name(*self.keywords)
        return {require_known(name, names, "option"): value for name, value in keywords.items() if value is not None}


def _by_name(*arguments: Argument) -> dict[str, Argument]:
    return {argument.name: argument for argument in arguments}


def _listed(heading: str, parameters: Iterable[Parameter], defaults: dict[str, Value]) -> tuple[Argument, ...]:
    """Arguments that are passed on only if they are given, to something that has these defaults itself."""
    shown = {name: format_value(value, "g") for name, value in defaults.items() if value is not None}
    return tuple(Argument(each, otherwise=shown.get(each.name, ""), heading=heading) for each in parameters)


def _out(meaning: str, form: str = "FOLDER", required: bool = False) -> Argument:
    return Argument(Verbatim("out", meaning, form=form), required=required)


# A sweep's spec. Beside these keys it has the tables [experiment] and [sweep].

SPEC_KEYS: dict[str, Parameter] = {
    parameter.name: parameter
    for parameter in (
        Verbatim("methods", "Methods, separated by commas", form="A,B"),
        TRACKS,
        REPLICATES,
        SEED,
        Choice("precision", "Floating-point type of the simulation and the fits", choices=("float32", "float64")),
        Switch("known", "Give the methods the true parameters"),
        Switch("coverage", "Also score the intervals for D"),
        Verbatim("reference", "Also give each method's paired difference from this one", form="METHOD"),
        Parameter("target_mcse", "Run each cell until its Monte Carlo error is below this", 1e-9, 1e9),
        Verbatim("target_metric", "The metric of that target; by default rmse or correctness", form="METRIC"),
        Parameter("max_tracks", "Tracks at which a cell gives up its target", 1, TRACKS.high, whole=True),
        Choice(
            "score",
            "What is scored: each track's estimate, each step's label, or each data set's fitted parameters; "
            "default by the kind of method",
            choices=("estimates", "labels", "fits"),
        ),
        _TrueOrAuto(
            "states",
            "With score fits, whether classifiers are told the number of states or choose it",
            choices=("true", "auto"),
        ),
        *OPTIONS.values(),
    )
}
SPEC_DEFAULTS: dict[str, Value] = {"tracks": 10_000, "seed": 0, "precision": "float32", "max_tracks": 100_000_000}

# Groups that several verbs take.

_EXPERIMENT = _listed(
    "Experiment (values take a unit: 40nm, 30ms, 200nm2/s)",
    EXPERIMENT.values(),
    {name: getattr(Experiment, name) for name in EXPERIMENT},
)
_OPTIONS = _listed(
    "Options of the classifiers", OPTIONS.values(), {name: option.default for name, option in OPTIONS.items()}
)

PIXEL_SIZE = Parameter("pixel_size", "Side of a pixel, for a file in pixels", 1e-6, 1e4, "µm")
_COLUMNS = Verbatim("columns", "Names of the columns, or positions from 1", form="track=…,frame=…,x=…,y=…")
_COORDINATES = replace(EXPERIMENT["dims"], meaning="Use only the first N coordinates")
_READING = _listed(
    "Reading files (values take a unit: 107nm, 30ms)",
    (
        replace(EXPERIMENT["dt"], meaning="Frame interval, if the file does not state it"),
        replace(EXPERIMENT["exposure"], meaning="Time the shutter is open, or the laser on, in each frame"),
        PIXEL_SIZE,
        Verbatim("unit", "Unit of the positions, if the file does not state it", form="um|nm|m|px"),
        _COLUMNS,
        _COORDINATES,
        Verbatim("frame_range", "Use only these frames, as numbered in the file", form="FIRST:LAST"),
    ),
    {},
)

# Single settings that several verbs take.

_METHODS = Argument(replace(SPEC_KEYS["methods"], name="method"))
_DATA_SET = Argument(TRACKS, 1000)
_SEED = Argument(SEED, SPEC_DEFAULTS["seed"])
_DEVICE = Argument(Choice("device", "auto takes a GPU if there is one", choices=("auto", "cpu", "gpu")), "auto")
_OVERWRITE = Argument(Switch("overwrite", "Replace what --out holds"), False)
_PROGRESS = Argument(Verbatim("progress", "A function that is told the tracks done and the tracks in all"))
_STATES = Parameter("states", "States to fit", 1, MAX_CLASSES, whole=True)
_CLASSIFIER = Argument(Verbatim("method", "The classifier", form="METHOD"), "switching")
_REPORT = Argument(Switch("report", "Analyse the data set as a whole, and write report.html"), True)
_REPORT_FOLDER = _out("Folder for the tables, summary.json and report.html")
_DEFOCUS = Argument(replace(FOCAL_DEPTH, meaning=f"{FOCAL_DEPTH.meaning}; corrects shares for defocus"))
_FIND = Choice("find", "What to find", choices=("frames", "tracks", "dt"))

# Before an experiment.

PRECISION = Verb(
    (_METHODS, Argument(TRACKS, 100_000), _SEED, _DEVICE), command_only=_EXPERIMENT, python_only=(_PROGRESS,)
)
CORRECTNESS = Verb(
    (
        _METHODS,
        Argument(Verbatim("segment", "Window lengths", form="A,B"), otherwise="a range"),
        _DATA_SET,
        Argument(REPLICATES),
        Argument(SPEC_KEYS["known"], False),
        _SEED,
        _DEVICE,
    ),
    keywords=tuple(option for option in _OPTIONS if option.name != "segment"),
    command_only=(
        Argument(Verbatim("occupancy", "Share of time in each state, if you do not know the lifetimes", form="A,B")),
        *_EXPERIMENT,
    ),
    python_only=(Argument(Switch("any_lifetime", "Let the lifetimes run over a range"), False), _PROGRESS),
)
DESIGN = Verb(
    (
        Argument(Parameter("rmse", "Relative error of D to reach", 1e-4, 10)),
        Argument(Parameter("correctness", "Share of right labels to reach", 0, 1)),
        _METHODS,
        _DATA_SET,
        _out("Folder for the table and its plot"),
        _SEED,
        _DEVICE,
        _OVERWRITE,
    ),
    # An `Experiment` always has a length, so only the command line can tell whether one was given.
    command_only=(
        Argument(_FIND, otherwise="frames, or tracks if a length is given; without a target, the best dt"),
        *_EXPERIMENT,
    ),
    python_only=(Argument(_FIND, "frames"),),
)

# Users' files.

READ = Verb(python_only=_READING)
INSPECT = Verb((Argument(_COLUMNS), Argument(_COORDINATES)))
ESTIMATE = Verb(
    (
        _REPORT_FOLDER,
        Argument(Verbatim("method", "The estimator for each track", form="METHOD"), "mle2"),
        Argument(replace(EXPERIMENT["sigma"], meaning="A known localisation error", several=False)),
        Argument(Switch("paper_filter", "Keep 1e-4 < D·dt/σ² < 1e4 in the histograms, as Shuang et al. do"), False),
        _DEFOCUS,
        Argument(Switch("intervals", "Give each track's D a 95% interval"), True),
        _REPORT,
        _SEED,
        _DEVICE,
        _OVERWRITE,
    ),
    keywords=_READING,
)
CLASSIFY = Verb(
    (
        _REPORT_FOLDER,
        _CLASSIFIER,
        Argument(CountOrAuto(**vars(_STATES)), 2),
        Argument(Switch("drop_immobile", "Leave out tracks that move no more than σ explains"), False),
        Argument(IMMOBILE_RADIUS),
        _DEFOCUS,
        Argument(MAP_PIXEL, otherwise="to suit the data"),
        Argument(Switch("movie", "Also write the states as a GIF"), False),
        Argument(Switch("errors", "Give the fitted values their standard errors"), True),
        _REPORT,
        _SEED,
        _DEVICE,
        _OVERWRITE,
    ),
    keywords=(*_OPTIONS, *_READING),
)
COMPARE = Verb(
    (
        _REPORT_FOLDER,
        Argument(replace(_STATES, meaning="Compare this many states, instead of D and σ", low=2)),
        Argument(replace(_CLASSIFIER.parameter, meaning="The classifier, with --states"), _CLASSIFIER.default),
        Argument(Verbatim("reference", "The condition to compare with", form="CONDITION"), otherwise="the first"),
        Argument(Switch("report", "Write the plots and report.html"), True),
        _DEVICE,
        _OVERWRITE,
    ),
    keywords=(*_OPTIONS, *_READING),
)
FIT_COMMON = GOODNESS_OF_FIT = Verb(python_only=(_DEVICE,))
FIT_CDF = Verb(python_only=(Argument(_STATES, 2), _DEVICE))
STATE_IMAGES = Verb(
    python_only=(
        _out("The images' path, without a suffix", "FILE", required=True),
        Argument(Parameter("pixel", "Side of a pixel", 1e-4, 1e4, "µm"), 0.03),
        Argument(Verbatim("column", "The column that holds the states"), "state"),
        Argument(Verbatim("colours", "A Matplotlib colour for each state")),
        _OVERWRITE,
    )
)

# Simulating, and scoring methods.

_NAMED_SPEC_KEYS = ("methods", "tracks", "seed")
SWEEP = Verb(
    (
        _out("Folder for results.csv, run.json and figures", required=True),
        _METHODS,
        *_listed("", (TRACKS, SEED), SPEC_DEFAULTS),
        _DEVICE,
        Argument(Parameter("threads", "Tasks at once", 1, 4096, whole=True), otherwise="one a core, or two a GPU"),
        Argument(Verbatim("scheduler", "Run on the workers of this Dask scheduler", form="ADDRESS")),
        Argument(Switch("figures", "Draw heatmaps and curves"), True),
        _OVERWRITE,
    ),
    keywords=(
        *_listed(
            "Keys of the spec, which replace the file's",
            (key for name, key in SPEC_KEYS.items() if name not in (*_NAMED_SPEC_KEYS, *OPTIONS)),
            SPEC_DEFAULTS,
        ),
        *_OPTIONS,
    ),
    python_only=(_PROGRESS,),
)
PLOT = Verb(
    (
        Argument(Verbatim("metric", "Metrics to draw", form="A,B"), otherwise="bias,rsd,rmse or correctness"),
        Argument(Repeated("at", "Hold an axis; may be repeated", form="AXIS=VALUE")),
        _OVERWRITE,
    )
)
SIMULATE = Verb(
    (_out("CSV file to write", "FILE", required=True), _DATA_SET, _SEED, _DEVICE, _OVERWRITE), command_only=_EXPERIMENT
)
PAPER_NAMES = ("shuang", "bosch", "maps", "beyond")
REPRODUCE = Verb(
    (
        _out("Folder that gets a subfolder for each paper", required=True),
        Argument(replace(TRACKS, meaning="Tracks in each cell"), otherwise="the paper's"),
        _SEED,
        _DEVICE,
        _OVERWRITE,
    ),
    python_only=(_PROGRESS,),
)
SCORE = Verb(
    (
        Argument(Verbatim("columns", "The answers' columns: names, or positions from 1", form="track=…,diffusion=…")),
        Argument(
            Parameter(
                "states", "The answers' number for each state, fastest first", -1e9, 1e9, whole=True, several=True
            ),
            otherwise="0,1",
        ),
    )
)
CHECK = Verb(
    (
        Argument(replace(EXPERIMENT["dims"], meaning="Dimensions of the sample"), 2),
        Argument(replace(_STATES, meaning="States in the sample, for a classifier", low=2), 2),
    )
)

VERBS = {
    "precision": PRECISION,
    "correctness": CORRECTNESS,
    "design": DESIGN,
    "read": READ,
    "inspect": INSPECT,
    "estimate": ESTIMATE,
    "classify": CLASSIFY,
    "compare": COMPARE,
    "fit_common": FIT_COMMON,
    "goodness_of_fit": GOODNESS_OF_FIT,
    "fit_cdf": FIT_CDF,
    "state_images": STATE_IMAGES,
    "sweep": SWEEP,
    "plot": PLOT,
    "simulate": SIMULATE,
    "reproduce": REPRODUCE,
    "score": SCORE,
    "check": CHECK,
}
