from functools import partial

import numpy as np

from mcbench.plugins import fingerprint


def test_the_digest_follows_helpers_and_values_and_nothing_else():
    def digest(code):
        scope = {"np": np, "partial": partial}
        exec(code, scope)
        return fingerprint.digest(scope["method"])

    code = "W = np.ones(3)\ndef helper(s): return s * W\ndef f(steps, k): return helper(steps) + k\n"
    code += "method = partial(f, k=1)"
    assert digest(code) == digest("# a comment\nunused = 5\n" + code)
    changed = [code.replace(*change) for change in (("ones", "zeros"), ("s * W", "s / W"), ("k=1", "k=2"))]
    assert len({*map(digest, [code, *changed])}) == 4
