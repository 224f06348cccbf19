import pandas as pd
import pytest

import mcbench
from mcbench.io.sheet import read_sheet


def test_a_sheet_as_people_save_it(tmp_path):
    text = "My cells\r\n\r\n File ;CONDITION;Date;dt\r\na\\b.csv; Wt ;1;0,02\r\n;;;\r\nc.csv;WT;2;\r\n"
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8-sig", newline="")
    assert read_sheet(tmp_path / "sheet.csv")[0] == [
        {"file": tmp_path / "a/b.csv", "condition": "Wt", "day": "1", "dt": "0.02"},
        {"file": tmp_path / "c.csv", "condition": "Wt", "day": "2"},
    ]
    with pytest.raises(mcbench.InputError, match="Row 3 of the sheet has no condition"):
        read_sheet(pd.DataFrame({"file": ["a", "b"], "condition": ["x", None]}))
    with pytest.raises(mcbench.InputError, match="looks like a setting"):
        read_sheet(pd.DataFrame({"file": ["a"], "condition": ["x"], "Frame interval (ms)": [20]}))
