"""MLE(1): the maximum of the likelihood if positions had no error and no blur (Shuang et al. 2013, eq. 4)."""

from mcbench.core.blocks import Block
from mcbench.core.estimates import Estimate
from mcbench.core.methods import Estimator
from mcbench.core.quantities import DIFFUSION
from mcbench.numerics.fused import count_steps, nonzero_spans, sum_axes, sum_rows


class Mle1(Estimator[None]):
    name, summary = "mle1", "ignores localisation error and blur"
    quantities = (DIFFUSION,)

    def estimate(self, block: Block, parameters: None) -> Estimate:
        """The mean squared step per frame. Localisation error raises it by about x."""
        per_frame = sum_axes(block.steps**2) / nonzero_spans(block)
        return Estimate.of(sum_rows(per_frame) / (2 * block.steps.shape[1] * count_steps(block)))
