"""Each parameter's meaning, unit and range: the one table behind specs, flags, Python arguments and labels."""

from mcbench.core.parameter import Choice, File, Matrix, Parameter
from mcbench.effects.registry import EFFECTS
from mcbench.motions.registry import MOTIONS

MAX_STEPS = 250_000
MAX_X = 1e4

PROCESSES = (*MOTIONS, *EFFECTS)
"""Each brings its own parameters to an experiment."""


def _table(*parameters: Parameter) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in parameters}


EXPERIMENT = _table(
    Parameter("diffusion", "D; several values are states, fastest first", 0, 1e6, "µm²/s", several=True),
    Parameter("ratio", "Fast D over slow D, instead of a second diffusion", 1, 1e8),
    Parameter("fraction", "Shares of states that never switch", 0, 1, several=True),
    Parameter("lifetime", "Mean time in each state", 1e-9, 1e12, "s", several=True),
    Matrix("rates", "Rate from each state (row) to each other, instead of lifetime", -1e9, 1e9, "1/s", several=True),
    Parameter("stripes", "States set by place: the width of each one's stripe along x", 1e-4, 1e4, "µm", several=True),
    File("mask", "States set by place: an image with a grey level for each, darkest first"),
    Parameter("mask_pixel", "Side of a pixel of the mask", 1e-4, 1e4, "µm"),
    Parameter("field", "Side of the square in which tracks start", 0, 1e4, "µm"),
    Parameter("substeps", "Chances to switch in each frame", 1, 100, whole=True),
    Parameter("sigma", "Static localisation error per axis; may differ by state", 0, 1e4, "µm", several=True),
    Parameter("x", "σ²/(D·dt) for the fastest D, instead of sigma", 0, MAX_X),
    Parameter("dt", "Frame interval", 1e-9, 1e6, "s"),
    Parameter("exposure", "Time the shutter is open in each frame", 0, 1e6, "s"),
    Parameter("frames", "Frames a track lasts, dark ones included", 2, MAX_STEPS + 1, whole=True),
    Parameter("steps", "Measured displacements, whatever the blinking, instead of frames", 1, MAX_STEPS, whole=True),
    Parameter("shortest", "Draw each length evenly between this and frames (or steps)", 1, MAX_STEPS + 1, whole=True),
    Parameter("bleaching", "Chance to be lost for good after each frame; may differ by state", 0, 0.99, several=True),
    Parameter("blinking", "Share of frames that are dark", 0, 0.99),
    Parameter("dark_run", "Mean length of a dark run; without it, frames are dark independently", 1, 1000, "frames"),
    Parameter("max_gap", "Longest dark run that the tracker bridges", 0, MAX_STEPS, "frames", whole=True),
    *(parameter for process in PROCESSES for parameter in process.parameters),
    Parameter("dims", "Dimensions", 1, 3, whole=True),
)
TRACKS = Parameter("tracks", "Tracks in one data set", 1, 4e9, whole=True)
REPLICATES = Parameter("replicates", "Independent data sets in one cell", 1, 1e6, whole=True)
SEED = Parameter("seed", "Seed of the random numbers", 0, 2**53 - 1, whole=True)
FOCAL_DEPTH = Parameter("focal_depth", "Thickness of the slab in which a molecule is detected", 0.01, 100, "µm")
IMMOBILE_RADIUS = Parameter("immobile_radius", "Radius of gyration under which a track is immobile", 1e-4, 10, "µm")
MAP_PIXEL = Parameter("map_pixel", "Side of a pixel of the state images", 1e-4, 10, "µm")
OPTIONS = _table(
    Parameter("segment", "Positions in a classifier's window", 2, MAX_STEPS, whole=True, default=7),
    Parameter("lags", "MSD points that msd fits", 1, 20, whole=True, default=3),
    Parameter("share", "Set the threshold for this share of fast labels, instead of the fitted one", 0, 1),
    Parameter("min_duration", "Fewest steps that a labelled state must last", 1, MAX_STEPS, whole=True, default=1),
    Choice(
        "sigma_model",
        "Whether switching fits one σ, or one for each state",
        choices=("auto", "shared", "state"),
        default="auto",
    ),
    Choice("outliers", "Whether switching allows for mislinked spots", choices=("auto", "no", "yes"), default="auto"),
    Parameter("history", "States that switching keeps apart while it labels", 1, 6, whole=True),
)
AXES = EXPERIMENT | OPTIONS | _table(TRACKS)
