"""The tracker links a spot of another molecule. The track then goes on from the true one."""

from mcbench.core.errors import InputError
from mcbench.core.model import Model
from mcbench.core.parameter import Parameter
from mcbench.core.processes import Effect, LinkedSpots, Noise, Values

_WRONG, _OFFSET = 10, 11


class Mislinks(Effect):
    parameters = (
        Parameter("mislinks", "Share of spots that belong to another molecule", 0, 0.5, default=0.0),
        Parameter("mislink_distance", "Standard deviation per axis of a mislinked spot's offset", 0, 1e4, "µm"),
    )
    streams = _WRONG, _OFFSET

    def check(self, values: Values) -> None:
        if not values["mislink_distance"]:
            raise InputError("mislinks needs mislink_distance, the typical offset of a wrong spot.")

    def distort(self, spots: LinkedSpots, noise: Noise, values: Values) -> LinkedSpots:
        xp, (rows, dims, _) = spots.steps.__array_namespace__(), spots.steps.shape
        wrong = noise.uniform(_WRONG, rows + 1) < values["mislinks"]
        offsets = xp.where(wrong[:, None], values["mislink_distance"] * noise.normal(_OFFSET, rows + 1, dims), 0)
        return spots._replace(start=spots.start + offsets[0], steps=spots.steps + xp.diff(offsets, axis=0))

    def in_model(self, model: Model, values: Values) -> Model:
        return model._replace(mislinks=(values["mislinks"], values["mislink_distance"] ** 2))
