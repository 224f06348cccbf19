"""What the paper says that a simulation can check. Correctness is in per cent."""

import math

import pandas as pd

from mcbench.papers.bosch.runs import WINDOWED, figure_tables
from mcbench.papers.claims import Claim, Measured, claims_table
from mcbench.papers.paper import Simulations, Tables


def compute(simulations: Simulations) -> Tables:
    """The numbers of each figure, and the claims."""
    tables = figure_tables(simulations)
    return tables | {"claims": claims_table(judge(tables))}


def judge(tables: Tables) -> list[Claim]:
    return [*_rankings(tables), *_quoted_values(tables), *_settings(tables), *_robustness(tables), *_lifetimes(tables)]


def _best(table: pd.DataFrame, where: str, metric: str = "correctness", scale: float = 100) -> Measured:
    """The highest value among the rows that match."""
    rows = table.query(where).nlargest(1, metric).dropna(subset=metric)
    values = [Measured(scale * row[metric], scale * row[f"{metric}_mcse"]) for _, row in rows.iterrows()]
    return values[0] if values else Measured(math.nan, math.nan)


def _lead(table: pd.DataFrame, within: str, first: str, second: str) -> Measured:
    return _best(table, f"{within} and {first}").minus(_best(table, f"{within} and {second}"))


def _rankings(tables: Tables) -> list[Claim]:
    def lead(case: str, method: str, others: list[str]) -> tuple[str, Measured]:
        measured = _lead(tables["fig2"], f"case == '{case}'", f"method == '{method}'", f"method in {others}")
        return f"Case {case}: {method} less the best of {', '.join(others)}", measured

    rivals = ["msd", "confinement", "mle"]
    windowed, overall = "At 40 nm gyration is the best measure", "With equal shares at 40 nm gyration beats all methods"
    return [
        *(Claim("Fig. 2", windowed, *lead(case, "gyration", rivals), low=0) for case in "ACD"),
        *(Claim("Fig. 2", overall, *lead(case, "gyration", ["vbspt"]), low=0) for case in "AD"),
        Claim("Fig. 2C", "Gyration is almost as good as the Bayesian method", *lead("C", "gyration", ["vbspt"]), -2, 0),
        *(
            Claim("Fig. 2B", "At 20 nm MLE and the Bayesian method lead", *lead("B", method, WINDOWED[:3]), low=0)
            for method in ("mle", "vbspt")
        ),
    ]


def _quoted_values(tables: Tables) -> list[Claim]:
    others = tables["other_cases"]

    def about(where: str, claim: str, table: pd.DataFrame, method: str, segment: int, value: int) -> Claim:
        measured = _best(table, f"method == '{method}' and segment == {segment}")
        return Claim(where, claim, f"{method}, segment {segment} (paper: {value})", measured, value - 1, value + 1)

    clean = others.query("case == 'no noise'")

    def gain(rows: str) -> Measured:
        forever = _best(others, f"case == 'never switching' and method == 'gyration' and {rows}")
        return forever.minus(_best(tables["fig2"], f"case == 'D' and method == 'gyration' and {rows}"))

    endless = "Infinite lifetimes add only 3 points to gyration in case D"
    return [
        about("Results", "Without noise MLE scores 81%", clean, "mle", 7, 81),
        about("Results", "Without noise gyration scores 74%", clean, "gyration", 7, 74),
        about("Fig. 4", "The stripes are labelled 85% right", tables["fig4_correctness"], "gyration", 4, 85),
        about("EGF receptor", "Its settings give 86%", tables["receptor"], "gyration", 7, 86),
        *(
            Claim(
                "Results", "Ds 40 times apart with long lifetimes give over 95% (MSD) or 99% (the others)",
                f"{method} at its best segment, D 0.6 and 0.015, lifetimes 20 s",
                _best(others, f"case == 'far apart' and method == '{method}'"), low=95 if method == "msd" else 99,
            )
            for method in WINDOWED
        ),
        Claim("Results", endless, "Gain at segment 7", gain("segment == 7"), 2, 4),
        Claim("Results", endless, "Gain with each at its best segment", gain("segment > 0"), 2, 4),
    ]  # fmt: skip


def _settings(tables: Tables) -> list[Claim]:
    def gyration(table: str, case: str, segment: int) -> tuple[str, Measured]:
        measured = _lead(
            tables[table],
            f"case == '{case}' and method == 'gyration'",
            f"segment == {segment}",
            f"segment != {segment}",
        )
        return f"Case {case}: segment {segment} less the best other", measured

    def threshold(method: str) -> tuple[str, Measured]:
        measured = _lead(tables["fig3a"], f"case == 'C' and method == '{method}'", "share == 0.75", "share == 1")
        return f"Case C, {method}: the true share less all labelled fast", measured

    near = "Gyration with 7 frames is near its best in almost all cases"
    return [
        *(Claim("Discussion", near, *gyration("fig2", case, 7), low=-1) for case in "ABCD"),
        Claim("Fig. 4", "4 frames is the best segment", *gyration("fig4_correctness", "stripes", 4), low=0),
        Claim("EGF receptor", "7 frames is the best segment", *gyration("receptor", "receptor", 7), low=0),
        *(
            Claim(
                "Results", "Three MSD points are best in all cases",
                f"Case {case}, each at its best segment: 3 points less the best of 2, 4 and 5",
                _lead(tables["msd_lags"], f"case == '{case}'", "lags == 3", "lags in [2, 4, 5]"), low=0,
            )
            for case in "ABCD"
        ),
        Claim("Fig. 3A", "For MSD the percentile threshold is worse than calling all fast", *threshold("msd"), high=0),
        *(
            Claim("Fig. 3A", "For the other measures it is better", *threshold(method), low=0)
            for method in ("confinement", "gyration")
        ),
    ]  # fmt: skip


def _robustness(tables: Tables) -> list[Claim]:
    def width(case: str, method: str) -> Measured:
        return _best(tables["fig3b"], f"case == '{case}' and method == '{method}'", "width")

    return [
        *(
            Claim(
                "Fig. 3B", "With equal shares, noise in the CDF fit changes little",
                f"Widest 5-95% range of {method} in cases A, B and D",
                max(width(case, method) for case in "ABD"), high=3,
            )
            for method in ("mle", "gyration")
        ),
        Claim(
            "Fig. 3B", "In case C MLE scatters more than gyration", "5-95% range of mle less that of gyration",
            width("C", "mle").minus(width("C", "gyration")), low=0,
        ),
    ]  # fmt: skip


def _lifetimes(tables: Tables) -> list[Claim]:
    return [
        Claim(
            "Results", "Lifetimes from gyration's labels are too short, the more so the longer they are",
            f"Fast lifetime measured over the true {true} s",
            _best(tables["lifetimes"], f"method == 'gyration' and lifetime == {true}", "lifetime_0", 1 / true),
            high=limit,
        )
        for true, limit in ((0.3, 1), (0.9, 0.5))
    ]  # fmt: skip
