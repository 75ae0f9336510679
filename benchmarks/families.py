"""The textbook case of each family as a whole warm process:  python benchmarks/families.py

Each is timed as it is, and once with its rows drawn again until there are 100,000.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from formulas import QUICK
from measure import of_process

TEXTBOOK = Path(__file__).resolve().parents[1] / "tests/reference/textbook"
CASES = ("cats_gamma", "swiss_beta", "cbpp_beta", "wine", "owls", "lung")


def cost(table, options, folder, *, weigh=False):
    formulas = [options["formula"]] if isinstance(options["formula"], str) else options["formula"]
    command = [sys.executable, "-m", "bayeswork", "fit", table, "--family", options["family"]]
    command += [word for formula in formulas for word in ("--formula", formula)]
    return of_process([*command, *QUICK], weigh=weigh, cwd=folder, statuses=(0, 3))


if __name__ == "__main__":
    models = json.loads((TEXTBOOK / "models.json").read_text())
    print("| Table | Family | As it is | 100,000 rows | Memory |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or CASES:
        table, options = TEXTBOOK / f"{name}.csv", models[name]["options"]
        with tempfile.TemporaryDirectory() as folder:
            _, warm = (cost(table, options, folder) for _ in range(2))
            many = pd.read_csv(table).sample(100_000, replace=True, random_state=0)
            many.to_csv(Path(folder, "many.csv"), index=False)
            large = cost("many.csv", options, folder, weigh=True)
        times = f"{warm.seconds:.1f} s | {large.seconds:.0f} s | {large.megabytes:.0f} MB"
        print(f"| {name} | {options['family']} | {times} |", flush=True)
