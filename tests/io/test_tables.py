import pandas as pd
import pytest


@pytest.mark.parametrize("name", ["estimate/tracks", "classify/states", "compare/cells", "compare/differences"])
def test_no_cell_becomes_a_formula(written, name):
    text = pd.read_csv(written[0] / f"{name}.csv").select_dtypes(exclude=["number", "bool"]).stack()
    assert text.str.startswith("'").any() and not text.str.match(r"[=+\-@]").any()
