"""Time and memory of every command, with and without its report, at growing sizes.

./run python benchmarks/survey.py [WORD ...]     (only the jobs that hold one of the words)
"""

import contextlib
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from measure import of_process

from bayeswork.models.families import FAMILIES

MODELS = Path(__file__).resolve().parents[1] / "models"
LONG = 12  # Seconds. A longer job is not repeated without its report.
QUICK = "--model global --no-check"


def measured(rows):
    table = tables.line(rows)
    table["x"] += np.random.default_rng(1).normal(0, 3, rows)
    return table.assign(xerr=3.0)


def censored(rows):
    table = tables.line(rows)
    return table.assign(limit=table["y"] < 50, y=table["y"].clip(lower=50))


def decay(rows):
    table = tables.line(rows)
    return table.assign(y=table["y"] - 30 - 0.5 * table["x"] + 200 * np.exp(-table["x"] / 25))


def responses(rows):
    """One column for each family, with two predictors and 30 groups."""
    rng = np.random.default_rng(0)
    (x, z), g = rng.normal(size=(2, rows)), rng.integers(30, size=rows)
    mean = np.exp(0.5 + 0.4 * x - 0.2 * z)
    share = mean / (1 + mean)
    return pd.DataFrame(
        {"x": x, "z": z, "g": g, "t": np.arange(rows), "n": 8}
        | {"y": rng.normal(x + np.sin(2 * z) + rng.normal(size=30)[g])}
        | {"lognormal": mean * rng.lognormal(0, 0.4, rows), "gamma": rng.gamma(4, mean / 4)}
        | {"weibull": mean * rng.weibull(2, rows), "beta": rng.beta(20 * share, 20 - 20 * share)}
        | {"poisson": rng.poisson(mean), "negative-binomial": rng.poisson(rng.gamma(2, mean))}
        | {"binomial": rng.binomial(8, share), "beta-binomial": rng.binomial(8, rng.beta(mean, 1))}
        | {"ordinal": np.digitize(rng.logistic(np.log(mean)), [-1, 0, 1])}
    )


def plates(rows):
    rng = np.random.default_rng(0)
    x, g = np.resize(np.linspace(0.3, 8, 8), rows), np.arange(rows) // 8
    a, tau = rng.normal([10, 3], [1.5, 0.5], (g[-1] + 1, 2))[g].T
    return pd.DataFrame({"x": x, "y": rng.normal(a * np.exp(-x / tau), 0.3), "g": g})


# A command, the maker of its table, and the sizes. Braces stand for the folder models/.
JOBS = [
    ("--help", None, [""]),
    ("fit t.csv", tables.line, [100, 1000, 10_000, 100_000]),
    ("report run", None, [""]),
    ("fit t.csv --xerr xerr", measured, [100, 1000]),
    ("fit t.csv --upper-limit limit", censored, [100, 1000]),
    ("fit t.csv --curve a*exp(-x/tau)", decay, [100, 1000]),
    ("fit t.csv --degree 3", tables.line, [100, 1000]),
    ("fit t.csv --model student", tables.line, [100, 1000]),
    *(
        (
            f"fit t.csv --formula '`{name}` ~ x + z' --family {name}"
            + (" --trials n" if name in ("binomial", "beta-binomial") else ""),
            responses,
            [200, 20_000],
        )
        for name in FAMILIES
        if name != "normal"
    ),
    *(
        (f"fit t.csv --formula 'y ~ x + s(z) + (1 | g){more}'", responses, [200, 20_000])
        for more in ("", " + ar(t)", "' --formula 'scatter ~ x")
    ),
    ("fit t.csv --x x --y y --curve a*exp(-x/tau) --pool a=g --pool tau=g", plates, [96, 2400]),
    ("fit t.csv --x x --y y --curve a*exp(-x/tau) --vary a=g --vary tau=g", plates, [96, 800]),
    (f"fit t.csv --by group {QUICK}", tables.catalogue, [20, 200]),
    ("sample {}/own_eight_schools.py", None, [""]),
    ("cluster t.csv", tables.blobs, [1000, 10_000, 100_000]),
    ("cluster t.csv --k 3", lambda rows: tables.blobs(rows, 10, 3), [1000, 10_000]),
    ("smooth t.csv", tables.wave, [100, 100_000, 1_000_000]),
    *(
        (f"smooth t.csv --method {name}", tables.wave, [10_000, 100_000])
        for name in ("kernel", "knn", "polynomial")
    ),
    ("smooth t.csv --method kernel --kernel gaussian", tables.wave, [10_000, 100_000]),
    ("smooth t.csv --robust", tables.wave, [10_000, 100_000]),
    ("mean t.csv --y y", tables.line, [100, 100_000, 1_000_000]),
    ("track t.csv", tables.wave, [100, 300_000, 3_000_000]),
    *(
        (f"study {name}", None, [""])
        for name in [
            "heterogeneous-mean",
            "mmse",
            "kernel-knn",
            "bias-variance",
            "sequential",
            "drift",
        ]
    ),
    ("study mmse --replicates 500000", None, [""]),
    ("demo", None, [""]),
]


def main(words):
    print("| Command | Size | No report (s) | With report (s) | Memory (MB) |\n" + "|---" * 5 + "|")
    for job, make, sizes in JOBS:
        if words and not any(word in job for word in words):
            continue
        command = [sys.executable, "-m", "bayeswork", *(w.format(MODELS) for w in shlex.split(job))]
        writes = job.split()[0] not in ("--help", "report")
        command += ["--out", "run"] * writes
        for size in sizes:
            if make:
                make(size).to_csv("t.csv", index=False)
            if writes and size == sizes[0] and job != "demo":
                of_process([*command, "--no-report"], statuses=(0, 3))  # Warms the caches.
            full, brief = of_process(command, statuses=(0, 3)), "–"
            if writes and full.seconds < LONG:
                brief = f"{of_process([*command, '--no-report'], statuses=(0, 3)).seconds:.1f}"
            typed = job.replace(" t.csv", "").format("models").replace("`", "").replace("|", r"\|")
            shown = f"`{typed}` | {f'{size:,}' if make else ''}"
            doubt = " (not trusted)" * (full.status == 3)
            print(
                f"| {shown} | {brief} | {full.seconds:.1f}{doubt} | {full.megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main(sys.argv[1:])
