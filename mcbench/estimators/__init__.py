"""Estimators of D, a file each. `mcbench.core.registry` names them."""
