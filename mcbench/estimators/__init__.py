"""Estimators of D, a file each. `mcbench.registry` names them."""
