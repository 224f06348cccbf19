import pytest

import mcbench


def advice(method=None, **settings):
    return mcbench.precision(mcbench.Experiment(**settings), method, tracks=20_000)


@pytest.mark.parametrize(("x", "best"), [(0.01, "mle1"), (1, "mle2")])
def test_the_lowest_rmse_is_recommended(x, best):
    found = advice(x=x, frames=21, blinking=0.3)
    assert found.recommended == best
    assert found.table["method"].tolist() == ["mle1", "mle2", "olsf", "cve", "bound"]
    assert found.reason.startswith(best)


def test_abstaining_wins_nothing():
    found = advice("olsf,cve", x=0, frames=21, bleaching=0.3)
    assert found.recommended == "cve"
    assert "leaving more tracks unanswered: olsf" in found.reason


def test_hopeless_settings_are_said_to_be_so():
    assert "as large as D itself" in advice("mle2", x=100, frames=21).reason
    too_short = advice("mle1", x=1, frames=2)
    assert too_short.recommended is None
    assert "too short" in too_short.reason


def test_figures_that_rest_on_few_tracks_are_said_to():
    assert "a few tracks make up" in advice("cve", x=1, frames=21, sigma_spread=1.5).reason
    assert "a few tracks make up" not in advice("cve", x=1, frames=21).reason
    assert mcbench.precision(mcbench.Experiment(x=1, frames=21), "cve", tracks=5).recommended is None
