"""What the paper says that a simulation can check."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from mcbench.papers.claims import Claim, Measured, claims_table
from mcbench.papers.paper import Simulations, Tables
from mcbench.papers.shuang.runs import LOG_VARIANCE, LOG_VARIANCE_SPREAD, Runs, figure_tables, log_normal_fit, run

_PARTS = 50


class _Maps:
    """Look-ups in the results of Figs. 2 to 4."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table.set_index(["method", "x", "blinking"]).sort_index()
        self.xs = sorted(set(table["x"]))

    def at(self, method: str, metric: str, x: float, blinking: float = 0.3) -> Measured:
        row = self.table.loc[method, x, blinking]
        return Measured(row[metric], row[f"{metric}_mcse"])

    def gap(self, methods: tuple[str, str], metric: str, x: float, blinking: float = 0.3) -> Measured:
        first, second = (self.at(method, metric, x, blinking).size() for method in methods)
        return first.minus(second)

    def rise(self, method: str, x: float) -> Measured:
        """The change in rsd from blinking 0 to 0.5."""
        return self.at(method, "rsd", x, 0.5).minus(self.at(method, "rsd", x, 0))

    def crossing(self, metric: str) -> Measured:
        """The x from which MLE(2) is better than MLE(1), by interpolation in log x."""
        gaps = [self.gap(("mle1", "mle2"), metric, x) for x in self.xs]
        after = next((index for index in range(1, len(gaps)) if gaps[index - 1].value < 0 <= gaps[index].value), None)
        if after is None:
            return Measured(math.nan, math.nan)
        slope = (gaps[after].value - gaps[after - 1].value) / math.log(self.xs[after] / self.xs[after - 1])
        x = self.xs[after] * math.exp(-gaps[after].value / slope)
        return Measured(x, x * gaps[after].error / slope)


def compute(simulations: Simulations) -> Tables:
    """The numbers of each figure, and the claims."""
    runs = run(simulations)
    return figure_tables(runs) | {"claims": claims_table(judge(runs))}


def judge(runs: Runs) -> list[Claim]:
    maps = _Maps(runs.maps)
    return [*_noise_free(runs), *_spread(maps), *_accuracy(maps), *_nanocars(runs)]


def _noise_free(runs: Runs) -> list[Claim]:
    def scaled_rsd(steps: int, blinking: float) -> Measured:
        row = runs.noise_free.set_index(["steps", "blinking"]).loc[steps, blinking]
        return Measured(row["rsd"] * math.sqrt(steps), row["rsd_mcse"] * math.sqrt(steps))

    def misfit(estimates: pd.Series) -> float:
        """A gamma law of shape 20 lies furthest from its log-normal fit at the median."""
        return 0.5 - float((estimates < log_normal_fit(estimates).median()).mean())

    law = "Without noise the rsd of MLE(1) is √(1/N), whatever the blinking"
    return [
        *(
            Claim("Fig. 1a", law, f"rsd × √N at N = {steps}, blinking {share}", scaled_rsd(steps, share), 0.95, 1.05)
            for steps, share in ((5, 0.1), (10, 0.3), (20, 0.5))
        ),
        Claim(
            "Fig. 1b", "A log-normal fits the estimates with only a minor difference",
            "Fitted less simulated CDF at the fit's median", _in_parts(misfit, runs.estimates), -0.03, 0.03,
        ),
        Claim(
            "Fig. 1b", "The estimates are log-normal", "Skewness of log D (their exact law is a gamma)",
            _in_parts(lambda estimates: stats.skew(np.log(estimates)), runs.estimates), -0.05, 0.05,
        ),
    ]  # fmt: skip


def _spread(maps: _Maps) -> list[Claim]:
    return [
        *(
            Claim(
                "Fig. 2", "With blinking, OLSF is less precise than MLE(2)",
                f"rsd of OLSF less MLE(2) at x = {x}, blinking 0.3", maps.gap(("olsf", "mle2"), "rsd", x), low=0,
            )
            for x in (0.1, 10)
        ),
        Claim(
            "Fig. 2", "Blinking harms OLSF more than MLE(2)",
            "Rise in rsd from blinking 0 to 0.5 at x = 1, OLSF less MLE(2)",
            maps.rise("olsf", 1).minus(maps.rise("mle2", 1)), low=0,
        ),
        Claim(
            "Fig. 3a, b", "Below x = 0.1 the rsd of MLE(1) is about 0.1 under that of MLE(2)",
            "rsd of MLE(2) less MLE(1) at x = 0.01, blinking 0.3",
            maps.gap(("mle2", "mle1"), "rsd", 0.01), 0.075, 0.125,
        ),
        *(
            Claim(
                "Fig. 3a, b", "Above x = 0.1 the difference in rsd shrinks",
                f"rsd of MLE(2) less MLE(1) at x = {x}, blinking 0.3",
                maps.gap(("mle2", "mle1"), "rsd", x), -0.05, 0.05,
            )
            for x in (1, 10)
        ),
        *(
            Claim(
                "Fig. 3a, b", f"The rsd of {name} grows with blinking",
                f"Rise in rsd from blinking 0 to 0.5 at x = {x}", maps.rise(method, x), low=0,
            )
            for method, name in (("mle1", "MLE(1)"), ("mle2", "MLE(2)"))
            for x in (0.1, 10)
        ),
    ]  # fmt: skip


