"""An experiment as the numbers that the simulator takes: lengths in √(D·dt) for the largest D, time in frames."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Self, TypeVar

import jax
import numpy as np

from mcbench.config.experiment import Experiment
from mcbench.config.states import Places
from mcbench.core.model import Model
from mcbench.core.processes import Effect, Motion, Process, Values
from mcbench.simulation.sampling import Sampling

Numbers = tuple[float, ...]
Kind = TypeVar("Kind", bound=Process)


class Transitions(NamedTuple):
    """How the state changes from one substep to the next."""

    thresholds: tuple[Numbers, ...]  # from each state, the cumulative chances of all next states but the last
    places: Any  # `Places`, or None for a chain; its image once the setting is `for_device`
    pixel: float
    weights: Numbers  # share of each substep's motion that a frame's blurred position includes
    scatter: Numbers  # what that leaves of the blur's variance, over the substep's own

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        states, count = experiment.states, experiment.substeps
        rows = () if states.places else states.transition(experiment.interval / count).tolist()
        pixel = states.places.pixel / experiment.step_length if states.places else 0.0
        # Motion at time t into the frame counts 1 - t / exposure towards the mean position.
        open_for = 6 * experiment.blur
        left = np.maximum(1 - np.arange(count + 1) / count / open_for, 0) if open_for else np.zeros(count + 1)
        mean, square = (-np.diff(left**power) * open_for * count / power for power in (2, 3))
        scatter = np.maximum(square - mean**2, 0)
        return cls(tuple(map(_cumulative, rows)), states.places, pixel, tuple(mean), tuple(scatter))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Applied(Generic[Kind]):
    """A motion or an effect, with its values in the order of its parameters."""

    process: Kind = field(metadata={"static": True})
    numbers: tuple[Any, ...]

    @property
    def values(self) -> Values:
        return {parameter.name: value for parameter, value in zip(self.process.parameters, self.numbers, strict=True)}


class Setting(NamedTuple):
    """Everything about an experiment but the sizes of D and σ. Cells that share it share their walks.

    What an experiment lacks is None or empty, and is left out of the compiled program.
    """

    sampling: Sampling
    start: Numbers  # cumulative chances of all first states but the last
    switching: Transitions | None
    diffusions: Numbers  # over the largest
    sigmas: Numbers  # over the largest
    hazards: Numbers | None  # -ln(chance to survive a frame)
    blur: float | None
    field: Numbers  # extent along each axis
    motions: tuple[Applied[Motion], ...]
    effects: tuple[Applied[Effect], ...]

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        states, unit = experiment.states, experiment.step_length or 1
        sigmas, losses = experiment.by_state("sigma"), experiment.by_state("bleaching")
        extent = (experiment.field, experiment.field, 0.0)
        if states.places and not experiment.field:
            height, width = states.places.image.shape
            extent = (width * states.places.pixel, (height if height > 1 else width) * states.places.pixel, 0.0)

        def applied(process: Kind) -> Applied[Kind]:
            return Applied(process, tuple(experiment.values_of(process).values()))

        return cls(
            Sampling.of(experiment),
            _cumulative(states.start),
            Transitions.of(experiment) if states.switches else None,
            tuple(diffusion / (max(experiment.diffusions) or 1) for diffusion in experiment.diffusions),
            tuple(sigma / max(sigmas) if any(sigmas) else 1.0 for sigma in sigmas),
            tuple(max(-math.log1p(-chance), 1e-30) for chance in losses) if any(losses) else None,
            experiment.blur or None,
            tuple(side / unit for side in extent[: experiment.dims]),
            tuple(applied(motion) for motion in experiment.motions),
            tuple(applied(process) for process in experiment.processes if isinstance(process, Effect)),
        )

    @property
    def by_state(self) -> dict[str, Numbers]:
        """The true quantities that a state fixes."""
        moving = {each.name: motion.values[each.name] for motion in self.motions for each in motion.process.quantities}
        return {"diffusion": self.diffusions} | moving

    def for_device(self) -> Self:
        return jax.tree.map(lambda leaf: leaf.image if isinstance(leaf, Places) else np.float32(leaf), self)


def true_model(experiment: Experiment, occupancy: np.ndarray) -> Model:
    """The experiment as a classifier would describe it, in the simulator's units.

    Classifiers know only free diffusion, so a state with another motion gets the D that makes steps as long.
    """
    states, diffusions = experiment.states, np.array(experiment.diffusions)
    if experiment.motions:
        diffusions = np.array(experiment.mean_square_steps) / (2 * experiment.dims * experiment.interval)
    rates = np.zeros((len(occupancy),) * 2) if states.rates is None else states.rates * experiment.interval
    losses = np.array(experiment.by_state("bleaching"))
    model = Model(
        diffusions / max(experiment.diffusions),
        (np.array(experiment.sigmas) / experiment.step_length) ** 2,
        occupancy,
        np.array(states.start),
        None if states.places else rates,
        -np.log1p(-losses) if np.ptp(losses) else None,  # an even loss says nothing about the states
        exact=not (states.places or (states.switches and experiment.substeps > 1)),
    )
    for process in experiment.processes:
        model = process.in_model(model, experiment.values_of(process))
    return model


def _cumulative(chances: Numbers) -> Numbers:
    return tuple(itertools.accumulate(chances[:-1]))
