import math

import pytest

from mcbench.config.arguments import PAPER_NAMES
from mcbench.papers.claims import Claim, Measured
from mcbench.papers.registry import PAPERS


@pytest.mark.parametrize(("value", "verdict"), [(0.5, "yes"), (0.9, "undecided"), (1.3, "no"), (math.nan, "undecided")])
def test_a_verdict_allows_for_the_error(value, verdict):
    assert Claim("", "", "", Measured(value, 0.1), high=1).holds == verdict


def test_the_command_line_lists_every_paper():
    assert tuple(PAPERS) == tuple(PAPER_NAMES)
