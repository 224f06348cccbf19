"""Figures, drawn from saved tables."""
