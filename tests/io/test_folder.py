import pytest

import mcbench
from mcbench import InputError
from tests.experiments import SMALL_SPEC


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_same_run_may_repeat_and_a_different_one_touches_nothing(tmp_path):
    mcbench.sweep(SMALL_SPEC, tmp_path, figures=False)
    before = contents(tmp_path)
    mcbench.sweep(SMALL_SPEC, tmp_path, figures=False)
    for change, cause in (({"seed": 1}, "seed"), ({"sweep": {"x": [1]}}, "sweep")):
        with pytest.raises(InputError, match=f"different run .other {cause}"):
            mcbench.sweep(SMALL_SPEC | change, tmp_path, progress=pytest.fail)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["results.csv", "rmse.png", "run.json"])
def test_files_from_elsewhere_are_left_alone(tmp_path, name):
    (tmp_path / name).write_text("precious")
    with pytest.raises(InputError, match=name):
        mcbench.sweep(SMALL_SPEC, tmp_path)
    assert contents(tmp_path) == {name: b"precious"}


def test_overwrite_removes_the_old_figures_and_nothing_else(tmp_path):
    mcbench.sweep(SMALL_SPEC, tmp_path, figures=False)
    mcbench.plot(tmp_path, metric="failed")
    (tmp_path / "notes.md").write_text("mine")
    mcbench.sweep(SMALL_SPEC, tmp_path, seed=1, figures=False, overwrite=True)
    assert set(contents(tmp_path)) == {"results.csv", "run.json", "notes.md"}
    assert mcbench.load(tmp_path).run["seed"] == 1


def test_repeating_a_run_keeps_its_figures_and_plot_replaces_no_other_file(tmp_path):
    mcbench.sweep(SMALL_SPEC, tmp_path, figures=False)
    mcbench.plot(tmp_path, metric="failed")
    (tmp_path / "rsd.png").write_text("mine")
    before = contents(tmp_path)
    mcbench.sweep(SMALL_SPEC, tmp_path, figures=False)
    with pytest.raises(InputError, match=r"rsd\.png is not from this run"):
        mcbench.plot(tmp_path, metric="rsd")
    assert contents(tmp_path) == before


def test_a_running_sweep_holds_its_folder_and_so_does_its_saved_work(tmp_path):
    def intrude(*_):
        with pytest.raises(InputError, match="different run"):
            mcbench.sweep(SMALL_SPEC, tmp_path, seed=1)
        for change in ({}, {"seed": 1, "overwrite": True}):
            with pytest.raises(InputError, match="Another run is using"):
                mcbench.sweep(SMALL_SPEC, tmp_path, **change)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mcbench.sweep(SMALL_SPEC, tmp_path, progress=intrude)
    with pytest.raises(InputError, match="was stopped"):
        mcbench.sweep(SMALL_SPEC, tmp_path, seed=1)
    assert set(contents(tmp_path)) == {"run.json"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tracks": 499}, "tracks"),
        ({"methods": ["cve"]}, "methods"),
        ({"experiment": {"frames": 21, "blinking": 0.1}}, "experiment"),
        ({"sweep": SMALL_SPEC["sweep"] | {"blinking": [0.1, 0.2]}}, "sweep"),
        ({"sweep": SMALL_SPEC["sweep"] | {"blinking": [0, 0.2]}, "tracks": 600, "reference": "cve"}, None),
    ],
)
def test_a_folder_takes_only_a_sweep_that_loses_none_of_its_results(tmp_path, change, cause):
    mcbench.sweep(SMALL_SPEC, tmp_path, figures=False)
    if cause:
        with pytest.raises(InputError, match=f"different run .other {cause}"):
            mcbench.sweep(SMALL_SPEC | change, tmp_path)
    else:
        assert (
            mcbench.sweep(SMALL_SPEC | change, tmp_path, figures=False).shape
            == mcbench.load(tmp_path).shape
            == (3, 2, 2)
        )
