"""Simulated tables of any size."""

import numpy as np
import pandas as pd

from bayeswork.formulas import Curve

# Each with its true values, its x, and the sd of its noise.
CURVES = {
    "decays": (
        "A*exp(-a*x) + B*exp(-b*x)",
        {"A": 6, "a": 0.12, "B": 80, "b": 2},
        np.geomspace(0.08, 24, 16),
        0.5,
    ),
    "dose": (
        "lo + (hi - lo)/(1 + (ec50/x)**h)",
        {"lo": 0.1, "hi": 2.4, "ec50": 4, "h": 1},
        np.geomspace(0.05, 100, 24),
        0.05,
    ),
    "peak": (
        "a*exp(-(x - m)**2/(2*s**2)) + b*x + c",
        {"a": 40, "m": 45, "s": 10, "b": 0.5, "c": 30},
        np.linspace(0, 100, 100),
        3,
    ),
}


def line(rows, seed=0, outlier_share=0.1):
    rng = np.random.default_rng(seed)
    x, yerr = rng.uniform(0, 100, rows), rng.uniform(1, 4, rows)
    width = np.where(rng.random(rows) < outlier_share, 30, yerr)
    return pd.DataFrame({"x": x, "y": 30 + 0.5 * x + rng.normal(0, width), "yerr": yerr})


def peak(rows):
    table = line(rows)
    return table.assign(y=table["y"] + 40 * np.exp(-((table["x"] - 45) ** 2) / 200))


def curve(name):
    """The formula, its true values, and a table with no error bars."""
    text, truth, x, sd = CURVES[name]
    y = Curve.parse(text).evaluate(truth | {"x": x}) + np.random.default_rng(0).normal(
        0, sd, len(x)
    )
    return text, truth, pd.DataFrame({"x": x, "y": y})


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
