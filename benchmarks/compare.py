"""Time each job beside its peer, and print the ratios:  ./run benchmark [--repeats N] [JOB ...]"""

import argparse
import contextlib
import io
import os
import runpy
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import tables
from measure import Cost, of_call, of_process, side_by_side

import bayeswork
from bayeswork.cli.output import NOT_TRUSTED

PEERS = Path(__file__).resolve().parent / "peers"
LINE, GEYSER = "line.dat", "geyser.dat"
FIVE_MODELS = "blind,per-point,global,cauchy,background"
REFERENCE = Path(os.environ.get("BAYESWORK_REFERENCE", "")).resolve()
CLUSTERED = ("ruspini", "fgl", "quakes") if "BAYESWORK_REFERENCE" in os.environ else ()
QUICK = ("--no-report", "--no-check")


def ours(*arguments, **options):
    return partial(of_process, [sys.executable, "-m", "bayeswork", *arguments], **options)


def peer(script, *arguments):
    command = [sys.executable, PEERS / script, *arguments]
    return partial(of_process, command, stderr=subprocess.DEVNULL)


def write_examples():
    """Two bundled tables, in the layouts that the peers read."""
    np.savetxt(LINE, bayeswork.example("hogg")[["x", "y", "sigma_y"]])
    bayeswork.example("geyser").to_csv(GEYSER, sep=" ", index=False)


def with_empty_caches(run):
    def cold(**options):
        with tempfile.TemporaryDirectory() as empty:
            caches = {
                name: f"{empty}/{name}"
                for name in ("BAYESWORK_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME")
            }
            return run(
                **options,
                env=os.environ | caches | {"PYTENSOR_FLAGS": f"base_compiledir={empty}/pytensor"},
            )

    return cold


def fit():
    return ours("fit", LINE), peer("pymc_line.py", LINE, FIVE_MODELS, ".")


def fit_cold():
    return tuple(map(with_empty_caches, fit()))


def fit_quick(table=LINE):
    return ours("fit", table, "--model", "global", *QUICK), peer("pymc_line.py", table, "global")


def fit_quick_emcee():
    return fit_quick()[0], peer("emcee_line.py", LINE)


def fit_growth(rows):
    """The default fit of a large table, with that of 20 rows as its peer."""
    np.savetxt("large.dat", tables.line(rows))
    return ours("fit", "large.dat"), ours("fit", LINE)


def fit_20000():
    np.savetxt("large.dat", tables.line(20_000))
    return fit_quick("large.dat")


def fit_curve():
    """A curve of five parameters, with our own line as the peer. Both tables have 100 rows."""
    np.savetxt("line100.dat", tables.line(100))
    np.savetxt("peak.dat", tables.peak(100))
    curve = "a*exp(-(x-m)^2/(2*s^2)) + b*x + c"
    return ours("fit", "peak.dat", "--curve", curve), ours("fit", "line100.dat")


def fit_lmfit(name):
    """The default run, with its report. The peer is handed the true values to start from."""
    curve, truth, table = tables.curve(name)
    np.savetxt("curve.dat", table)
    starts = (f"{parameter}={value}" for parameter, value in truth.items())
    return ours("fit", "curve.dat", "--curve", curve), peer(
        "lmfit_curve.py", "curve.dat", curve, *starts
    )


def fit_again():
    """Seconds for 1,000 effective draws of the worst parameter, on a new table each time."""
    script = PEERS / "emcee_line.py"
    seeds = count(), count()

    def own(**_):
        table, start = tables.line(20, next(seeds[0])), time.perf_counter()
        result = bayeswork.fit(table, model="global", check=False)
        return Cost(1000 * (time.perf_counter() - start) / result.parameters["ess"].min())

    def theirs(**_):
        np.savetxt("small.dat", tables.line(20, next(seeds[1])))
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            sys.argv = [str(script), "small.dat"]
            names = runpy.run_path(str(script))
            sampler = names["sampler"]
            sampler.reset()
            seconds = of_call(lambda: sampler.run_mcmc(names["start"], 1200)).seconds
            slowest = sampler.get_autocorr_time(discard=200, quiet=True).max()
        return Cost(1000 * seconds / (len(names["draws"]) / slowest))

    return own, theirs


def fit_by():
    tables.catalogue(200).to_csv("groups.csv", index=False)
    arguments = ("fit", "groups.csv", "--by", "group", "--model", "global", *QUICK)
    return ours(*arguments), peer("pymc_catalogue.py", "groups.csv")


