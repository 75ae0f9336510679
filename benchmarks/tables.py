"""Simulated tables of any size."""

import numpy as np
import pandas as pd


def line(rows, seed=0, outlier_share=0.1):
    rng = np.random.default_rng(seed)
    x, yerr = rng.uniform(0, 100, rows), rng.uniform(1, 4, rows)
    width = np.where(rng.random(rows) < outlier_share, 30, yerr)
    return pd.DataFrame({"x": x, "y": 30 + 0.5 * x + rng.normal(0, width), "yerr": yerr})


def peak(rows):
    table = line(rows)
    return table.assign(y=table["y"] + 40 * np.exp(-((table["x"] - 45) ** 2) / 200))


def catalogue(groups, rows=30):
    return line(groups * rows).assign(group=np.repeat(np.arange(groups), rows))


def wave(rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, rows)
    return pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(0, 0.3, rows)})


def blobs(rows, columns=2, clusters=2):
    rng = np.random.default_rng(0)
    centres = 7 * rng.permuted(np.tile(np.arange(clusters), (columns, 1)), axis=1).T
    values = centres[rng.integers(clusters, size=rows)] + rng.normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("v")