def _accuracy(maps: _Maps) -> list[Claim]:
    negligible = "Below x = 0.1 the RMSD of MLE(1) is negligible"
    overtakes = "MLE(2) is the better estimator from x = 0.1 on"
    middle = [maps.at("mle2", "bias", x, 0).size() for x in maps.xs if 0.1 < x < 10]
    blinking = [maps.at("mle2", "bias", x, 0.5).size() for x in maps.xs if 0.1 < x < 10]
    unbiased = "Between x = 0.1 and 10, MLE(2) is unbiased"
    return [
        Claim("Fig. 3c", negligible, "bias at x = 0.01, blinking 0.3", maps.at("mle1", "bias", 0.01), -0.1, 0.1),
        Claim("Fig. 3c", negligible, "rmse at x = 0.01, blinking 0.3", maps.at("mle1", "rmse", 0.01), high=0.1),
        Claim(
            "Fig. 3d", "Below x = 0.1 the RMSD of MLE(2) is above 0.1", "|bias| at x = 0.01, blinking 0.3",
            maps.at("mle2", "bias", 0.01).size(), low=0.1,
        ),
        Claim(
            "Fig. 3 caption", "Below x = 0.1 MLE(1) has the larger RMSD (the text says the reverse)",
            "|bias| of MLE(1) less MLE(2) at x = 0.01, blinking 0.3", maps.gap(("mle1", "mle2"), "bias", 0.01), low=0,
        ),
        Claim("Fig. 3d", unbiased, "|bias| at x = 1, blinking 0.3", maps.at("mle2", "bias", 1).size(), high=0.1),
        Claim("Fig. 3d", unbiased, "Largest |bias| in that range, no blinking", max(middle), high=0.1),
        Claim("Fig. 3d", unbiased, "Largest |bias| in that range, blinking 0.5", max(blinking), high=0.1),
        Claim("Conclusions", overtakes, "x of equal |bias|, blinking 0.3", maps.crossing("bias"), 0.05, 0.15),
        Claim("Conclusions", overtakes, "x of equal rmse, blinking 0.3", maps.crossing("rmse"), 0.05, 0.15),
        Claim(
            "Fig. 4a", "At large x the RMSD of MLE(2) can be as large as D", "|bias| at x = 100, blinking 0.5",
            maps.at("mle2", "bias", 100, 0.5).size(), low=0.75,
        ),
        Claim(
            "Fig. 4b", "At large x the rsd of MLE(2) can be several times D", "rsd at x = 100, blinking 0.3",
            maps.at("mle2", "rsd", 100), low=2,
        ),
    ]  # fmt: skip


def _nanocars(runs: Runs) -> list[Claim]:
    fitted = runs.nanocars.dropna(subset="diffusion")
    kept = fitted[fitted["kept"]]
    exact = runs.exact_nanocars.dropna(subset="diffusion")

    def near(log_diffusion: float) -> pd.Series:
        return ((kept["log_diffusion"] - log_diffusion).abs() < 0.2).astype(float)

    modes = math.log10(10), math.log10(200)
    normal = "After the filter, log σ² follows the distribution that it was drawn from"
    return [
        Claim(
            "Fig. 5c, d", "The fits that the filter removes are rare cases", "Share of the fitted tracks removed",
            Measured.mean(~fitted["kept"]), high=0.1,
        ),
        Claim(
            "Fig. 5c", "After the filter, log D shows two groups",
            "Share within 0.2 of the faster log D, less the share within 0.2 of the midpoint",
            Measured.mean(near(modes[1]) - near(sum(modes) / 2)), low=0,
        ),
        Claim(
            "Fig. 5d", normal, "Mean of log σ² (nm²)", Measured.mean(kept["log_variance"]),
            round(LOG_VARIANCE - 0.1, 9), round(LOG_VARIANCE + 0.1, 9),
        ),
        Claim(
            "Fig. 5d", normal, "Standard deviation of log σ²", _in_parts(pd.Series.std, kept["log_variance"]),
            LOG_VARIANCE_SPREAD - 0.1, LOG_VARIANCE_SPREAD + 0.1,
        ),
        Claim(
            "Fig. 5c", "Without noise most underestimates of D are absent",
            "Share of fits at D = 0 without noise, over that with noise", _ratio(exact, fitted, "zero_diffusion"),
            high=0.5,
        ),
    ]  # fmt: skip


def _ratio(first: pd.DataFrame, second: pd.DataFrame, status: str) -> Measured:
    top, bottom = (Measured.mean(fits["status"] == status) for fits in (first, second))
    ratio = top.value / bottom.value
    return Measured(ratio, math.hypot(top.error, ratio * bottom.error) / bottom.value)


def _in_parts(statistic: Callable[[pd.Series], float], values: pd.Series) -> Measured:
    """A statistic with its jackknife error, leaving out one part of the tracks at a time."""
    part = np.arange(len(values)) % _PARTS
    without = np.array([statistic(values[part != index]) for index in range(_PARTS)])
    return Measured(statistic(values), float(without.std() * math.sqrt(_PARTS - 1)))
