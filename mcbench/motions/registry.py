"""The kinds of motion, in the order in which they are applied."""

from mcbench.core.processes import Motion
from mcbench.motions import directed

MOTIONS: tuple[Motion, ...] = (directed.DirectedMotion(),)
