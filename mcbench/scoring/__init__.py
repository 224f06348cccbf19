"""From answers and the truth to metrics with Monte Carlo errors."""
