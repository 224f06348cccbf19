"""Molecules differ in brightness, so each track has a σ of its own, from a log-normal law."""

import math

from mcbench.core.model import Model
from mcbench.core.parameter import Parameter
from mcbench.core.processes import Effect, LinkedSpots, Noise, Values

_BRIGHTNESS = 5


class SigmaSpread(Effect):
    parameters = (
        Parameter(
            "sigma_spread", "Standard deviation of ln σ across tracks; sigma is then the median", 0, 1.5, default=0.0
        ),
    )
    streams = (_BRIGHTNESS,)
    keeps_bound = True

    def distort(self, spots: LinkedSpots, noise: Noise, values: Values) -> LinkedSpots:
        xp = spots.sigmas.__array_namespace__()
        return spots._replace(sigmas=spots.sigmas * xp.exp(values["sigma_spread"] * noise.normal(_BRIGHTNESS)[0]))

    def in_model(self, model: Model, values: Values) -> Model:
        """Classifiers are told the mean σ²."""
        return model._replace(variance=model.variance * math.exp(2 * values["sigma_spread"] ** 2), exact=False)
