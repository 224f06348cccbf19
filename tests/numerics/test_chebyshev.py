import jax.numpy as jnp
import numpy as np

from mcbench.numerics import chebyshev


def test_minimiser_takes_the_lower_of_two_minima_and_returns_ends_exactly():
    t = chebyshev.nodes(10)
    wells = [(t**2 - 0.25) ** 2 + tilt * t for tilt in (0.01, -0.01)]
    found = chebyshev.minimise(jnp.asarray(np.column_stack([*wells, t, -(t**3), (t - 0.999) ** 2])))
    well = np.roots([4, 0, -1, 0.01]).real.min()
    np.testing.assert_allclose(found, [well, -well, -1, 1, 0.999], atol=1e-4)
    assert found[2:4].tolist() == [-1, 1]
