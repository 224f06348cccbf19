"""`ceiling`: the likeliest state under the posterior at the true parameters, which no classifier can beat."""

import math

from mcbench.classifiers.switching.programs import Parameters, label
from mcbench.fitting import Data, Fit, Options, Undetermined

__all__ = ["fit", "label"]

_MOST_HYPOTHESES = 256


def fit(data: Data, states: int, _options: Options) -> Fit:
    """Noise blurs a change of state over about √x frames, and the history that is kept grows to match."""
    model = data.truth
    if model is None or not model.exact:
        raise Undetermined("There is no ceiling for states set by place, switching inside frames, or sigma_spread.")
    size = states * (1 if model.mislinks is None else 2)
    wanted = 3 + round(1.3 * math.sqrt(model.variance.max() / model.diffusion[0]) - 0.6)
    history = max(1, min(max(wanted, 3), int(math.log(_MOST_HYPOTHESES + 0.5, size)) - 1))
    return Fit(Parameters.of(model, data, history), model)
