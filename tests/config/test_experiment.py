import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcbench import Experiment, InputError


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"diffusion": -1}, "diffusion must be between"),
        ({"diffusion": "0,06"}, "decimal mark"),
        ({"diffusion": (1, 0.1)}, "say how they are set"),
        ({"diffusion": (1, 0.1), "fraction": (0.5, 0.6)}, "add up to 1"),
        ({"diffusion": (1, 0.1), "fraction": 1}, "must give as many"),
        ({"diffusion": (1, 0.1), "fraction": (0.5, 0.5), "lifetime": 1}, "Both fraction and lifetime"),
        ({"lifetime": 1}, "needs several states"),
        ({"diffusion": (1, 0.1), "lifetime": (1, 2, 3)}, "lifetime has 3 values"),
        ({"diffusion": (1, 0.1), "rates": "0,1;2"}, "square matrix"),
        ({"diffusion": (1, 0.1), "rates": "0,-1;2,0"}, "must not be negative"),
        ({"diffusion": (1, 0.1), "rates": "0,0;2,0"}, "every state lead to every other"),
        ({"diffusion": (1, 0.1), "mask": "absent.png", "mask_pixel": 0.1}, "is not a file"),
        ({"diffusion": (1, 0.1), "ratio": 4, "lifetime": 1}, "one diffusion"),
        ({"ratio": 4, "lifetime": 1, "frames": 10**5, "substeps": 10}, "past the limit"),
        ({"mislinks": 0.01}, "mislink_distance"),
        ({"blinking": 1}, "blinking must be between"),
        ({"blinking": 0.8, "dark_run": 2}, "Raise dark_run to 4"),
        ({"x": 1}, "Both x and sigma"),
        ({"sigma": 40}, "write 40nm"),
        ({"sigma": "40ms"}, "Cannot read sigma"),
        ({"sigma": "0,04"}, "decimal mark"),
        ({"dt": None}, "sigma has no scale"),
        ({"dt": 0}, "dt must be between"),
        ({"dt": float("inf")}, "dt must be between"),
        ({"exposure": "50ms"}, "longer than the frame interval"),
        ({"steps": 20}, "Both frames and steps"),
        ({"frames": None}, "Give the length"),
        ({"frames": 20.5}, "whole number"),
        ({"frames": 10**400}, "frames must be between"),
        ({"shortest": 30}, "must not be above frames"),
        ({"dims": True}, "dims must be a number"),
    ],
)
def test_a_bad_experiment_names_the_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        Experiment(**{"diffusion": 0.06, "sigma": 0.04, "dt": 0.04, "frames": 21} | change)


def test_units_convert_exactly():
    typed = Experiment(diffusion="200nm2/s", sigma="40 NM", dt="0.5min", exposure="30ms", frames="21")
    assert typed == Experiment(diffusion=0.0002, sigma=0.04, dt=30, exposure=0.03, frames=21)
    assert typed == Experiment(diffusion="2e-4 µm²/s", sigma="0.04μm", dt="30s", exposure="30000us", frames=21)


@given(diffusion=st.floats(1e-6, 1e3), dt=st.floats(1e-5, 1e3), x=st.floats(1e-6, 10))
def test_x_and_sigma_are_two_ways_to_say_the_same(diffusion, dt, x):
    sigma = Experiment(diffusion=diffusion, dt=dt, x=x, steps=5).error
    assert sigma**2 == pytest.approx(x * diffusion * dt)
    assert Experiment(diffusion=diffusion, dt=dt, sigma=sigma, steps=5).reduced_error == pytest.approx(x)
