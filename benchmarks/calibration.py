"""Are the intervals, the outlier probabilities and the cross-check honest?

    ./run python benchmarks/calibration.py [TABLES]

Each kind of table is simulated many times and fitted in one `fit --by` run.
"""

import sys

import numpy as np
import pandas as pd

import bayeswork

TABLES = int(sys.argv[1]) if len(sys.argv) > 1 else 500
ROWS, SLOPE = 30, 0.5
RNG = np.random.default_rng(0)


def simulate(outlier_share):
    size = TABLES * ROWS
    x, yerr = RNG.uniform(0, 100, size), RNG.uniform(1, 3, size)
    bad = RNG.random(size) < outlier_share
    y = 20 + SLOPE * x + RNG.normal(0, np.where(bad, 20, yerr))
    table = np.repeat(np.arange(TABLES), ROWS)
    return pd.DataFrame({"x": x, "y": y, "yerr": yerr, "table": table, "bad": bad})


def from_the_prior():
    """Each table has its own share and width of outliers, drawn from the prior that is fitted."""
    share = np.repeat(RNG.uniform(0, 0.4, TABLES), ROWS)
    width = np.repeat(3 + RNG.lognormal(np.log(10), 2, TABLES), ROWS)
    x, bad = RNG.uniform(0, 100, share.size), RNG.random(share.size) < share
    y = 20 + SLOPE * x + RNG.normal(0, np.where(bad, width, 1))
    table = np.repeat(np.arange(TABLES), ROWS)
    return pd.DataFrame({"x": x, "y": y, "yerr": 1.0, "table": table, "bad": bad})


def with_x_errors():
    true = RNG.normal(size=TABLES * 100)
    return {
        "x": true + RNG.normal(0, 0.7, true.size),
        "y": 2 * true + RNG.normal(0, 0.3, true.size),
        "yerr": np.full(true.size, 0.3),
        "xerr": np.full(true.size, 0.7),
        "table": np.repeat(np.arange(TABLES), 100),
    }


def report(what, hits):
    share, total = np.mean(hits), len(hits)
    error = np.sqrt(share * (1 - share) / total)
    print(f"| {what} | {share:.2%} ± {error:.2%} | {np.sum(hits):,} of {total:,} |", flush=True)


def report_slopes(what, groups, truth):
    for level, low, high in ((50, "q25", "q75"), (90, "q05", "q95")):
        covered = (groups[f"slope_{low}"] < truth) & (truth < groups[f"slope_{high}"])
        report(f"{what}: {level}% intervals that cover the slope", covered)
    medians = groups["slope_median"]
    print(f"| {what}: mean slope, truly {truth} | {medians.mean():.4f} ± {medians.sem():.4f} | |")


def main():
    print("| Measure | Result | Count |\n|---|---|---|")
    table = simulate(0.15)
    result = bayeswork.fit(table, by="table", check=False)
    report_slopes("With outliers", result.groups, SLOPE)
    near = result.points["p_outlier"].between(0.7, 0.9)
    report("Points with p from 0.7 to 0.9 that are outliers", table["bad"][near])
    report("Tables that are not trusted", ~result.groups["trusted"])

    groups = bayeswork.fit(table, by="table", model="global").to_dict()["groups"].values()
    checks = [group["models"]["global"]["cross_check"] for group in groups]
    report("`global` fits that the cross-check fails", [not check["agrees"] for check in checks])

    clean = simulate(0)
    result = bayeswork.fit(clean, by="table", check=False)
    report_slopes("Clean", result.groups, SLOPE)
    report("Clean: points flagged", result.points["outlier"] > 0)

    result = bayeswork.fit(with_x_errors(), xerr="xerr", by="table", model="blind", check=False)
    report_slopes("Errors in x", result.groups, 2)

    censored = clean.assign(limit=clean["y"] < 45, y=clean["y"].clip(lower=45))
    result = bayeswork.fit(censored, upper_limit="limit", by="table", model="blind", check=False)
    report_slopes("Half censored", result.groups, SLOPE)

    table = from_the_prior()
    prior = "inlier_fraction=Uniform(0.6, 1)"
    result = bayeswork.fit(table, by="table", model="global", prior=prior, check=False)
    report_slopes("From the prior", result.groups, SLOPE)
    near = result.points["p_outlier"].between(0.7, 0.9)
    report("From the prior: points with p from 0.7 to 0.9 that are outliers", table["bad"][near])


if __name__ == "__main__":
    main()
