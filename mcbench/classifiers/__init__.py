"""Classifiers of diffusion states, a file each. `registry.py` lists them."""
