"""The simulator, in three stages that sweeps reuse: random numbers, a walk, and its observation."""
