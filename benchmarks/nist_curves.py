"""Fit NIST's nonlinear sets with no starting values, and judge each by its certified values.

usage: python benchmarks/nist_curves.py FOLDER [--model blind] [NAME ...]

FOLDER holds NIST's own .dat files, as does NIST_STRD in lmfit's source distribution. A run is right
if its curve's parameters hold the certified values within their 90% intervals.
"""

import argparse
import re
import time
from dataclasses import dataclass
from itertools import chain, permutations
from pathlib import Path

import numpy as np
import pandas as pd

import bayeswork

# Terms that are alike may come in any order.
ALIKE = {
    "ENSO": ("b4 b5 b6", "b7 b8 b9"),
    "Gauss": ("b3 b4 b5", "b6 b7 b8"),
    "Lanczos": ("b1 b2", "b3 b4", "b5 b6"),
    "MGH17": ("b2 b4", "b3 b5"),
}


@dataclass(frozen=True)
class Case:
    """`certified` has a value and an sd for each parameter."""

    table: pd.DataFrame
    curve: str
    certified: pd.DataFrame
    residual_sd: float


def read(path):
    head, _, rows = path.read_text().rpartition("Data:")
    names, *lines = (line.split() for line in rows.strip().splitlines())
    table = pd.DataFrame(np.array(lines, float), columns=names).rename(columns={"x1": "x"})
    left, curve = re.search(r"^\s*(y|log\[y\])\s+=(.*?)\+\s+e\s", head, re.M | re.S).groups()
    if left != "y":
        table["y"] = np.log(table["y"])
    found = re.findall(r"^\s*(b\d) =.*?(\S+)\s+(\S+)\s*$", head, re.M)
    certified = pd.DataFrame(found, columns=["name", "value", "sd"]).set_index("name")
    curve = curve.replace("[", "(").replace("]", ")").replace("x1", "x")
    residual_sd = float(re.search(r"Residual Standard Deviation:\s+(\S+)", head)[1])
    return Case(table, curve, certified.astype(float), residual_sd)


def namings(name, case):
    terms = [term.split() for own, ts in ALIKE.items() if name.startswith(own) for term in ts]
    for order in permutations(terms):
        yield case.certified.rename(dict(zip(chain(*terms), chain(*order), strict=True)))


def distance(result, certified):
    """The largest distance of a median from its certified value, in certified sds."""
    return ((result.parameters["median"] - certified["value"]) / certified["sd"]).abs().max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--model")
    options = parser.parse_intermixed_args()
    print("| Set | Headline | Outcome | Farthest median (sds) | Least squares | Seconds |")
    print("|---" * 6 + "|")
    for name in options.names or sorted(path.stem for path in options.folder.glob("*.dat")):
        case, start = read(options.folder / f"{name}.dat"), time.perf_counter()
        result = bayeswork.fit(
            case.table, x="x", y="y", yerr="none", curve=case.curve, model=options.model
        )
        seconds = time.perf_counter() - start
        certified = min(namings(name, case), key=lambda own: distance(result, own))
        own = result.parameters.loc[certified.index]
        is_right = certified["value"].between(own["q05"], own["q95"]).all()
        outcome = ("right" if is_right else "outside") if result.trusted else "not trusted"
        scatter = result.record.baseline.scatter
        is_least = scatter and scatter < case.residual_sd * (1 + 1e-5)
        cells = name, result.record.best, outcome, f"{distance(result, certified):.2f}"
        print(
            "",
            *cells,
            "certified" if is_least else "other",
            f"{seconds:.1f} |",
            sep=" | ",
            flush=True,
        )


if __name__ == "__main__":
    main()
