"""The kinds of motion, in the order in which they are applied."""

from mcbench.core.processes import Motion

MOTIONS: tuple[Motion, ...] = ()
