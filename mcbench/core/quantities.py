"""What can be estimated, and how it converts between the blocks' units and µm and seconds."""

from typing import NamedTuple

# The powers of length and of time in each unit.
_DIMENSIONS = {"": (0, 0), "frames": (0, 0), "µm": (1, 0), "s": (0, 1), "µm/s": (1, -1), "µm²/s": (2, -1)}


class Quantity(NamedTuple):
    """`name` is that of its parameter and its columns. `symbol` stands for it in sentences and figures."""

    name: str
    symbol: str
    unit: str = ""


DIFFUSION = Quantity("diffusion", "D", "µm²/s")
SIGMA = Quantity("sigma", "σ", "µm")
OCCUPANCY = Quantity("occupancy", "share of steps")
LIFETIME = Quantity("lifetime", "lifetime", "s")


class Units(NamedTuple):
    """The units inside a block."""

    length: float  # µm
    frame: float  # s

    def of(self, unit: str) -> float:
        """The factor that takes a value inside a block to `unit`."""
        length, time = _DIMENSIONS[unit]
        return self.length**length / self.frame**-time
