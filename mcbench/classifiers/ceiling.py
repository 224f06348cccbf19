"""`ceiling`: the likeliest state under the posterior at the true parameters, which no classifier can beat."""

from typing import Any

from jaxtyping import Array, Int8

from mcbench.classifiers.switching import kernels
from mcbench.classifiers.switching.kernels import Smoothing
from mcbench.core.data import Data, StoredBatch
from mcbench.core.errors import Undetermined
from mcbench.core.methods import Classifier, Fit, Fitting


class Ceiling(Classifier[Smoothing]):
    name, summary = "ceiling", "is the best possible"
    fitting, is_limit, by_frame = Fitting.NEVER, True, True

    @property
    def options(self) -> dict[str, Any]:
        """A least duration could only lower it."""
        return {}

    def fit(self, data: Data, states: int) -> Fit[Smoothing]:
        """With one state more of history than `switching` takes, the labels score as an exact sampler's do."""
        model = data.truth
        if model is None or not model.exact:
            raise Undetermined(
                "There is no ceiling for states set by place, switching inside frames, sigma_spread, "
                "or motion that is not free."
            )
        usual, size = Smoothing.of(model, data, None).history, states * (1 if model.mislinks is None else 2)
        return Fit(Smoothing.of(model, data, usual + (size ** (usual + 1) <= 16)), model)

    def label(self, batch: StoredBatch, parameters: Smoothing) -> Int8[Array, "block step track"]:
        return batch.run_by_frame(kernels.label, parameters)
