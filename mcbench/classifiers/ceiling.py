"""`ceiling`: the likeliest state under the posterior at the true parameters, which no classifier can beat."""

from mcbench.classifiers.switching.programs import Parameters, label
from mcbench.core.errors import Undetermined
from mcbench.core.fitting import Data, Fit, Options

__all__ = ["fit", "label"]


def fit(data: Data, states: int, _options: Options) -> Fit:
    """With one state more of history than `switching` takes, the labels score as an exact sampler's do."""
    model = data.truth
    if model is None or not model.exact:
        raise Undetermined("There is no ceiling for states set by place, switching inside frames, or sigma_spread.")
    usual = len(Parameters.of(model, data, None).history)
    size = states * (1 if model.mislinks is None else 2)
    return Fit(Parameters.of(model, data, usual + (size ** (usual + 1) <= 16)), model)
