"""How often the 95% band of a default `smooth` holds the true curve, over simulated tables."""

import argparse
from itertools import product

import numpy as np

import bayeswork

TRUTHS = {
    "flat": lambda x: 0 * x,
    "wave": lambda x: 3 * np.sin(2 * np.pi * x),
    "peak": lambda x: 5 * np.sin(4 * x) + 8 * np.exp(-(((x - 0.4) / 0.02) ** 2) / 2),
}


def noise(rng, x, correlation):
    """Of sd 1, with this correlation at the mean spacing of x."""
    values, gaps = rng.normal(size=len(x)), np.diff(x)
    for row, decay in enumerate(correlation ** (gaps / gaps.mean()), 1):
        values[row] = decay * values[row - 1] + np.sqrt(1 - decay**2) * values[row]
    return values


def one_table(rng, truth, correlation, rows, even, **options):
    """The share of x that is covered, the rms error, and whether correlation was found."""
    x = np.linspace(0, 1, rows) if even else np.sort(rng.random(rows))
    table = {"x": x, "y": truth(x) + noise(rng, x, correlation)}
    result = bayeswork.smooth(table, at="data", **options)
    [curve] = result.curves
    error = curve.y - truth(x)
    covered = np.mean(np.abs(error) <= curve.band_width * curve.se)
    return covered, np.sqrt(np.mean(error**2)), result.record.correlation is not None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=50, help="for each spacing of each case")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--independent", action="store_true")
    options = parser.parse_args()
    print("| Truth | Correlation | Covered, even x | Uneven x | Rms error | Called correlated |")
    print("|---" * 6 + "|")
    for (name, truth), correlation in product(TRUTHS.items(), [0, 0.3, 0.5, 0.7, 0.9]):
        rng = np.random.default_rng([len(name), int(10 * correlation), options.rows])
        found = np.array(
            [
                one_table(
                    rng, truth, correlation, options.rows, even, independent=options.independent
                )
                for even, _ in product([True, False], range(options.tables))
            ]
        )
        (even, uneven), (_, error, called) = (
            found[:, 0].reshape(2, -1).mean(axis=1),
            found.mean(axis=0),
        )
        print(
            f"| {name} | {correlation} | {even:.0%} | {uneven:.0%} | {error:.2f} | {called:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
