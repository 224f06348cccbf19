"""How often `mle2` misses a brute-force maximum by over 0.001: python -m benchmarks.accuracy"""

import itertools

import numpy as np

from benchmarks.timing import print_table
from tests.internals import mle2_shortfalls

X = (0, 0.01, 0.1, 1, 10, 100)
BLINKING_AND_BLUR = ((0, 0), (0.3, 0), (0.5, 1 / 6))


def misses(length, dtype):
    """The share missed in the worst cell and in all, each cell having 20,000 tracks with 20 patterns of gaps."""
    rng = np.random.default_rng(length)
    cells = itertools.product(X, BLINKING_AND_BLUR)
    shares = [np.mean(~(mle2_shortfalls(rng, length, x, *rest, 2, dtype, 20, 1000) < 1e-3)) for x, rest in cells]
    return f"{max(shares):.3%}", f"{np.mean(shares):.4%}"


if __name__ == "__main__":
    print_table(
        ("Steps", "float32, worst cell", "float32, all", "float64, worst cell", "float64, all"),
        *((length, *misses(length, "float32"), *misses(length, "float64")) for length in (5, 10, 20, 60, 200)),
    )
