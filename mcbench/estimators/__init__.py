"""Estimators, a file each. `registry.py` lists them."""
