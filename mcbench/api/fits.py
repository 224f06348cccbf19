"""`fit_common`, `goodness_of_fit` and `fit_cdf`: single fits to a whole data set."""

from mcbench.analysis.one_state import CommonFit, GoodnessOfFit, common_fit, judge_fit
from mcbench.analysis.per_step import CdfFit, cdf_fit
from mcbench.analysis.screening import screen
from mcbench.config.arguments import FIT_CDF
from mcbench.core.errors import InputError
from mcbench.core.tracks import Tracks, require_tracks, uneven_times
from mcbench.engine.devices import choose_device
from mcbench.engine.track_data import TrackData


def fit_common(tracks: Tracks, *, device: str = "auto") -> CommonFit:
    """Fit one D and one σ to all tracks. If tracks differ, these are their means, and the errors allow for it.

    Args:
        tracks: From `read` or `simulate`.
        device: `auto`, `cpu` or `gpu`.

    Returns:
        D in µm²/s and σ in µm, with their standard errors.

    Raises:
        Undetermined: No moving track has two steps.
    """
    return common_fit(_data_set(tracks, device))


def goodness_of_fit(tracks: Tracks, *, device: str = "auto") -> GoodnessOfFit:
    """Test free diffusion with one D against drift, confinement or directed motion, and mixed populations.

    Args:
        tracks: From `read` or `simulate`.
        device: `auto`, `cpu` or `gpu`.

    Returns:
        Each departure's size and p-value, and a verdict in words.

    Raises:
        Undetermined: There are under 100 steps, or no track has three.
    """
    return judge_fit(_data_set(tracks, device))


def fit_cdf(tracks: Tracks, states: int = 2, *, device: str = "auto") -> CdfFit:
    """Fit populations to the squared displacements over one frame and over two.

    Args:
        tracks: From `read` or `simulate`.
        states: The number of populations.
        device: `auto`, `cpu` or `gpu`.

    Returns:
        Each population's D in µm²/s, σ in µm and share, and the observed and fitted curves.

    Raises:
        Undetermined: The displacements are too few, or show fewer populations.
    """
    data = _data_set(tracks, device)
    if tracks.times is not None:
        raise InputError(uneven_times("fit_cdf"))
    return cdf_fit(data, FIT_CDF.parse("states", states))


def _data_set(tracks: Tracks, device: str) -> TrackData:
    require_tracks(tracks)
    return TrackData(screen(tracks), choose_device(device))
