import json
import shutil

import pandas as pd
import pytest

import mcbench
from mcbench import InputError
from tests.experiments import SMALL_SPEC
from tests.helpers import ROOT


def test_saved_results_open_whole(tmp_path):
    populations = {"diffusion": [[2, 1], "4,1"], "x": [0.1, 1, 10]}
    spec = SMALL_SPEC | {"experiment": {"frames": 21, "fraction": [0.5, 0.5]}, "sweep": populations}
    made, loaded = mcbench.sweep(spec, tmp_path, figures=False), mcbench.load(tmp_path)
    pd.testing.assert_frame_equal(made.table, loaded.table, check_exact=True)
    assert made.run == loaded.run == json.loads((tmp_path / "run.json").read_text())
    assert mcbench.Spec.read(loaded.run["spec"]).cells == mcbench.Spec.read(spec).cells
    cell = loaded.to_xarray().sel({"diffusion": "4.0,1.0", "x": 1, "method": "cve"})
    (row,) = made.table.query("diffusion == '4.0,1.0' and x == 1 and method == 'cve'").itertuples()
    assert (cell["rmse"], cell["rmse_mcse"], cell.attrs["frames"]) == (row.rmse, row.rmse_mcse, 21)


@pytest.mark.parametrize("damage", [lambda t: t[:-1], lambda t: t.sort_values("x"), lambda t: t.drop(columns="rsd")])
def test_an_edited_table_is_refused_rather_than_misread(tmp_path, damage):
    damage(mcbench.sweep(SMALL_SPEC, tmp_path, figures=False).table).to_csv(tmp_path / "results.csv", index=False)
    with pytest.raises(InputError, match="not as the sweep wrote it"):
        mcbench.load(tmp_path)


@pytest.mark.parametrize(("name", "metric"), [("estimators", "rmse"), ("classifiers", "correctness")])
def test_format_1_opens_and_a_later_format_is_refused(tmp_path, name, metric):
    """These folders are as the first release wrote them. Never write them again."""
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1" / name, tmp_path / name)
    written, loaded = pd.read_csv(folder / "results.csv"), mcbench.load(folder)
    cube = loaded.to_xarray()[f"{metric}_difference_mcse"]
    assert cube.dims == (*loaded.run["spec"]["sweep"], "method")
    assert cube.to_numpy().ravel() == pytest.approx(written[f"{metric}_difference_mcse"], nan_ok=True)
    assert all(path.stat().st_size for path in mcbench.plot(folder, metric=f"{metric}_difference"))
    (folder / "run.json").write_text(json.dumps(loaded.run | {"format": 2}))
    with pytest.raises(InputError, match="Upgrade mcbench"):
        mcbench.load(folder)
