import numpy as np
import pytest

import mcbench
from mcbench import InputError

SPEC = {"experiment": {"frames": 6}, "tracks": 50, "reference": "cve"}


def by_numpy(path):
    return lambda steps, dt: np.mean(steps**2) / dt * float(path.read_text())


def by_jax(path):
    return lambda steps, mask, dt: (steps**2).sum() / mask.sum() / dt * float(path.read_text())


def swept(spec, folder, **options):
    return mcbench.sweep(spec, folder, figures=False, **options).table.set_index("method")["bias"]


def test_a_changed_attribute_makes_another_method(tmp_path):
    def mine(steps, dt):
        return mine.k * np.mean(steps**2) / dt

    spec, mine.k = SPEC | {"methods": ["cve", mine]}, 1
    before, mine.k = swept(spec, tmp_path), 2
    with pytest.raises(InputError, match="other code of mine"):
        swept(spec, tmp_path)
    assert swept(spec, tmp_path, overwrite=True)["mine"] + 1 == pytest.approx(2 * (before["mine"] + 1))


@pytest.mark.parametrize("method", [by_numpy, by_jax])
def test_overwrite_sees_a_changed_data_file_even_if_it_is_stopped(tmp_path, method):
    def stop(*_):
        raise KeyboardInterrupt

    factor, out = tmp_path / "factor.txt", tmp_path / "run"
    spec = mcbench.Spec(**SPEC, methods={"cve": "cve", "mine": method(factor)})
    factor.write_text("1")
    before = swept(spec, out)
    mcbench.plot(out, metric="failed")
    factor.write_text("2")
    with pytest.raises(KeyboardInterrupt):
        swept(spec, out, overwrite=True, progress=stop)
    assert swept(spec, out)["mine"] + 1 == pytest.approx(2 * (before["mine"] + 1))
    factor.write_text("3")
    assert swept(spec, out, overwrite=True)["mine"] + 1 == pytest.approx(3 * (before["mine"] + 1))
    assert not (out / "failed.png").exists()


def test_overwrite_keeps_the_work_of_built_in_methods(tmp_path):
    swept(SPEC | {"methods": ["cve", "mle1"]}, tmp_path)
    swept(SPEC | {"methods": "cve"}, tmp_path, overwrite=True, progress=pytest.fail)


def test_estimate_traces_a_method_again_to_overwrite(tmp_path):
    factor, tracks = tmp_path / "factor.txt", mcbench.simulate(mcbench.Experiment(frames=6), 20)
    method, found = by_jax(factor), []
    for text in "12":
        factor.write_text(text)
        estimates = mcbench.estimate(tracks, method, out=tmp_path / "run", report=False, overwrite=True)
        found.append(estimates.table["diffusion"])
    np.testing.assert_allclose(found[1], 2 * found[0])
