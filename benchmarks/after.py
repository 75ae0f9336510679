"""Predictions for 100,000 rows, and the coverage of inverted calibrations.

python benchmarks/after.py [predict] [coverage]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import of_process

import bayeswork

ROWS = 100_000
CALIBRATIONS = 200
FITS = {
    "a line": ("hogg", {"model": "global"}),
    "a pooled formula": (
        "sleepstudy",
        {"formula": "Reaction ~ Days + (Days | Subject)", "model": "blind"},
    ),
}


def predict():
    rng = np.random.default_rng(0)
    print(f"| Predicting {ROWS:,} rows of | Time | Memory |\n|---|---|---|")
    for title, (name, options) in FITS.items():
        with tempfile.TemporaryDirectory() as folder:
            table = bayeswork.example(name)
            bayeswork.fit(table, check=False, **options).save(Path(folder, "run"), report=False)
            new = table.sample(ROWS, replace=True, random_state=0)
            along = "x" if "x" in new else "Days"
            new[along] = rng.uniform(table[along].min(), table[along].max(), ROWS)
            new.to_csv(Path(folder, "new.csv"), index=False)
            command = [sys.executable, "-m", "bayeswork", "predict", "run", "new.csv"]
            used = of_process(command, cwd=folder, statuses=(0, 3))
        print(f"| {title} | {used.seconds:.1f} s | {used.megabytes:.0f} MB |", flush=True)


def coverage():
    """Each has the standards of example:cal, and one sample whose concentration is sought."""
    rng, standards = np.random.default_rng(0), np.repeat([0, 1, 2, 5, 10, 20, 50], 3)
    covered = 0
    for _ in range(CALIBRATIONS):
        true = rng.uniform(2, 45)
        *y, measured = rng.normal(0.01 + 0.0196 * np.append(standards, true), 0.005)
        table = pd.DataFrame({"x": standards, "y": y})
        found = (
            bayeswork.fit(table, invert=measured, model="blind", check=False).record.inversions[0].x
        )
        covered += found is not None and found.q05 <= true <= found.q95
    print(f"The 90% interval covers {covered} of {CALIBRATIONS} true concentrations.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", choices=["predict", "coverage"])
    for job in parser.parse_args().jobs or ["predict", "coverage"]:
        {"predict": predict, "coverage": coverage}[job]()
