"""`common`: every track gets the one D and σ of the whole data set."""

import math
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from mcbench.core.blocks import Block
from mcbench.core.data import Data
from mcbench.core.errors import Undetermined
from mcbench.core.estimates import INTERVAL_DROP, Estimate
from mcbench.core.methods import Description, Estimator, Fitting
from mcbench.core.quantities import DIFFUSION, SIGMA, Units
from mcbench.likelihood.common import CommonMaximum, fit_common
from mcbench.likelihood.tridiagonal import mean_variance


@dataclass(frozen=True, kw_only=True)
class Common(Estimator[CommonMaximum]):
    intervals: bool = False

    name, summary = "common", "fits one D and one σ to all tracks"
    fitting, min_steps, describes = Fitting.ALWAYS, 1, True

    def fit(self, data: Data) -> CommonMaximum:
        maximum = data.cached(fit_common)
        if not maximum.converged:
            raise Undetermined("The fit of one D and σ did not converge.")
        return maximum

    def estimate(self, block: Block, parameters: CommonMaximum) -> Estimate:
        diffusion = jnp.full_like(block.spans[0], parameters.diffusion)
        reach = math.sqrt(INTERVAL_DROP) * parameters.diffusion_se
        interval = (jnp.maximum(diffusion - reach, 0), diffusion + reach) if self.intervals else ()
        return Estimate.of(diffusion, parameters.variance + mean_variance(block), interval)

    def describe(self, data: Data, parameters: CommonMaximum) -> Description:
        values = {DIFFUSION: np.array(parameters.diffusion), SIGMA: np.array(parameters.sigma)}
        return Description(values, {DIFFUSION: np.array(parameters.diffusion_se), SIGMA: np.array(parameters.sigma_se)})

    def shared(self, parameters: CommonMaximum, units: Units) -> dict[str, Any]:
        return {"diffusion": parameters.diffusion * units.of(DIFFUSION.unit), "sigma": parameters.sigma * units.length}
