"""Beyond the two papers: their settings with `pooled`, `population`, `switching` and the limits."""
