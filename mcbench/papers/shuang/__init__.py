"""Shuang et al., Langmuir 2013: diffusion coefficients from short tracks with photoblinking."""
