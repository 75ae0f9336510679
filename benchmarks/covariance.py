"""Under a covariance matrix: how often 90% intervals cover the truth, and which rows are flagged.

    python benchmarks/covariance.py [--tables 10] [--curve] [--check] [KIND ...]
    python benchmarks/covariance.py --rows 5000 [--curve] [KIND ...]

Each kind of table is tried with five matrices. An outlier lies 8 to 40 sds from what the other
rows predict of it. With --rows, one default run of each kind is timed.
"""

import argparse
import resource
import time

import numpy as np

import bayeswork

KINDS = ("clean", "one", "tenth", "run", "end", "scatter", "scatter+tenth")
SCATTER = 1.0


def matrices(rows, rng):
    steps, own = np.abs(np.subtract.outer(*[np.arange(rows)] * 2)), np.eye(rows)
    shapes = rng.normal(size=(rows, 3))
    yield 0.98**steps
    yield 0.6**steps
    yield np.exp(-(steps**2) / 50) + 0.01 * own
    yield 0.2 * own + shapes @ shapes.T + 4
    yield 0.02 * own + np.equal.outer(*[np.arange(rows) // 5] * 2)


def judged(kind, matrix, rng, *, curve, check):
    rows = len(matrix)
    x, bars = np.linspace(0, 10, rows), rng.uniform(0.7, 1.4, rows)
    matrix, has_scatter = matrix * bars * bars[:, None], kind.startswith("scatter")
    truth = {"a": 40.0, "tau": 3.0} if curve else {"intercept": 1.0, "slope": 2.0}
    whole = matrix + has_scatter * SCATTER**2 * np.eye(rows)
    y = 40 * np.exp(-x / 3) if curve else 1 + 2 * x
    y = y + np.linalg.cholesky(whole) @ rng.standard_normal(rows)
    count = {"one": 1, "tenth": rows // 10, "run": 3, "end": 3}.get(kind.split("+")[-1], 0)
    bad = rng.permutation(rows)[:count]
    sizes = rng.uniform(8, 40, count) * rng.choice([-1, 1], count)
    if kind in ("run", "end"):
        first = rows - count if kind == "end" else rng.integers(1, rows - count)
        bad, sizes = first + np.arange(count), np.full(count, np.sign(sizes[0]) * 40)
    y[bad] += sizes * np.linalg.inv(whole).diagonal()[bad] ** -0.5
    start = sum(resource.getrusage(who).ru_utime for who in (0, -1))
    result = bayeswork.fit(
        {"x": x, "y": y}, covariance=matrix, curve="a*exp(-x/tau)" if curve else None, check=check
    )
    seconds = sum(resource.getrusage(who).ru_utime for who in (0, -1)) - start
    found, flagged = result.parameters.loc[list(truth)], set(result.outliers)
    covered = (found["q05"] < [*truth.values()]) & (found["q95"] > [*truth.values()])
    hits = len(flagged & set(bad + 1))
    return result.trusted, covered.mean(), hits, count, len(flagged) - hits, rows - count, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", choices=[*KINDS, []], metavar="KIND")
    parser.add_argument("--tables", type=int, default=10, help="for each matrix")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--curve", action="store_true")
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    print("| Kind | Trusted | Covered | Outliers found | Good rows flagged | CPU s | Wall s |")
    print("|---" * 7 + "|")
    for kind in options.kinds or KINDS:
        rng, start = np.random.default_rng(KINDS.index(kind)), time.perf_counter()
        if options.rows:
            tried = [next(matrices(options.rows, rng))]
        else:
            tried = [own for _ in range(options.tables) for own in matrices(50, rng)]
        check = options.check or bool(options.rows)
        runs = [judged(kind, own, rng, curve=options.curve, check=check) for own in tried]
        trusted, covered, hits, bad, false, good, seconds = np.sum(runs, axis=0)
        print(
            f"| {kind} | {trusted:.0f} of {len(runs)} | {covered / len(runs):.1%} | {hits:.0f} of "
            f"{bad:.0f} | {false:.0f} of {good:.0f} | {seconds / len(runs):.1f} | "
            f"{(time.perf_counter() - start) / len(runs):.1f} |",
            flush=True,
        )
    print(f"Peak memory: {resource.getrusage(0).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
