import itertools

import jax
import numpy as np

from mcbench.likelihood.hmm import forward_backward


def test_forward_backward_equals_all_paths_enumerated():
    rng = np.random.default_rng(0)
    logs, start, transition = 5 * rng.normal(size=(10, 3, 1)), rng.random(3), rng.random((3, 3))
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    weights = (
        start[paths[:, 0]] * transition[paths[:, :-1], paths[:, 1:]].prod(1) * np.exp(logs[range(6), paths, 0].sum(1))
    )
    marks = np.eye(3)[paths]
    with jax.enable_x64():
        found = jax.jit(forward_backward)(logs, np.arange(10)[:, None] < 6, start, transition)
        found = jax.tree.map(lambda array: np.asarray(array)[..., 0], found)
    np.testing.assert_allclose(found.log_evidence, np.log(weights.sum()))
    np.testing.assert_allclose(found.states, np.pad(np.average(marks, 0, weights), ((0, 4), (0, 0))))
    pairs = np.einsum("pti,ptj->pij", marks[:, :-1], marks[:, 1:])
    np.testing.assert_allclose(found.transitions, np.average(pairs, 0, weights))
