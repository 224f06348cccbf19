"""The covariance-based estimator (Vestergaard et al. 2014), for tracks with gaps."""

from mcbench.core.blocks import Block
from mcbench.core.estimates import Estimate
from mcbench.core.methods import Estimator
from mcbench.numerics.fused import count_steps, sum_axes, sum_rows


class Cve(Estimator[None]):
    name, summary = "cve", "is unbiased, and may give a negative D"

    def estimate(self, block: Block, parameters: None) -> Estimate:
        """D and σ² from the mean square of the steps and the mean product of neighbours. Both are unbiased."""
        count, dims = count_steps(block), block.steps.shape[1]
        square = sum_rows(sum_axes(block.steps**2)) / (dims * count)
        product = sum_rows(sum_axes(block.steps[1:] * block.steps[:-1])) / (dims * (count - 1))
        diffusion = (square / 2 + product) * count / sum_rows(block.spans)
        return Estimate.of(diffusion, 2 * block.blur * diffusion - product)
