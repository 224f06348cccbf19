"""The effects, in the order in which they are applied."""

from mcbench.core.processes import Effect
from mcbench.effects import mislinks, sigma_spread

EFFECTS: tuple[Effect, ...] = (
    sigma_spread.SigmaSpread(),
    mislinks.Mislinks(),
)
