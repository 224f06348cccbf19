"""A spec as tasks: what is left to compute, where it runs, and when a cell has enough tracks."""
