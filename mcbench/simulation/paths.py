"""The blurred true paths of molecules between the frames in which they are seen."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float32, Int

from mcbench.core.processes import Noise, Path
from mcbench.numerics.fused import count_above, pick, running_sum, sum_rows
from mcbench.numerics.schedule import barrier, scan
from mcbench.simulation.noise import Stream
from mcbench.simulation.sampling import sample_frames
from mcbench.simulation.setting import Setting, Transitions


class Molecules(NamedTuple):
    first_frame: Float32[Array, " track"]  # -1 if the molecule is never seen
    spans: Float32[Array, "step track"]
    start: Float32[Array, "dim track"]
    steps: Float32[Array, "step dim track"]  # meaningless where the span is 0
    states: Int[Array, "#position track"]  # a single row if they never switch


def steady_molecules(noise: Noise, setting: Setting, rows: int, origin: Float32[Array, "dim track"]) -> Molecules:
    """Molecules that keep their state: each step is drawn whole, however many frames it spans."""
    state = _first_state(noise, setting)
    life = jnp.inf if setting.hazards is None else 1 + jnp.floor(_endurance(noise) / pick(setting.hazards, state))
    first, spans = sample_frames(setting.sampling, noise, rows, life)
    free = noise.normal(Stream.MOTION, rows + 1, len(origin))[1:]
    if setting.blur is None:
        steps = jnp.sqrt(spans)[:, None] * free
    else:
        steps = blurred_steps(free, noise.normal(Stream.BLUR, rows + 1, len(origin)), spans, setting.blur)
    times = tuple(jnp.where(state[None] == each, spans, 0) for each in range(len(setting.diffusions)))
    path = Path(jnp.sqrt(2 * pick(setting.diffusions, state))[None, None] * steps, times)
    return Molecules(first, spans, origin, _moved(path, noise, setting), state[None])


def blurred_steps(free: Any, shared: Any, spans: Any, blur: ArrayLike) -> Any:
    """From normal numbers for each step and each position, in units of √(2 D dt). Arrays are NumPy's or JAX's.

    Blur leaves a step the variance span - 2R and gives neighbours the covariance R. A number shared by
    the two steps around each position does exactly that.
    """
    xp = spans.__array_namespace__()
    return xp.sqrt(xp.maximum(spans - 4 * blur, 0))[:, None] * free + xp.sqrt(blur) * (shared[1:] + shared[:-1])


def switching_molecules(
    noise: Noise, setting: Setting, rows: int, origin: Float32[Array, "dim track"], frames: int
) -> Molecules:
    """Molecules that switch: every one of the `frames` is simulated, dark ones too, and the seen ones picked out."""
    assert setting.switching
    switching, dims = setting.switching, len(origin)
    substeps = len(switching.weights)
    kicks = noise.normal(Stream.MOTION, frames * substeps, dims)
    sizes = [jnp.sqrt(2 * diffusion / substeps) for diffusion in setting.diffusions]
    if switching.places is None:
        states = _chain(noise, setting, switching, frames * substeps)
    else:
        states = _by_place(switching, origin, kicks, sizes)

    def by_substep(values: Array) -> Float32[Array, "substep frame dim track"]:
        return values.reshape(frames, substeps, -1, values.shape[-1]).swapaxes(0, 1)

    weights, scatter = (jnp.stack(values)[:, None, None, None] for values in (switching.weights, switching.scatter))
    size = by_substep(pick(sizes, states))
    moves = size * by_substep(kicks)
    start, steps = origin, sum_rows(moves)[:-1]
    if setting.blur is not None:
        scattered = jnp.sqrt(sum_rows(scatter * size**2)) * noise.normal(Stream.BLUR, frames, dims)
        blurs = sum_rows(weights * moves) + scattered
        start, steps = start + blurs[0], steps + jnp.diff(barrier(blurs), axis=0)

    def time_in(state: int) -> Float32[Array, "step track"]:
        """A blurred position includes the same share of each substep's time as of its motion."""
        times = by_substep((states == state).astype(jnp.float32) / substeps)
        return (sum_rows(times)[:-1] + jnp.diff(sum_rows(weights * times), axis=0))[:, 0]

    if setting.motions:
        steps = _moved(Path(steps, tuple(map(time_in, range(len(sizes))))), noise, setting)
    return _seen(noise, setting, rows, start, steps, states[substeps // 2 :: substeps])


def _moved(path: Path, noise: Noise, setting: Setting) -> Float32[Array, "step dim track"]:
    for motion in setting.motions:
        path = motion.process.move(path, noise, motion.values)
    return path.steps


def _seen(noise: Noise, setting: Setting, rows: int, start: Array, steps: Array, states: Array) -> Molecules:
    """From a step and a state for every frame, those between the frames that are seen."""
    first, spans = sample_frames(setting.sampling, noise, rows, _life(noise, setting, states))
    if setting.sampling.darkens is None:
        return Molecules(first, spans, start, steps[:rows], states[: rows + 1])
    frames = running_sum(jnp.concatenate([jnp.maximum(first, 0)[None], spans])).astype(jnp.int32)
    path = jnp.pad(running_sum(steps), ((1, 0), (0, 0), (0, 0)))
    seen, states = barrier(
        (
            jnp.take_along_axis(path, frames[:, None], 0, mode="clip"),
            jnp.take_along_axis(states, frames, 0, mode="clip"),
        )
    )
    return Molecules(first, spans, start + seen[0], jnp.diff(seen, axis=0), states)


def _first_state(noise: Noise, setting: Setting) -> Int[Array, " track"]:
    return count_above(noise.uniform(Stream.START)[0], setting.start)


def _chain(noise: Noise, setting: Setting, switching: Transitions, count: int) -> Int[Array, "substep track"]:
    def advance(state: Array, chance: Array) -> tuple[Array, Array]:
        return count_above(chance, (pick(column, state) for column in zip(*switching.thresholds, strict=True))), state

    return scan(advance, _first_state(noise, setting), noise.uniform(Stream.SWITCH, count))[1]


def _by_place(switching: Transitions, origin: Array, kicks: Array, sizes: list[Array]) -> Int[Array, "substep track"]:
    """Each substep has the state of the pixel that it starts in."""
    height, width = switching.places.shape

    def advance(position: Array, kick: Array) -> tuple[Array, Array]:
        pixels = jnp.floor(position / switching.pixel).astype(jnp.int32)
        state = switching.places[pixels[min(1, len(pixels) - 1)] % height, pixels[0] % width].astype(jnp.int32)
        return position + pick(sizes, state)[None] * kick, state

    return scan(advance, origin, kicks)[1]


def _endurance(noise: Noise) -> Float32[Array, " track"]:
    """The summed hazard that each molecule survives."""
    return -jnp.log(noise.uniform(Stream.LIFE)[0])


def _life(noise: Noise, setting: Setting, states: Int[Array, "frame track"]) -> ArrayLike:
    """Frames until each molecule is lost, at most the frames simulated."""
    if setting.hazards is None:
        return float(len(states))
    survived = running_sum(pick(setting.hazards, states[:-1])) <= _endurance(noise)[None]
    return 1 + sum_rows(survived.astype(jnp.float32))
