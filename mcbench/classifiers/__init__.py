"""Classifiers of diffusion states, a file each, and what they share. `mcbench.core.registry` names them.

A classifier has `fit(data, states, options)`, which returns a `Fit` or raises `Undetermined`, and
`label(block, parameters)`, which gives each step a state or `UNLABELLED`.
"""
