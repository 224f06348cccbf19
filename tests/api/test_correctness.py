from dataclasses import replace

import pytest

import mcbench
from tests.experiments import SHORT_CASE_A


@pytest.mark.parametrize(
    ("change", "options", "statement"),
    [
        ({"diffusion": (0.06, 0.06)}, {"known": True}, "same D"),
        ({}, {"segment": 102}, "longer than the longest track, of 101"),
        ({"diffusion": (0.06, 0.058)}, {}, "finds one population"),
    ],
)
def test_no_number_is_given_where_there_is_no_answer(change, options, statement):
    found = mcbench.correctness(replace(SHORT_CASE_A, **change), "gyration,mle", tracks=300, **options)
    assert found.recommended is None
    assert statement in found.reason
    assert found.table.query("method != 'ceiling'")["correctness"].isna().all()


def test_labels_no_better_than_the_commoner_state_are_not_recommended():
    found = mcbench.correctness(replace(SHORT_CASE_A, lifetime=(1, 0.05)), "mle", tracks=300, known=True)
    assert found.recommended is None
    assert "commoner state" in found.reason


def test_a_segment_that_labels_few_steps_wins_nothing():
    found = mcbench.correctness(replace(SHORT_CASE_A, lifetime=100), "mle", [7, 21, 91], tracks=300, known=True)
    assert found.table.query("method == 'mle'").set_index("segment")["correctness"].idxmax() == 91
    assert (found.recommended, found.segment) == ("mle", 21)
