"""Kinds of motion beyond free diffusion, a file each. `registry.py` lists them."""
