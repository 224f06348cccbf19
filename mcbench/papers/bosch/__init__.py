"""Bosch, Kanger and Subramaniam, Biophys. J. 2014: classifying two diffusion states."""
