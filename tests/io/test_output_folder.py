import pandas as pd
import pytest

from mcbench import InputError
from mcbench.io.folder import OutputFolder, new_record, read_record
from tests.helpers import contents


def claimed(path, seed, overwrite=False, inputs=()):
    return OutputFolder(path, new_record({"seed": seed, "precision": "float64"}, "cpu"), overwrite, inputs).claimed()


def test_bytes_tables_and_columns_are_written_and_listed(tmp_path):
    with claimed(tmp_path, 0) as folder:
        folder.save({"a.json": b"{}", "b.csv": pd.DataFrame({"x": [0.5]}), "c.csv": {"x": [0.5]}})
    assert read_record(tmp_path)["files"] == ["a.json", "b.csv", "c.csv"]
    assert [contents(tmp_path)[name] for name in ("a.json", "b.csv", "c.csv")] == [b"{}", b"x\n0.5\n", b"x\n0.5\n"]


def test_a_file_that_cannot_be_written_leaves_the_earlier_run_whole(tmp_path):
    with claimed(tmp_path, 0) as folder:
        folder.save({"a.json": b"old", "b.csv": b"old"})
    before = contents(tmp_path)
    with pytest.raises(InputError, match="Cannot write"), claimed(tmp_path, 1, overwrite=True) as folder:
        folder.save({"a.json": b"new", "absent/c.csv": b"new"})
    assert contents(tmp_path) == before


def test_a_run_that_fails_before_it_saves_frees_the_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), claimed(tmp_path, 0):
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


def test_an_input_is_not_removed_with_the_run_that_made_it(tmp_path):
    with claimed(tmp_path, 0) as folder:
        folder.save({"states.csv": b"old"})
    with pytest.raises(InputError, match="is an input"), claimed(tmp_path, 1, True, [tmp_path / "states.csv"]):
        pass
