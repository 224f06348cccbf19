"""Runs kernels on tracks, simulated or measured: shapes, compilation, devices and data sets. It names no method."""
