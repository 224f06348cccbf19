from dataclasses import replace

import numpy as np
import pytest

import mcbench
from tests.helpers import as_tracks


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame": np.array([0, 1, 2, 0, 1, 1])}, "In track 1 the frames"),
        ({"exposure": 40}, "exposure from 0 to dt"),
        ({"errors": np.ones(5)}, "as many rows"),
        ({"errors": np.full(6, np.nan)}, "finite"),
    ],
)
def test_tracks_that_make_no_sense_are_refused(change, cause):
    with pytest.raises(mcbench.InputError, match=cause):
        replace(as_tracks(np.ones((3, 2)), np.ones((3, 2))), **change)
