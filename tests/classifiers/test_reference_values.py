from dataclasses import replace

import numpy as np
import pytest

import mcbench
from tests.experiments import CASE_A

# From independent simulations: gyration, mle and confinement at segment 7, and gyration at its best segment.
REFERENCE = [
    (CASE_A, (71.7, 67.7, 68.8, 71.8)),
    (replace(CASE_A, sigma=0.02), (75.0, 77.2, 72.7, 75.5)),
    (replace(CASE_A, lifetime=(0.9, 0.3)), (78.2, 69.2, 75.6, 78.8)),
    (replace(CASE_A, lifetime=0.9), (76.9, 72.4, 73.4, 78.7)),
    (replace(CASE_A, sigma=0), (75.9, 81.5, 74.4, 78.1)),
]


@pytest.mark.slow
@pytest.mark.parametrize(("experiment", "expected"), REFERENCE)
def test_reference_values_with_the_true_parameters(experiment, expected):
    table = mcbench.correctness(experiment, "gyration,mle,confinement", range(3, 14), tracks=2000, known=True).table
    found = [
        *table.query("segment == 7 and method != 'ceiling'")["correctness"],
        table.query("method == 'gyration'")["correctness"].max(),
    ]
    np.testing.assert_allclose(100 * np.array(found), expected, atol=0.5)


def test_the_ceiling_has_the_reference_values():
    cases = [CASE_A, replace(CASE_A, sigma=0.02), replace(CASE_A, lifetime=(0.9, 0.3)), replace(CASE_A, lifetime=0.9)]
    found = [
        mcbench.sweep({"methods": "ceiling", "experiment": case, "tracks": 2000}).table["ceiling"][0] for case in cases
    ]
    np.testing.assert_allclose(found, [0.748, 0.810, 0.828, 0.852], atol=0.004)
