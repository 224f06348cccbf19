"""Forward-backward for a hidden Markov chain, whatever its emissions."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from mcbench.numerics.fused import log, sum_axes, sum_rows
from mcbench.numerics.pieces import filter_scan
from mcbench.numerics.schedule import barrier


class Posterior(NamedTuple):
    states: Float[Array, "step state track"]  # 0 in padding
    transitions: Float[Array, "state state track"]  # expected counts
    log_evidence: Float[Array, " track"]


def forward_backward(
    log_emissions: Float[Array, "step state track"],
    valid: Bool[Array, "step track"],
    start: Float[Array, " state"],
    transition: Float[Array, "state state"],
) -> Posterior:
    """`start` and the rows of `transition` must be positive, but need not add up to one."""
    count = len(start)
    highest = log_emissions[:, 0]
    for state in range(1, count):
        highest = jnp.maximum(highest, log_emissions[:, state])
    emissions = barrier(jnp.exp(log_emissions - highest[:, None]))

    def spread(weights: Array, matrix: Array) -> Array:
        return sum(matrix[state][:, None] * weights[state][None] for state in range(count)) / sum_rows(weights)[None]

    def forward(predicted: Array, emission: Array) -> tuple[Array, Array]:
        return spread(predicted * barrier(emission), transition), predicted

    def backward(ahead: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        emission, is_step = barrier(row)
        return jnp.where(is_step[None], spread(ahead * emission, transition.T), 1), ahead

    ones = jnp.ones_like(emissions[0])
    predicted = filter_scan(forward, ones * start[:, None], emissions)
    ahead = filter_scan(backward, ones, (emissions, valid), reverse=True)

    filtered = predicted * emissions
    evidence = barrier(sum_axes(filtered))
    joint = filtered * ahead
    states = barrier(jnp.where(valid[:, None], joint / sum_axes(joint)[:, None], 0))
    leaving, entering = barrier(((filtered / evidence[:, None])[:-1], (states / predicted)[1:]))
    pairs = jnp.stack(
        [jnp.stack([sum_rows(leaving[:, i] * entering[:, j]) for j in range(count)]) for i in range(count)]
    )
    return Posterior(states, transition[..., None] * pairs, sum_rows(jnp.where(valid, log(evidence) + highest, 0)))
