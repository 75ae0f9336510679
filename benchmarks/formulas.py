"""Formulas beside Bambi, rstanarm and lme4, as whole processes.

    python benchmarks/formulas.py [--repeats 3] [JOB ...]

Bambi pins other libraries, so it has an environment of its own, in the folder that BAMBI_ENV names.
If there is none, it is made. A peer in R is left out unless its package is installed. lme4 is timed
on every pooled formula. A table that is not in this repository is sought under BAYESWORK_REFERENCE.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import platformdirs
from measure import Cost, of_process, side_by_side

HERE = Path(__file__).resolve().parent
FOLDERS = [HERE.parent / "data", HERE.parent / "tests/reference/regression"]
FOLDERS += [
    Path(root, "reference/textbook/tables").resolve()
    for root in (HERE.parent / "tests", os.environ.get("BAYESWORK_REFERENCE"))
    if root
]


class Job(NamedTuple):
    """`family` is in the peers' words. `left` and `r_left` are their left sides, if not ours."""

    formula: str
    options: tuple[str, ...] = ()
    family: str = "gaussian"
    left: str | None = None
    r_left: str | None = None
    model: str = "blind"
    peers: tuple[str, ...] = ("Bambi",)


POISSON, BINOMIAL = ("--family", "poisson"), ("--family", "binomial")
BOTH = ("Bambi", "rstanarm")
JOBS = {
    "trees": Job("log(Volume) ~ log(Girth) + log(Height)", peers=BOTH),
    "warpbreaks": Job("breaks ~ wool + tension", POISSON, "poisson", peers=BOTH),
    "sleepstudy": Job("Reaction ~ Days + (Days | Subject)"),
    "penicillin": Job("diameter ~ 1 + (1 | plate) + (1 | sample)"),
    "cbpp": Job(
        "incidence ~ period + (1 | herd)",
        (*BINOMIAL, "--trials", "size"),
        "binomial",
        "p(incidence, size)",
        "cbind(incidence, size - incidence)",
    ),
    "oxboys": Job("height ~ age + (age | Subject)"),
    "mathach": Job("MathAch ~ SES + MEANSES + Sex + (SES | School)"),
    "epil": Job("y ~ lbase * trt + lage + V4 + (1 | subject)", POISSON, "poisson"),
    "verbagg": Job(
        "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)",
        BINOMIAL,
        "bernoulli",
        "r2['Y']",
    ),
    # Bambi fits these with no outlier term.
    "npk": Job("yield ~ C(block) + C(N) * C(P) + C(K)", model="global"),
    "sleep": Job("extra ~ C(group) + (1 | ID)", model="global"),
    "orthodont": Job("distance ~ age * Sex + (age | Subject)", model="global"),
    "insteval": Job("y ~ service + (1 | s) + (1 | d)", peers=()),
    "levels": Job("y ~ x + g", peers=()),
}


def bambi_python():
    folder = Path(os.environ.get("BAMBI_ENV") or platformdirs.user_cache_dir("bayeswork-bambi"))
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "bambi", "nutpie"], check=True)
    return python


def table_of(name, folder):
    if name != "levels":
        return next((table for own in FOLDERS for table in own.glob(f"{name}.csv")), None)
    rng = np.random.default_rng(0)
    g, x = np.arange(5000) % 450, rng.normal(size=5000)
    columns = {"y": rng.normal(x + rng.normal(size=450)[g]), "x": x, "g": [f"g{k}" for k in g]}
    pd.DataFrame(columns).to_csv(table := folder / "levels.csv", index=False)
    return table


def r_has(package):
    command = ["Rscript", "-e", f"find.package('{package}')"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


def peers(job, table):
    left, right = job.formula.split(" ~ ")
    for peer in (*job.peers, "lme4") if "|" in right else job.peers:
        if peer == "Bambi":
            script, formula = HERE / "peers/bambi_formula.py", f"{job.left or left} ~ {right}"
            yield peer, [bambi_python(), script, table, formula, job.family]
        elif r_has(peer):
            script, family = HERE / f"peers/{peer}_formula.R", job.family
            formula = f"{job.r_left or left} ~ {right.replace('C(', 'factor(')}"
            yield peer, ["Rscript", script, table, formula, family.replace("bernoulli", "binomial")]


def rows(name, table, folder, repeats):
    job = JOBS[name]
    command = [sys.executable, "-m", "bayeswork", "fit", table, "--formula", job.formula]
    command += [*job.options, "--model", job.model, "--no-report", "--no-check", "--out", "run"]
    ours = partial(of_process, command, cwd=folder, statuses=(0, 3))
    others = {
        peer: partial(of_process, theirs, cwd=folder, stderr=subprocess.DEVNULL)
        for peer, theirs in peers(job, table)
    }
    for peer, theirs in (others or {None: lambda **_: Cost(np.nan)}).items():
        own, other = side_by_side(ours, theirs, repeats)
        # The exit status also speaks of how the model suits the table, so it will not do.
        models = json.loads((folder / "run/result.json").read_bytes())["models"]
        sound = "yes" if all(model["trusted"] for model in models.values()) else "no"
        versus = [peer, f"{other.seconds:.1f} s", f"{other.seconds / own.seconds:.2g}"]
        cost = f"{own.seconds:.2f} s", f"{own.megabytes:.0f} MB"
        yield name, job.model, *cost, sound, *(versus if peer else [""] * 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", choices=[*JOBS, []], metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Table | Model | bayeswork | Memory | Sampling trusted | Peer | Its time | Ratio |")
    print("|---" * 8 + "|")
    for name in options.jobs or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            if table := table_of(name, Path(folder)):
                for cells in rows(name, table, Path(folder), options.repeats):
                    print(f"| {' | '.join(cells)} |", flush=True)
            else:
                print(f"{name}.csv was not found. Set BAYESWORK_REFERENCE.", file=sys.stderr)
