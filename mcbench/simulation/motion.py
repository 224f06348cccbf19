"""The blurred true motion of molecules between the frames in which they are seen."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float32, Int

from mcbench.numerics.fused import count_above, pick, running_sum, sum_rows
from mcbench.simulation.noise import Noise, Source
from mcbench.simulation.sampling import sample_frames
from mcbench.simulation.setting import Setting, Switching


class Motion(NamedTuple):
    first_frame: Float32[Array, " track"]  # -1 if the molecule is never seen
    lags: Float32[Array, "step track"]
    start: Float32[Array, "dim track"]
    steps: Float32[Array, "step dim track"]  # meaningless where the lag is 0
    states: Int[Array, "#position track"]  # a single row if they never switch


def steady_motion(noise: Noise, setting: Setting, rows: int, origin: Float32[Array, "dim track"]) -> Motion:
    """Molecules that keep their state: each step is drawn whole, however many frames it spans."""
    state = _first_state(noise, setting)
    life = jnp.inf if setting.hazards is None else 1 + jnp.floor(_endurance(noise) / pick(setting.hazards, state))
    first, lags = sample_frames(setting.sampling, noise, rows, life)
    free = noise.normal(Source.MOTION, rows + 1, len(origin))[1:]
    if setting.blur is None:
        steps = jnp.sqrt(lags)[:, None] * free
    else:
        steps = blurred_steps(free, noise.normal(Source.BLUR, rows + 1, len(origin)), lags, setting.blur)
    return Motion(first, lags, origin, jnp.sqrt(2 * pick(setting.diffusions, state))[None, None] * steps, state[None])


def blurred_steps(free: Any, shared: Any, lags: Any, blur: ArrayLike) -> Any:
    """From normal numbers for each step and each position, in units of √(2 D dt). Arrays are NumPy's or JAX's.

    Blur leaves a step the variance lag - 2R and gives neighbours the covariance R. A number shared by
    the two steps around each position does exactly that.
    """
    xp = lags.__array_namespace__()
    return xp.sqrt(xp.maximum(lags - 4 * blur, 0))[:, None] * free + xp.sqrt(blur) * (shared[1:] + shared[:-1])


def switching_motion(
    noise: Noise, setting: Setting, rows: int, origin: Float32[Array, "dim track"], span: int
) -> Motion:
    """Molecules that switch: `span` frames are simulated, dark ones too, and the seen ones picked out."""
    assert setting.switching
    switching, dims = setting.switching, len(origin)
    substeps = len(switching.weights)
    kicks = noise.normal(Source.MOTION, span * substeps, dims)
    sizes = [jnp.sqrt(2 * diffusion / substeps) for diffusion in setting.diffusions]
    if switching.places is None:
        states = _chain(noise, setting, switching, span * substeps)
    else:
        states = _by_place(switching, origin, kicks, sizes)

    size = pick(sizes, states).reshape(span, substeps, 1, -1).swapaxes(0, 1)
    moves = size * kicks.reshape(span, substeps, dims, -1).swapaxes(0, 1)
    start, steps = origin, sum_rows(moves)[:-1]
    if setting.blur is not None:
        weights, scatter = (jnp.stack(values)[:, None, None, None] for values in (switching.weights, switching.scatter))
        blurs = sum_rows(weights * moves) + jnp.sqrt(sum_rows(scatter * size**2)) * noise.normal(
            Source.BLUR, span, dims
        )
        start, steps = start + blurs[0], steps + jnp.diff(lax.optimization_barrier(blurs), axis=0)
    states = states[substeps // 2 :: substeps]

    first, lags = sample_frames(setting.sampling, noise, rows, _life(noise, setting, states))
    if setting.sampling.darkens is None:
        return Motion(first, lags, start, steps[:rows], states[: rows + 1])
    frames = running_sum(jnp.concatenate([jnp.maximum(first, 0)[None], lags])).astype(jnp.int32)
    path = jnp.pad(running_sum(steps), ((1, 0), (0, 0), (0, 0)))
    seen, states = lax.optimization_barrier(
        (
            jnp.take_along_axis(path, frames[:, None], 0, mode="clip"),
            jnp.take_along_axis(states, frames, 0, mode="clip"),
        )
    )
    return Motion(first, lags, start + seen[0], jnp.diff(seen, axis=0), states)


def _first_state(noise: Noise, setting: Setting) -> Int[Array, " track"]:
    return count_above(noise.uniform(Source.START)[0], setting.start)


def _chain(noise: Noise, setting: Setting, switching: Switching, count: int) -> Int[Array, "substep track"]:
    def advance(state: Array, chance: Array) -> tuple[Array, Array]:
        return count_above(chance, (pick(column, state) for column in zip(*switching.thresholds, strict=True))), state

    return lax.scan(advance, _first_state(noise, setting), noise.uniform(Source.SWITCH, count))[1]


def _by_place(switching: Switching, origin: Array, kicks: Array, sizes: list[Array]) -> Int[Array, "substep track"]:
    """Each substep has the state of the pixel that it starts in."""
    height, width = switching.places.shape

    def advance(position: Array, kick: Array) -> tuple[Array, Array]:
        pixels = jnp.floor(position / switching.pixel).astype(jnp.int32)
        state = switching.places[pixels[min(1, len(pixels) - 1)] % height, pixels[0] % width].astype(jnp.int32)
        return position + pick(sizes, state)[None] * kick, state

    return lax.scan(advance, origin, kicks)[1]


def _endurance(noise: Noise) -> Float32[Array, " track"]:
    """The summed hazard that each molecule survives."""
    return -jnp.log(noise.uniform(Source.LIFE)[0])


def _life(noise: Noise, setting: Setting, states: Int[Array, "frame track"]) -> ArrayLike:
    """Frames until each molecule is lost, at most the frames simulated."""
    if setting.hazards is None:
        return float(len(states))
    survived = running_sum(pick(setting.hazards, states[:-1])) <= _endurance(noise)[None]
    return 1 + sum_rows(survived.astype(jnp.float32))
