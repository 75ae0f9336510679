"""Simulated tables that several test files use."""

import numpy as np


def line(seed, rows=30, outliers=3, spread=1):
    """y = 20 + 0.5 x. The first rows are 30 error bars off; `spread` understates the bars."""
    rng = np.random.default_rng(seed)
    x, yerr = rng.uniform(0, 100, rows), rng.uniform(1, 2, rows)
    y = 20 + 0.5 * x + spread * yerr * rng.normal(size=rows)
    y[:outliers] += 30 * yerr[:outliers] * np.resize([1, -1, 1.5], outliers)
    return {"x": x, "y": y, "yerr": yerr}


def crossing_lines(seed):
    """Two lines of twelve points each, so that the posterior has two separate modes."""
    rng = np.random.default_rng(seed)
    x = np.repeat(np.linspace(-10, 10, 12), 2)
    noise = np.repeat(rng.normal(0, 0.5, 12), 2)
    return {"x": x, "y": 5 + np.resize([1, -1], 24) * (1.5 * x + noise), "yerr": np.full(24, 0.5)}


def monte_carlo_errors(summary, mean):
    """How far a posterior mean is from the right one."""
    return abs(summary["mean"] - mean) / summary["mcse"]
