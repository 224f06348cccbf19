"""Experiments and specs that several test modules share. Sharing their shapes also shares their compiled programs."""

from dataclasses import replace

from mcbench import Experiment

# One state.
PLANNED = Experiment(diffusion=0.06, sigma=0.04, dt=0.04, frames=21, blinking=0.3)
PLANNED_FLAGS = ["--diffusion", "0.06", "--sigma", "40nm", "--dt", "40ms", "--frames", "21", "--blinking", "0.3"]
ONE_STATE = replace(PLANNED, sigma=0.02)
FOURTEEN_STEPS = Experiment(diffusion=0.06, sigma=0.04, dt=0.04, steps=14, blinking=0.3, exposure=0.02)

# Case A of Bosch et al. 2014, and easier forms of it.
CASE_A = Experiment(diffusion=(0.06, 0.015), lifetime=0.3, sigma=0.04, dt=0.04, frames=1000)
SHORT_CASE_A = replace(CASE_A, sigma=0.02, frames=101)
NOISELESS = replace(CASE_A, sigma=0, frames=101)
THREE_STATES = replace(NOISELESS, diffusion=(1, 0.1, 0.01), lifetime=0.6)

# Two states in short tracks. The second experiment has the blur and the losses of a real film.
_TWO_STATES = {"diffusion": (0.1, 0.01), "sigma": 0.02, "dt": 0.04, "frames": 21, "blinking": 0.2, "lifetime": 0.3}
TWO_STATES = Experiment(**_TWO_STATES)
FILMED_STATES = Experiment(
    diffusion=(0.5, 0.02),
    lifetime=0.2,
    sigma=0.03,
    dt=0.02,
    exposure=0.01,
    frames=21,
    blinking=0.1,
    bleaching=(0.2, 0.05),
    field=8,
)

X_AXIS = {"from": 0.01, "to": 100, "points": 5, "scale": "log"}
SMALL_SPEC = {"methods": ["mle1", "cve"], "tracks": 500, "experiment": {"frames": 21}, "sweep": {"x": [1, 0.1, 10]}}
ESTIMATOR_SPEC = {
    "methods": ["mle1", "cve"],
    "tracks": 40_000,
    "experiment": {"frames": 21, "blinking": 0.6},
    "sweep": {"x": [0.1, 1]},
}
CLASSIFIER_SPEC = {"methods": ["mle"], "experiment": _TWO_STATES, "tracks": 300, "known": True, "segment": 5}
