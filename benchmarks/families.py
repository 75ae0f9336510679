"""The textbook case of each family as a whole warm process:  python benchmarks/families.py

Each is timed as it is, and once on 100,000 rows that are simulated from its fit.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from formulas import QUICK
from measure import of_process

import bayeswork
from bayeswork.models.simulation import simulate

TEXTBOOK = Path(__file__).resolve().parents[1] / "tests/reference/textbook"
CASES = ("cats_gamma", "swiss_beta", "cbpp_beta", "wine", "owls", "lung")


def cost(table, options, folder, *, weigh=False):
    formulas = [options["formula"]] if isinstance(options["formula"], str) else options["formula"]
    command = [sys.executable, "-m", "bayeswork", "fit", table, "--family", options["family"]]
    command += [word for formula in formulas for word in ("--formula", formula)]
    before = sum(os.times()[2:4])
    found = of_process([*command, *QUICK], weigh=weigh, cwd=folder, statuses=(0, 3))
    return f"{found.seconds:.1f} s ({sum(os.times()[2:4]) - before:.1f} s)", found.megabytes


def enlarged(table, options):
    rng, frame = np.random.default_rng(0), pd.read_csv(table)
    fit = bayeswork.fit(table, **options, model="blind", check=False).sampled()
    rows, design = rng.integers(len(frame), size=100_000), fit.model.design
    many, y = frame.iloc[rows].copy(), simulate(fit.model, design[rows], fit.points[0, :1], rng)[0]
    if event := design.relation.left.event:
        end = 2 * rng.permutation(design.y[rows])
        many[event.name], y = 1 * (y < end), np.minimum(y, end)
    return many.assign(**{design.y_name: y})


if __name__ == "__main__":
    models = json.loads((TEXTBOOK / "models.json").read_text())
    print("Processor time is in brackets.")
    print("| Table | Family | As it is | 100,000 rows | Memory |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or CASES:
        table, options = TEXTBOOK / f"{name}.csv", models[name]["options"]
        with tempfile.TemporaryDirectory() as folder:
            _, warm = (cost(table, options, folder)[0] for _ in range(2))
            enlarged(table, options).to_csv(Path(folder, "many.csv"), index=False)
            large, memory = cost("many.csv", options, folder, weigh=True)
        print(f"| {name} | {options['family']} | {warm} | {large} | {memory:.0f} MB |", flush=True)
