"""Runs methods on blocks of tracks: shapes, compilation, devices, threads and scores."""
