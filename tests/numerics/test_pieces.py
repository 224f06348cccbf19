import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mcbench.core.blocks import Block
from mcbench.likelihood import hmm, smoother
from mcbench.numerics.schedule import Schedule, following

IN_PIECES = Schedule(barriers=False, sequential=False, piece=10, lead=4)


def both_ways(kernel, *arguments):
    """The kernel's results along whole tracks, and in pieces."""
    results = []
    for schedule in (Schedule(), IN_PIECES):
        with jax.enable_x64(), following(schedule):
            results.append(jax.tree.leaves(jax.jit(lambda *each: kernel(*each))(*arguments)))
    return zip(*results, strict=True)


@pytest.mark.parametrize("switching", [0.2, 1e-9], ids=["forgets", "never forgets"])
def test_pieces_give_the_probabilities_and_gradients_of_whole_tracks(switching):
    rng = np.random.default_rng(0)
    kinds = np.where(rng.random((60, 16)) < 0.8, 1.0, -1.0) * (np.arange(60)[:, None] < rng.integers(2, 61, 16))
    block = Block(rng.normal(size=(60, 2, 16)) * (kinds > 0)[:, None], kinds, np.array(0.1))
    reach = smoother.Reach(60.0, 60.0)

    def chain(point):
        *motion, variance, share, leaving, survival = point
        transition = [[1 - leaving, leaving], [leaving, 1 - leaving]]
        values = motion, [variance] * 2, [share, 1 - share], transition, [survival, 0.98], [1 - survival, 0.02]
        return smoother.Chain(*(jnp.array(each)[..., None] for each in values))

    def kernel(block, point):
        def height(point):
            whole = smoother.log_likelihood(block, chain(point), reach, 1)
            return (whole - smoother.length_log_likelihood(block, chain(point), reach)).sum()

        start, transition = (each[..., 0] for each in chain(point)[2:4])
        plain = hmm.forward_backward(-(block.steps**2), block.spans != 0, start, transition)
        chances = smoother.state_probabilities(block, chain(point), reach, 1) * (block.spans != 0)[:, None]
        return plain, chances, jax.value_and_grad(height)(point)

    for whole, pieces in both_ways(kernel, block, np.array([0.6, 0.4, 0.3, 0.45, switching, 0.95])):
        np.testing.assert_allclose(pieces, whole, rtol=1e-7, atol=1e-8)
