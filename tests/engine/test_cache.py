import jax
import numpy as np

from mcbench.classifiers.switching.kernels import gradients
from mcbench.engine import cache as kept
from mcbench.estimators.registry import ESTIMATORS
from mcbench.plugins.lookup import find_method


def test_a_program_is_compiled_once_and_a_damaged_one_again(tmp_path, monkeypatch):
    monkeypatch.setenv("MCBENCH_CACHE", str(tmp_path))
    lowered, one = [], np.ones(3, "float32")

    def run():
        def lower():
            lowered.append(True)
            return jax.jit(lambda values: 2 * values).lower(one)

        return kept.executable("double", jax.devices()[0], lower)(one).tolist(), len(lowered)

    assert run() == run() == ([2, 2, 2], 1)
    (path,) = tmp_path.glob("*/*")
    path.write_bytes(path.read_bytes()[:-1])
    assert run() == run() == ([2, 2, 2], 2)


def test_a_name_tells_closures_apart_and_users_code_has_none():
    names = [kept.name_of(gradients(*settings)) for settings in ((1, True), (2, True), (2, False))]
    assert len(set(names)) == 3 and None not in names
    assert kept.name_of(ESTIMATORS["mle2"]) != kept.name_of(ESTIMATORS["cve"])
    assert kept.name_of(lambda block: block) is kept.name_of(find_method(lambda steps, mask: 1, ESTIMATORS)) is None
