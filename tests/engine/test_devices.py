import pytest

import mcbench
from tests.experiments import PLANNED


def test_asking_for_an_absent_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr("jax.default_backend", lambda: "cpu")
    with pytest.raises(mcbench.InputError, match="no GPU"):
        mcbench.precision(PLANNED, device="gpu")
