"""Pooled fits: `python benchmarks/pooling.py growth` for cost, or `coverage` for calibration."""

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


if __name__ == "__main__":
    {"growth": growth, "coverage": coverage}[sys.argv[1]]()
