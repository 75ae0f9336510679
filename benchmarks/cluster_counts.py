"""How often `cluster` finds the true number of clusters, over simulated tables.

Clusters are found before any sampling, so this stops there.
"""

import argparse
from functools import partial

import numpy as np

from bayeswork.analyses.cluster.fits import best_fits
from bayeswork.analyses.cluster.inputs import prepare
from bayeswork.analyses.cluster.shape import clusters_of, density_summary
from bayeswork.tables import read_table

SHAPES = [(100, 1), (300, 2), (1000, 1), (100, 2), (300, 1), (1000, 2), (500, 4)]


def heavy(rng, shape):
    return rng.normal(size=shape) / np.sqrt(rng.chisquare(3, (shape[0], 1)) / 3)


def pair(gap, rng, shape, *, share=0.5, cloud=lambda rng, shape: rng.normal(size=shape)):
    points = cloud(rng, shape)
    points[: int(share * shape[0]), 0] += gap
    return points


KINDS = {
    "Gaussian": (1, lambda rng, shape: rng.normal(size=shape)),
    "Flat": (1, lambda rng, shape: rng.random(shape)),
    "Log-normal": (1, lambda rng, shape: rng.lognormal(size=shape)),
    "Exponential": (1, lambda rng, shape: rng.exponential(size=shape)),
    "Student's t, 3 degrees": (1, heavy),
    **{f"Two Gaussians, {gap} sds apart": (2, partial(pair, gap)) for gap in (3, 4, 6)},
    "A tenth of the rows, 5 sds away": (2, partial(pair, 5, share=0.1)),
    "Two of Student's t, 8 apart": (2, partial(pair, 8, cloud=heavy)),
    "Two flat, half a width apart": (2, partial(pair, 1.5, cloud=lambda rng, s: rng.random(s))),
}


def counts(points):
    """The numbers of clusters, of listed peaks and of components."""
    table = read_table({f"c{index}": column for index, column in enumerate(points.T)})
    inputs = prepare(table, table.names, None)
    fit = best_fits(inputs, None)[0][0]
    clusters = clusters_of(inputs, fit)
    peaks = density_summary(inputs, None, fit, clusters).maxima
    return len(set(clusters)), len(peaks), len(clusters)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=70, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Kind | Clusters right | Peaks right | Components right |\n" + "|---" * 4 + "|")
    for name, (truth, simulate) in KINDS.items():
        rng = np.random.default_rng(options.seed)
        found = [counts(simulate(rng, SHAPES[i % len(SHAPES)])) for i in range(options.tables)]
        shares = np.mean(np.equal(found, truth), axis=0)
        print(f"| {name} |", *(f"{share:.0%} |" for share in shares), flush=True)


if __name__ == "__main__":
    main()
