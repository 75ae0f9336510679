"""Formulas beside Bambi and rstanarm, as whole processes:  python benchmarks/formulas.py [JOB ...]

Bambi pins other libraries, so it has an environment of its own, in the folder that BAMBI_ENV names.
If there is none, it is made. rstanarm needs Rscript, and is left out without it.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from functools import partial
from pathlib import Path

import platformdirs
from measure import of_process, side_by_side

HERE = Path(__file__).resolve().parent
FOLDERS = HERE.parent / "data", HERE.parent / "tests/reference/regression"
QUICK = ("--model", "blind", "--no-report", "--no-check")
# The formula, our other options, and the peers' family.
JOBS = {
    "trees": ("log(Volume) ~ log(Girth) + log(Height)", (), "gaussian"),
    "warpbreaks": ("breaks ~ wool + tension", ("--family", "poisson"), "poisson"),
    "sleepstudy": ("Reaction ~ Days + (Days | Subject)", (), "gaussian"),
    "penicillin": ("diameter ~ 1 + (1 | plate) + (1 | sample)", (), "gaussian"),
    "cbpp": (
        "incidence ~ period + (1 | herd)",
        ("--family", "binomial", "--trials", "size"),
        "binomial",
    ),
}


def bambi_python():
    folder = Path(os.environ.get("BAMBI_ENV") or platformdirs.user_cache_dir("bayeswork-bambi"))
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "bambi", "nutpie"], check=True)
    return python


def peers(name, table):
    formula, _, family = JOBS[name]
    own = formula.replace("incidence", "p(incidence, size)")
    yield "Bambi", [bambi_python(), HERE / "peers/bambi_formula.py", table, own, family]
    if "|" not in formula and shutil.which("Rscript"):
        yield "rstanarm", ["Rscript", HERE / "peers/rstanarm_formula.R", table, formula, family]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", choices=list(JOBS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Table | bayeswork | Peer | Its time | Ratio |\n|---|---|---|---|---|")
    for name in options.jobs or JOBS:
        table = next(table for folder in FOLDERS for table in folder.glob(f"{name}.csv"))
        formula, others, _ = JOBS[name]
        ours = [sys.executable, "-m", "bayeswork", "fit", table, "--formula", formula, *others]
        for peer, theirs in peers(name, table):
            with tempfile.TemporaryDirectory() as folder:
                own, other = side_by_side(
                    partial(of_process, [*ours, *QUICK], cwd=folder, statuses=(0, 3)),
                    partial(of_process, theirs, cwd=folder, stderr=subprocess.DEVNULL),
                    options.repeats,
                )
            times = f"{own.seconds:.2f} s | {peer} | {other.seconds:.1f} s"
            print(f"| {name} | {times} | {other.seconds / own.seconds:.1f} |", flush=True)
