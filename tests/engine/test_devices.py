import jax
import pytest

import mcbench
from mcbench.engine.compiling import Program
from tests.experiments import PLANNED


def test_asking_for_an_absent_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr("jax.default_backend", lambda: "cpu")
    with pytest.raises(mcbench.InputError, match="no GPU"):
        mcbench.precision(PLANNED, device="gpu")


@pytest.mark.parametrize("kind", [jax.errors.JaxRuntimeError, ValueError])
@pytest.mark.parametrize("verb", [mcbench.estimate, mcbench.classify, lambda _: mcbench.precision(PLANNED)])
def test_every_verb_explains_a_device_that_is_out_of_memory(monkeypatch, verb, kind):
    def refuse(*_):
        raise kind("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 3.4GiB.")

    tracks = mcbench.simulate(PLANNED, 100)
    monkeypatch.setattr(Program, "__call__", refuse)
    with pytest.raises(mcbench.InputError, match="ran out of memory"):
        verb(tracks)
