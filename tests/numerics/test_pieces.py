import jax
import numpy as np
import pytest

from mcbench.classifiers.switching.kernels import gradients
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
    transition = np.array([[1 - switching, switching], [switching, 1 - switching]])
    values = [0.6, 0.4], [0.3, 0.3], [0.5, 0.5], transition, [0.95, 0.98], [0.05, 0.02]
    chain, reach = smoother.Chain(*(np.array(each)[..., None] for each in values)), smoother.Reach(60.0, 60.0)

    def kernel(block, chain):
        plain = hmm.forward_backward(-(block.steps**2), block.spans != 0, chain.start[:, 0], chain.transition[..., 0])
        chances = smoother.state_probabilities(block, chain, reach, 1) * (block.spans != 0)[:, None]
        return plain, chances, gradients(1, True)(block, chain, reach)

    for whole, pieces in both_ways(kernel, block, chain):
        np.testing.assert_allclose(pieces, whole, rtol=1e-7, atol=1e-8)
