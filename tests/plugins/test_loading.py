import json

import pytest

import mcbench
from mcbench import InputError
from mcbench.cli.app import app
from mcbench.estimators.registry import ESTIMATORS
from mcbench.plugins.lookup import find_method
from tests.experiments import ONE_STATE
from tests.helpers import EXAMPLES, by_size, numpy_cve, sweep_methods


def test_a_spec_finds_its_file_and_edited_code_is_another_run(tmp_path, capsys):
    code = "def _mine(steps, dt):\n    print('hello')\n    return (steps**2).mean() / dt / {}\n"
    (tmp_path / "spec.toml").write_text('methods = ["cve", "m.py:_mine"]\ntracks = 50\n[experiment]\nframes = 21')
    line = ["sweep", str(tmp_path / "spec.toml"), "--out", str(tmp_path / "run"), "--no-figures", "--json"]
    for divisor, failed in (("missing", 1), ("2", 0)):  # mending a fault needs no --overwrite
        (tmp_path / "m.py").write_text(code.format(divisor))
        app(line, standalone_mode=False)
        assert json.loads(capsys.readouterr().out)["rows"][1]["failed"] == failed
    (tmp_path / "m.py").write_text(code.format(4))
    with pytest.raises(InputError, match=r"other code of m\.py:_mine"):
        app(line, standalone_mode=False)
    (tmp_path / "m.py").unlink()
    assert len(mcbench.plot(tmp_path / "run", metric="bias")) == 2


def test_an_installed_method_is_found_by_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "lab-1.dist-info").mkdir()
    (tmp_path / "lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1")
    (tmp_path / "lab-1.dist-info/entry_points.txt").write_text("[mcbench.methods]\nlabs = tests.helpers:numpy_cve")
    monkeypatch.syspath_prepend(tmp_path)
    found = mcbench.precision(ONE_STATE, "labs,mle1", 300)
    assert found.table["method"].tolist() == ["labs", "mle1", "bound"]
    assert found.table["rmse"][0] == sweep_methods([numpy_cve])["rmse"].iloc[0]


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ("absent.py:f", "no file"),
        (str(EXAMPLES), "Say which function"),
        (f"{EXAMPLES}:third", "It has: two_lags"),
        ([lambda track: 0], "'track', which mcbench cannot fill"),
        ([lambda dt: 0], "one track's arrays"),
        ([lambda steps: 0, lambda steps: 1], "Two methods are called"),
        ({"=1+$x$": numpy_cve}, "cannot be a method's name"),
        (["cve", by_size], "mixes estimators and classifiers"),
    ],
)
def test_a_method_that_cannot_be_used_says_why(methods, cause):
    with pytest.raises(InputError, match=cause):
        sweep_methods(methods)


def test_helpers_of_one_name_stay_apart_and_an_edit_anywhere_counts(tmp_path):
    def load(folder, factor):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "deep.py").write_text(f"class Base:\n    factor = {factor}\n")
        (tmp_path / folder / "util.py").write_text("import deep\nclass Child(deep.Base): pass\n")
        (tmp_path / folder / "m.py").write_text("import util\ndef f(steps): return util.Child.factor\n")
        return find_method(f"{tmp_path / folder / 'm.py'}:f", ESTIMATORS)

    first, other, edited, same = load("a", 1), load("b", 2), load("a", 30), load("c", 1)
    assert [method.user.function(None) for method in (first, other, edited)] == [1, 2, 30]
    assert len({first.digest, other.digest, edited.digest}) == 3 and same.digest == first.digest
