"""Runs of equal labels: a least duration, and lifetimes."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from mcbench.core.methods import UNLABELLED
from mcbench.numerics.schedule import scan


def enforce_duration(labels: Int[Array, "step track"], least: Int[Array, ""]) -> Int[Array, "step track"]:
    """Give runs of fewer than `least` steps the state of the long run before them, or else of the one after.

    A track with no long run keeps its labels.
    """
    nothing = jnp.full_like(labels[0], UNLABELLED)

    def lengths(reverse: bool) -> Array:
        def extend(run: tuple[Array, Array], label: Array) -> tuple[tuple[Array, Array], Array]:
            length = jnp.where(label == run[0], run[1] + 1, 1)
            return (label, length), length

        return scan(extend, (nothing, jnp.zeros(nothing.shape, jnp.int32)), labels, reverse=reverse)[1]

    def fill(values: Array, reverse: bool) -> Array:
        def carry(last: Array, value: Array) -> tuple[Array, Array]:
            return (jnp.where(value == UNLABELLED, last, value),) * 2

        return scan(carry, nothing, values, reverse=reverse)[1]

    lasting = jnp.where(lengths(False) + lengths(True) - 1 >= least, labels, UNLABELLED)
    filled = fill(fill(lasting, False), True)
    return jnp.where((labels == UNLABELLED) | (filled == UNLABELLED), labels, filled)


def lifetimes(transitions: Float[np.ndarray, "*batch state state"]) -> Float[np.ndarray, "*batch state"]:
    """Mean time in each state, in frames, from counts of the labels one frame apart.

    Every frame at risk counts, and only the exits that were seen, which allows for runs cut by a
    track's ends. The matrix logarithm allows for visits too short to span a frame. A lifetime is NaN
    if its state was never left, or if the labels keep no memory from frame to frame.
    """
    identity = np.eye(transitions.shape[-1])
    at_risk = transitions.sum(axis=-1, keepdims=True)
    values, vectors = np.linalg.eig(np.where(at_risk > 0, transitions / np.maximum(at_risk, 1e-300), identity))
    remembers = (values.real > 1e-9).all(axis=-1, keepdims=True)
    logs = np.log(np.where(remembers, values, 1).astype(complex))
    leaving = -np.einsum("...ij,...j,...ji->...i", vectors, logs, np.linalg.pinv(vectors)).real
    left = (transitions * (1 - identity)).sum(axis=-1) >= 0.5
    return 1 / np.where(left & (leaving > 0), leaving, np.nan)
