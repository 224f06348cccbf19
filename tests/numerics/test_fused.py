import jax
import jax.numpy as jnp
import numpy as np

from mcbench.numerics import fused


def test_vectorised_logarithm_has_every_digit():
    values = np.r_[np.geomspace(1e-300, 1e300, 999), np.linspace(0.5, 2, 999)]
    with jax.enable_x64():
        np.testing.assert_allclose(fused.log(jnp.asarray(values)), np.log(values), rtol=1e-15, atol=1e-15)
