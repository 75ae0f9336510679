"""Are the intervals, the verdicts, the outlier probabilities and the cross-check honest?

    ./run python benchmarks/calibration.py [--tables N] [SECTION ...]

Each kind of table is simulated many times and fitted in one `fit --by` run, without emcee.
"""

import argparse
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

import bayeswork
from bayeswork.studies.awkward_tables import KINDS

MOSTLY_GOOD = {"model": "global", "prior": "inlier_fraction=Uniform(0.5, 1)"}
MAY_HAVE_BARS = ("clean", "scattered_outliers", "outliers_in_a_run", "curved", "two_populations")


def generator(name):
    return np.random.default_rng(crc32(name.encode()))


def fit_each(tables, **options):
    """The groups and the points of a catalogue of these tables."""
    frame = pd.concat([pd.DataFrame(t).assign(table=k) for k, t in enumerate(tables)])
    result = bayeswork.fit(frame, by="table", check=False, **options)
    return result.groups, result.points


def rate(hits):
    share = np.mean(hits)
    return f"{share:.1%} ± {np.sqrt(share * (1 - share) / len(hits)):.1%}"


def covers(groups, name, truth, low="q05", high="q95"):
    return (groups[f"{name}_{low}"] < truth) & (truth < groups[f"{name}_{high}"])


def true_width(table, has_bars):
    """Of least squares on the good rows, told the noise's covariance but for its scale."""
    if table.covariance is None:
        return np.nan
    good = ~table.bad
    basis = np.vander(table.x[good], 2)
    information = basis.T @ np.linalg.solve(table.covariance[np.ix_(good, good)], basis)
    freedom = np.inf if has_bars else len(np.unique(table.x[good])) - 2
    return 2 * stats.t.ppf(0.95, freedom) * np.sqrt(np.linalg.inv(information)[0, 0])


