"""Groups: `python benchmarks/pooling.py growth` for cost; `coverage` or `means` for calibration."""

import os
import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd
from measure import of_process

import bayeswork
from bayeswork.parallel import run_tasks

FORMULA = "y ~ x + (x | g)"
TABLES = 200
TRUTH = {"intercept": 2, "x": 0.5, "sd(intercept|g)": 1, "sd(x|g)": 0.5, "scatter": 1}


def simulated(groups, rows, seed):
    """The table, and the first group's effect on the intercept."""
    rng = np.random.default_rng([groups, seed])
    g, x = np.arange(groups).repeat(rows), rng.normal(size=groups * rows)
    heights, slopes = rng.multivariate_normal([0, 0], [[1, 0.15], [0.15, 0.25]], groups).T
    y = rng.normal(2 + heights[g] + (0.5 + slopes[g]) * x)
    return pd.DataFrame({"y": y, "x": x, "g": g}), heights[0]


def growth():
    print("| Groups | Rows | Time | Processor time | Memory |\n|---|---|---|---|---|")
    for groups in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            simulated(groups, 5, 0)[0].to_csv(f"{folder}/t.csv", index=False)
            command = [sys.executable, "-m", "bayeswork", "fit", "t.csv", "--formula", FORMULA]
            before = sum(os.times()[2:4])
            cost = of_process([*command, "--model", "blind", "--no-check"], cwd=folder)
        times = f"{cost.seconds:.0f} s | {sum(os.times()[2:4]) - before:.0f} s"
        print(f"| {groups:,} | {5 * groups:,} | {times} | {cost.megabytes:.0f} MB |", flush=True)


def covered(groups, seed):
    table, effect = simulated(groups, 8, seed)
    result = bayeswork.fit(table, formula=FORMULA, model="blind", check=False)
    ends = pd.concat([result.parameters.loc[list(TRUTH)], result.group_effects[:1]])
    truth = np.array([*TRUTH.values(), effect])
    return [*((ends["q05"] < truth) & (truth < ends["q95"])), result.record.headline.trusted]


def coverage():
    print(f"| Groups | {' | '.join(TRUTH).replace('|g', r'\|g')} | One effect | Trusted |")
    print("|---" * (len(TRUTH) + 3) + "|")
    for groups in (5, 50):
        found = list(run_tasks(partial(covered, groups), range(TABLES), label="Simulating"))
        print(f"| {groups} | {' | '.join(f'{share:.1%}' for share in np.mean(found, 0))} |")


def mean_covered(sizes, between, seed):
    """A lab of one row has an error bar. Larger ones have a noise that is to be fitted."""
    rng = np.random.default_rng([len(sizes), sizes[0], round(10 * between), seed])
    lab, errors = np.arange(len(sizes)).repeat(sizes), rng.uniform(0.6, 1.5, len(sizes))
    y = rng.normal(rng.normal(0, between, len(sizes))[lab], (errors * np.sqrt(sizes))[lab])
    if max(sizes) == 1:
        result = bayeswork.mean({"y": y, "yerr": errors}, check=False)
    else:
        result = bayeswork.mean({"y": y, "lab": lab}, group="lab", check=False)
    ends = result.record.parameters["mean"]
    return ends.q05 < 0 < ends.q95, result.trusted


def means():
    print(
        "| Labs | Rows in each | Their sd, in errors | Covered | Trusted |"
        + "\n"
        + "|---" * 5
        + "|"
    )
    labs = [([rows] * 5, between) for rows in (1, 8) for between in (0, 1, 3)]
    for sizes, between in [*labs, ([4, 4], 0)]:
        task = partial(mean_covered, sizes, between)
        covered, trusted = np.mean(list(run_tasks(task, range(TABLES), label="Simulating")), 0)
        print(
            f"| {len(sizes)} | {sizes[0]} | {between} | {covered:.1%} | {trusted:.1%} |", flush=True
        )


if __name__ == "__main__":
    {"growth": growth, "coverage": coverage, "means": means}[sys.argv[1]]()
