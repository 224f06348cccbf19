"""The fits to a whole data set that the sections of `estimate`'s report share."""

from dataclasses import replace
from typing import Any

import numpy as np

from mcbench.analysis.diffusion.estimates import TrackEstimates
from mcbench.analysis.once import computed_once
from mcbench.analysis.one_state import CommonFit, GoodnessOfFit, common_fit, judge_fit
from mcbench.analysis.resampling import error_between_files
from mcbench.analysis.study import facts
from mcbench.core.errors import Undetermined
from mcbench.core.tracks import Tracks
from mcbench.engine.track_data import TrackData

NO_FIT = dict.fromkeys(("diffusion", "diffusion_se", "sigma", "sigma_se"), np.nan)


class DiffusionAnalysis:
    """Each fit is made on first use, and raises `Undetermined` if the data are too few for it."""

    def __init__(self, estimates: TrackEstimates) -> None:
        self.estimates, self.settings, self.study = estimates, estimates.settings, estimates.study
        self.tracks = self.study.pooled

    @property
    def has_steps(self) -> bool:
        return bool((self.tracks.lengths > 1).any())

    @computed_once
    def data(self) -> TrackData:
        """The pooled tracks on the device."""
        return TrackData(self.tracks, self.estimates.fitter.device)

    @computed_once
    def common(self) -> CommonFit:
        """One D and σ for all the pooled steps, with errors from the scatter between tracks."""
        return common_fit(self.data)

    @computed_once
    def goodness(self) -> GoodnessOfFit:
        """Whether that fit describes the steps."""
        return judge_fit(self.data)

    @computed_once
    def file_fits(self) -> list[dict[str, Any]]:
        """One D and σ for each file, if there are several. They are NaN for a file with too few steps."""
        files = self.study.files if self.study.is_several else []
        return [{"file": file.name, **facts(file), **self._fit_file(file)} for file in files]

    def common_with_file_errors(self) -> CommonFit:
        """A few files can agree too well by chance, so the error between tracks is the least that is stated."""
        common, files = self.common, self.study.of_pooled(self.file_fits)
        steps, errors = np.array([row["steps"] for row in files]), {}
        for name in ("diffusion", "sigma"):
            between = error_between_files(np.array([row[name] for row in files], float), steps)
            errors[f"{name}_se"] = np.fmax(getattr(common, f"{name}_se"), between)
        return replace(common, **errors)

    def _fit_file(self, file: Tracks) -> dict[str, float]:
        try:
            fit = common_fit(TrackData(file, self.data.device, self.data))
        except Undetermined:
            return NO_FIT
        return {name: getattr(fit, name) for name in NO_FIT} if fit.converged else NO_FIT
