"""Directed motion: beside diffusing, each molecule moves at a steady speed along a heading of its own."""

from mcbench.core.errors import InputError
from mcbench.core.parameter import Parameter
from mcbench.core.processes import Motion, Noise, Path, Values
from mcbench.core.quantities import Quantity

SPEED = Quantity("speed", "speed", "µm/s")

_HEADING = 12
_FASTEST = 1e4  # beyond it float32 would round the diffusion away


class DirectedMotion(Motion):
    parameters = (
        Parameter("speed", "Speed along each track's own heading; may differ by state", 0, 1e6, "µm/s", several=True),
    )
    quantities = (SPEED,)
    streams = (_HEADING,)

    def check(self, values: Values) -> None:
        if max(values["speed"]) > _FASTEST:
            raise InputError(
                f"At this speed a molecule moves over {_FASTEST:,.0f} times √(D·dt) in a frame, which is the limit. "
                "A bare speed is in µm/s: for nanometres add nm/s."
            )

    def move(self, path: Path, noise: Noise, values: Values) -> Path:
        """Headings are spread evenly over all directions. A molecule keeps its heading when it switches."""
        xp, dims = path.steps.__array_namespace__(), path.steps.shape[1]
        # The offset gives even a draw of exactly zero a direction.
        heading = noise.normal(_HEADING, 1, dims) + 1e-12
        heading /= xp.sqrt((heading**2).sum(axis=1, keepdims=True))
        distances = xp.asarray(sum(speed * time for speed, time in zip(values["speed"], path.times, strict=True)))
        return path._replace(steps=path.steps + distances[:, None] * heading)

    def mean_square_step(self, values: Values) -> tuple[float, ...]:
        return tuple(speed**2 for speed in values["speed"])