def cluster():
    return ours("cluster", GEYSER, "--k", 2, *QUICK), peer("pymc_clusters.py", GEYSER)


def cluster_default():
    return ours("cluster", GEYSER), ours("fit", LINE)


def cluster_table(name):
    """A real table, with the geyser as its peer. A run that ends as not trusted counts too."""
    table = REFERENCE / f"cases/faults/{name}.csv"
    return ours("cluster", table, statuses=(0, NOT_TRUSTED)), ours("cluster", GEYSER)


def loess(rows=20_000, exact=True):
    import fastlowess

    x, y = tables.wave(rows).to_numpy().T.copy()
    settings = {"boundary_policy": "noboundary"} | ({"delta": 0} if exact else {})
    theirs = fastlowess.Lowess(fraction=0.3, iterations=0, **settings)
    own = partial(bayeswork.smooth, {"x": x, "y": y}, span=0.3, at="data")
    return partial(of_call, own), partial(of_call, lambda: theirs.fit(x, y))


def loess_million():
    return loess(1_000_000, exact=False)


def track():
    series = tables.wave(10_000_000)["y"]

    def theirs():
        return series.expanding().mean(), series.std(), series.ewm(alpha=0.01).mean()

    own = partial(bayeswork.track, {"y": series.to_numpy()}, forgetting=0.99)
    return partial(of_call, own), partial(of_call, theirs)


def study(name):
    """A whole study beside a plain loop over the replicates of the same cases."""
    rows = bayeswork.study(name).to_dict()["rows"]
    cases = [row for row in rows if row["estimator"] == rows[0]["estimator"]]

    def loop():
        rng = np.random.default_rng(0)
        for case in cases:
            errors = (LOOPS[name](rng, **case["settings"]) for _ in range(case["replicates"]))
            sum(error**2 for error in errors)

    return partial(of_call, partial(bayeswork.study, name)), partial(of_call, loop)


def mmse_errors(rng, n, prior_variance, noise_variance, **_):
    truth = rng.normal(0, prior_variance**0.5)
    mean = np.mean(truth + rng.normal(0, noise_variance**0.5, n))
    return (
        np.array([mean * prior_variance / (prior_variance + noise_variance / n), mean, 0]) - truth
    )


def mean_errors(rng, n, variance_1, variance_2, **_):
    a, b = (rng.normal(0, variance**0.5, n // 2).mean() for variance in (variance_1, variance_2))
    return np.array(
        [a, b, (a + b) / 2, (a * variance_2 + b * variance_1) / (variance_1 + variance_2)]
    )


LOOPS = {"mmse": mmse_errors, "heterogeneous-mean": mean_errors}
JOBS = {
    "fit": (fit, 7),
    "fit-cold": (fit_cold, 2),
    "fit-quick": (fit_quick, 6),
    "fit-quick-emcee": (fit_quick_emcee, 1.2),
    "fit-20000": (fit_20000, 8),
    "fit-1000": (partial(fit_growth, 1000), 1 / 1.5),
    "fit-100000": (partial(fit_growth, 100_000), 1 / 6),
    "fit-again": (fit_again, 2),
    "fit-curve": (fit_curve, 0.5),
    **{f"lmfit-{name}": (partial(fit_lmfit, name), 2) for name in tables.CURVES},
    "fit-by": (fit_by, 6),
    "cluster": (cluster, 3),
    "cluster-default": (cluster_default, 1 / 2),
    **{f"cluster-{name}": (partial(cluster_table, name), 1 / 3) for name in CLUSTERED},
    "loess": (loess, 20),
    "loess-million": (loess_million, 2),
    "track": (track, 2),
    **{name: (partial(study, name), 10) for name in LOOPS},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", choices=[*JOBS, []], metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Job | bayeswork (s) | Peer (s) | Ratio | Goal | Memory (MB) |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_examples()
        for name in options.jobs or JOBS:
            job, goal = JOBS[name]
            own, other = side_by_side(*job(), options.repeats)
            memory = f"{own.megabytes:.0f}".replace("nan", "–")
            times = f"{own.seconds:.3g} | {other.seconds:.3g} | {other.seconds / own.seconds:.3g}"
            print(f"| {name} | {times} | {goal:.2g} | {memory} |", flush=True)


if __name__ == "__main__":
    main()