def misfits(count, kinds=KINDS):
    """Default fits. Of the kinds whose noise is constant, every other table has error bars."""
    print("| Kind | Trusted | Trusted, and the interval misses | Good rows flagged ", end="")
    print("| Median width over the true model's | With a note |\n|---|---|---|---|---|---|")
    for kind in kinds:
        rng = generator(kind)
        bare = [KINDS[kind](rng) for _ in range(count)]
        barred = [bare.pop() for _ in range(count // 2 * (kind in MAY_HAVE_BARS))]
        runs = [
            fit_each([{"x": t.x, "y": t.y} | bars for t in tables])
            for tables, bars in ((bare, {}), (barred, {"yerr": 1.0}))
            if tables
        ]
        groups, points = (pd.concat(parts, ignore_index=True) for parts in zip(*runs, strict=True))
        tables = bare + barred
        hit = covers(groups, "slope", [t.slope for t in tables])
        hit |= covers(groups, "slope", [t.mean_slope or t.slope for t in tables])
        good = ~np.concatenate([t.bad for t in tables])
        widths = [true_width(t, k >= len(bare)) for k, t in enumerate(tables)]
        widths = (groups["slope_q95"] - groups["slope_q05"]) / widths
        cells = [
            f"{groups['trusted'].mean():.0%}",
            f"{(groups['trusted'] & ~hit).mean():.0%}",
            f"{points['outlier'][good].mean():.2%}",
            f"{widths.median():.2f}",
            f"{(groups['note'] != '').mean():.0%}",
        ]
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)


def families(count, only=()):
    """A plane in each family, under its default models, and planes with errors and outliers."""

    def plane(rng):
        a, b = rng.uniform(-1, 1, (2, rng.integers(40, 100)))
        b = 0.5 * a + b
        return a, b, 1 + 0.8 * a - 0.5 * b

    def measured(rng):
        a, b, mean = plane(rng)
        a, b, y = rng.normal([a, b, mean], [[0.25], [0.15], [0.3]])
        return {"a": a, "b": b, "y": y, "da": 0.25, "db": 0.15, "yerr": 0.3}

    def with_y(draw):
        def make(rng):
            a, b, linear = plane(rng)
            return {"a": a, "b": b, "y": draw(rng, linear), "n": 6}

        return make

    def any_unit(rng):
        return 10 ** rng.uniform(-17, 9)

    def censored(rng):
        a, b, log = plane(rng)
        time, end = np.exp(log) * rng.weibull(1.5, len(a)), rng.uniform(0, 8, len(a))
        return {"a": a, "b": b, "y": np.minimum(time, end) * any_unit(rng), "alive": end < time}

    def spoilt(rng, mean):
        return rng.normal(mean, np.where(rng.random(len(mean)) < 0.12, 5, 0.3))

    noises = {
        "normal": lambda rng, mean: rng.normal(mean, 0.5),
        "lognormal": lambda rng, log: rng.lognormal(log, 0.5),
        "poisson": lambda rng, log: rng.poisson(np.exp(log)),
        "negative-binomial": lambda rng, log: rng.negative_binomial(3, 3 / (3 + np.exp(log))),
        "binomial": lambda rng, logit: rng.binomial(1, 1 / (1 + np.exp(-logit))),
        "gamma": lambda rng, log: rng.gamma(2, np.exp(log) / 2) * any_unit(rng),
        "ordinal": lambda rng, logit: np.digitize(rng.logistic(logit), [-0.5, 0.5, 1.5, 2.5]),
    }
    kinds = {name: (with_y(draw), {"family": name}) for name, draw in noises.items()}
    trials = with_y(lambda rng, logit: rng.binomial(6, 1 / (1 + np.exp(-logit))))
    kinds["binomial, 6 trials"] = trials, {"family": "binomial", "trials": "n"}
    shares = lambda rng, logit: rng.beta(8 * expit(logit), 8 * expit(-logit))  # noqa: E731
    kinds["beta"] = with_y(shares), {"family": "beta"}
    varied = with_y(lambda rng, logit: rng.binomial(6, shares(rng, logit)))
    kinds["beta-binomial"] = varied, {"family": "beta-binomial", "trials": "n"}
    kinds["weibull, a third censored"] = censored, {"family": "weibull", "lower_limit": "alive"}
    inflated = with_y(lambda rng, log: rng.poisson(np.exp(log)) * (rng.random(len(log)) > 0.3))
    kinds["poisson, 30% extra zeros"] = (
        inflated,
        {"family": "poisson", "formula": ["y ~ a + b", "zeros ~ 1"]},
    )
    above_zero = with_y(
        lambda rng, log: stats.poisson.isf(rng.uniform(0, -np.expm1(-np.exp(log))), np.exp(log))
    )
    kinds["poisson, truncated"] = above_zero, {"family": "poisson", "truncated": True}
    kinds["errors in both predictors"] = measured, {"xerr": ["a=da", "b=db"], "model": "blind"}
    kinds["12% outliers"] = with_y(spoilt), {}
    print(
        "| Plane | 90% intervals cover a | and b | Trusted | Rows flagged |\n|---|---|---|---|---|"
    )
    for name, (make, options) in kinds.items():
        if only and name not in only:
            continue
        rng, options = generator(name), {"formula": "y ~ a + b"} | options
        groups, points = fit_each([make(rng) for _ in range(count)], **options)
        cells = [rate(covers(groups, *truth)) for truth in (("a", 0.8), ("b", -0.5))]
        cells += [f"{groups['trusted'].mean():.1%}", f"{points['outlier'].mean():.2%}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def line(rng, outlier_share=0.0):
    x, yerr, bad = rng.uniform(0, 100, 30), rng.uniform(1, 3, 30), rng.random(30) < outlier_share
    y = 20 + 0.5 * x + rng.normal(0, np.where(bad, 20, yerr))
    return {"x": x, "y": y, "yerr": yerr, "bad": bad}


def from_the_prior(rng):
    """Its outliers' size has the default prior, and the share of good rows that of MOSTLY_GOOD."""
    table, bad = line(rng), rng.random(30) > rng.uniform(0.5, 1)
    scale = np.median(table["yerr"]) * (3 + rng.lognormal(np.log(10), 2))
    wild = rng.normal(20 + 0.5 * table["x"], scale)
    return table | {"y": np.where(bad, wild, table["y"]), "bad": bad}


def odds(count):
    """Lines of 30 rows, of which 15% are outliers with an sd of 20. Then as the priors have it."""
    rng = generator("odds")
    for make, options in ((partial(line, outlier_share=0.15), {}), (from_the_prior, MOSTLY_GOOD)):
        tables = [make(rng) for _ in range(count)]
        groups, points = fit_each(tables, **options)
        bad = np.concatenate([table["bad"] for table in tables])
        print(f"90% intervals cover the slope: {rate(covers(groups, 'slope', 0.5))}")
        print("| p | Mean p | Were outliers | Points |\n|---|---|---|---|")
        for low, high in ((0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 0.99)):
            near = points["p_outlier"].between(low, high)
            mean = points["p_outlier"][near].mean()
            print(f"| {low} to {high} | {mean:.1%} | {rate(bad[near])} | {near.sum()} |")


def measurements(count):
    """Errors in x, limits, and false alarms of the cross-check."""
    rng = generator("measurements")
    true = rng.normal(size=(count, 100))
    errors = {"xerr": 0.7, "yerr": 0.3}
    tables = [{"x": rng.normal(x, 0.7), "y": rng.normal(2 * x, 0.3)} | errors for x in true]
    groups, _ = fit_each(tables, xerr="xerr", model="blind")
    print(f"Errors in x: cover {rate(covers(groups, 'slope', 2))}", end=", ")
    print(f"mean slope {groups['slope_median'].mean():.3f} for 2")
    tables = [line(rng) for _ in range(count)]
    tables = [t | {"limit": t["y"] < 45, "y": t["y"].clip(min=45)} for t in tables]
    groups, _ = fit_each(tables, upper_limit="limit", model="blind")
    print(f"Half upper limits: cover {rate(covers(groups, 'slope', 0.5))}")
    frame = pd.concat([pd.DataFrame(line(rng, 0.15)).assign(table=k) for k in range(count)])
    fits = bayeswork.fit(frame, by="table", model="global").to_dict()["groups"].values()
    failed = sum(not fit["models"]["global"]["cross_check"]["agrees"] for fit in fits)
    print(f"The cross-check fails {failed} of {count} `global` fits")


SECTIONS = {section.__name__: section for section in (misfits, families, odds, measurements)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=", ".join([*SECTIONS, *KINDS])
    )
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--plane", action="append", help="Only this row of the section families.")
    arguments = parser.parse_args()
    if arguments.plane:
        families(arguments.tables, arguments.plane)
        parser.exit()
    if kinds := [name for name in arguments.sections if name in KINDS]:
        misfits(arguments.tables, kinds)
    for name in [name for name in arguments.sections or SECTIONS if name not in KINDS]:
        SECTIONS[name](arguments.tables)
