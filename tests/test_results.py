import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import mcbench
from mcbench import InputError

SPEC = {"methods": ["mle1", "cve"], "tracks": 500, "experiment": {"frames": 21}, "sweep": {"x": [1, 0.1, 10]}}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_saved_results_open_whole(tmp_path):
    populations = {"diffusion": [[2, 1], "4,1"], "x": [0.1, 1, 10]}
    spec = SPEC | {"experiment": {"frames": 21, "fraction": [0.5, 0.5]}, "sweep": populations}
    made, loaded = mcbench.sweep(spec, tmp_path, figures=False), mcbench.load(tmp_path)
    pd.testing.assert_frame_equal(made.table, loaded.table, check_exact=True)
    assert made.run == loaded.run == json.loads((tmp_path / "run.json").read_text())
    assert mcbench.Spec.read(loaded.run["spec"]).cells == mcbench.Spec.read(spec).cells
    cell = loaded.to_xarray().sel({"diffusion": "4.0,1.0", "x": 1, "method": "cve"})
    (row,) = made.table.query("diffusion == '4.0,1.0' and x == 1 and method == 'cve'").itertuples()
    assert (cell["rmse"], cell["rmse_mcse"], cell.attrs["frames"]) == (row.rmse, row.rmse_mcse, 21)


def test_the_same_run_may_repeat_and_a_different_one_touches_nothing(tmp_path):
    mcbench.sweep(SPEC, tmp_path, figures=False)
    before = contents(tmp_path)
    mcbench.sweep(SPEC, tmp_path, figures=False)
    for change, cause in (({"seed": 1}, "seed"), ({"sweep": {"x": [1]}}, "sweep")):
        with pytest.raises(InputError, match=f"different run .other {cause}"):
            mcbench.sweep(SPEC | change, tmp_path, progress=pytest.fail)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["results.csv", "rmse.png", "run.json"])
def test_files_from_elsewhere_are_left_alone(tmp_path, name):
    (tmp_path / name).write_text("precious")
    with pytest.raises(InputError, match=name):
        mcbench.sweep(SPEC, tmp_path)
    assert contents(tmp_path) == {name: b"precious"}


def test_overwrite_removes_the_old_figures_and_nothing_else(tmp_path):
    mcbench.sweep(SPEC, tmp_path, figures=False)
    mcbench.plot(tmp_path, metric="failed")
    (tmp_path / "notes.md").write_text("mine")
    mcbench.sweep(SPEC, tmp_path, seed=1, figures=False, overwrite=True)
    assert set(contents(tmp_path)) == {"results.csv", "run.json", "notes.md"}
    assert mcbench.load(tmp_path).run["seed"] == 1


def test_repeating_a_run_keeps_its_figures_and_plot_replaces_no_other_file(tmp_path):
    mcbench.sweep(SPEC, tmp_path, figures=False)
    mcbench.plot(tmp_path, metric="failed")
    (tmp_path / "rsd.png").write_text("mine")
    before = contents(tmp_path)
    mcbench.sweep(SPEC, tmp_path, figures=False)
    with pytest.raises(InputError, match=r"rsd\.png is not from this run"):
        mcbench.plot(tmp_path, metric="rsd")
    assert contents(tmp_path) == before


def test_a_running_sweep_holds_its_folder_and_so_does_its_saved_work(tmp_path):
    def intrude(*_):
        with pytest.raises(InputError, match="different run"):
            mcbench.sweep(SPEC, tmp_path, seed=1)
        for change in ({}, {"seed": 1, "overwrite": True}):
            with pytest.raises(InputError, match="Another run is using"):
                mcbench.sweep(SPEC, tmp_path, **change)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mcbench.sweep(SPEC, tmp_path, progress=intrude)
    with pytest.raises(InputError, match="was stopped"):
        mcbench.sweep(SPEC, tmp_path, seed=1)
    assert set(contents(tmp_path)) == {"run.json"}


@pytest.mark.parametrize("damage", [lambda t: t[:-1], lambda t: t.sort_values("x"), lambda t: t.drop(columns="rsd")])
def test_an_edited_table_is_refused_rather_than_misread(tmp_path, damage):
    damage(mcbench.sweep(SPEC, tmp_path, figures=False).table).to_csv(tmp_path / "results.csv", index=False)
    with pytest.raises(InputError, match="not as the sweep wrote it"):
        mcbench.load(tmp_path)


@pytest.mark.parametrize(
    ("axes", "at", "figures"),
    [
        ({}, {}, ["bias"]),
        ({"x": [0, 0.1, 100], "blinking": [0.3]}, {}, ["bias"]),
        ({"x": [1, 10], "blinking": [0, 0.5], "max_gap": [0, 1, 2, 3, 4]}, {}, ["bias", "bias_curves"]),
        ({"x": [1, 10], "blinking": [0, 0.5]}, {"blinking": "0.5"}, ["bias_blinking=0.5"]),
    ],
)
def test_plot_draws_any_number_of_axes(tmp_path, axes, at, figures):
    mcbench.sweep(SPEC | {"sweep": axes}, tmp_path, figures=False)
    paths = mcbench.plot(tmp_path, metric="bias", at=at)
    assert [path.name for path in paths] == [f"{name}.{kind}" for name in figures for kind in ("png", "pdf")]
    assert {path.read_bytes()[:4] for path in paths} == {b"\x89PNG", b"%PDF"}


@pytest.mark.parametrize(("name", "metric"), [("estimators", "rmse"), ("classifiers", "correctness")])
def test_format_1_opens_and_a_later_format_is_refused(tmp_path, name, metric):
    """These folders are as the first release wrote them. Never write them again."""
    folder = shutil.copytree(Path(__file__).parent / "fixtures/format-1" / name, tmp_path / name)
    written, loaded = pd.read_csv(folder / "results.csv"), mcbench.load(folder)
    cube = loaded.to_xarray()[f"{metric}_difference_mcse"]
    assert cube.dims == (*loaded.run["spec"]["sweep"], "method")
    assert cube.to_numpy().ravel() == pytest.approx(written[f"{metric}_difference_mcse"], nan_ok=True)
    assert all(path.stat().st_size for path in mcbench.plot(folder, metric=f"{metric}_difference"))
    (folder / "run.json").write_text(json.dumps(loaded.run | {"format": 2}))
    with pytest.raises(InputError, match="Upgrade mcbench"):
        mcbench.load(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tracks": 499}, "tracks"),
        ({"methods": ["cve"]}, "methods"),
        ({"experiment": {"frames": 21, "blinking": 0.1}}, "experiment"),
        ({"sweep": SPEC["sweep"] | {"blinking": [0.1, 0.2]}}, "sweep"),
        ({"sweep": SPEC["sweep"] | {"blinking": [0, 0.2]}, "tracks": 600, "reference": "cve"}, None),
    ],
)
def test_a_folder_takes_only_a_sweep_that_loses_none_of_its_results(tmp_path, change, cause):
    mcbench.sweep(SPEC, tmp_path, figures=False)
    if cause:
        with pytest.raises(InputError, match=f"different run .other {cause}"):
            mcbench.sweep(SPEC | change, tmp_path)
    else:
        assert mcbench.sweep(SPEC | change, tmp_path, figures=False).shape == mcbench.load(tmp_path).shape == (3, 2, 2)
