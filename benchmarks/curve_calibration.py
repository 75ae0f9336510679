"""How often a curve's true mode is found, and its 90% intervals cover the truth.

    python benchmarks/curve_calibration.py [--tables 100] [--model global] [KIND ...]

A tenth of the rows are outliers. The kinds with errors in x have none, and run only when named.
"""

import argparse
import time

import numpy as np

import bayeswork
from bayeswork.formulas import Curve

ROWS = 60


def decay(rng):
    truth = {"a": rng.uniform(2, 5), "tau": rng.uniform(1, 4), "c": rng.uniform(-2, 2)}
    return "a*exp(-x/tau) + c", rng.uniform(0, 10, ROWS), truth


def peaks(rng):
    """Their centres are 1.1 to 1.8 times the sum of their widths apart."""
    (a, b), (s, w), m = rng.uniform(2, 5, 2), rng.uniform(0.5, 1, 2), rng.uniform(3, 4.5)
    truth = {"a": a, "m": m, "s": s, "b": b, "n": m + (s + w) * rng.uniform(1.1, 1.8), "w": w}
    return "a*exp(-(x-m)^2/(2*s^2)) + b*exp(-(x-n)^2/(2*w^2))", np.linspace(0, 10, ROWS), truth


def logistic(rng):
    a, k, m, c = rng.uniform([2, 1, 3, -2], [5, 3, 7, 2])
    return "a/(1 + exp(-k*(x-m))) + c", rng.uniform(0, 10, ROWS), {"a": a, "k": k, "m": m, "c": c}


def sine(rng):
    """From 2 to 200 cycles, where the mean spacing of the rows would allow 30."""
    truth = {"a": rng.uniform(2, 5), "P": 0.5 * 100 ** rng.random(), "phi": rng.uniform(-3, 3)}
    return "a*sin(2*pi*x/P + phi) + c", rng.uniform(0, 100, ROWS), truth | {"c": rng.normal()}


KINDS = {kind.__name__: kind for kind in (decay, peaks, logistic, sine)}
WITH_X_ERRORS = {"decay-xerr": decay, "logistic-xerr": logistic}


def simulated(kind, seed):
    rng = np.random.default_rng(seed)
    text, x, truth = (KINDS | WITH_X_ERRORS)[kind](rng)
    y = Curve.parse(text).evaluate(truth | {"x": x})
    size = np.ptp(y)
    sd = np.full(ROWS, size * rng.uniform(0.02, 0.06))
    y, bad = y + rng.normal(0, sd), rng.permutation(ROWS)[: ROWS // 10]
    if kind in WITH_X_ERRORS:
        errors = np.full(ROWS, 0.3)
        return text, {"x": x + rng.normal(0, errors), "y": y, "yerr": sd, "xerr": errors}, truth
    y[bad] += size * rng.choice([-1, 1], len(bad)) * rng.uniform(0.3, 2, len(bad))
    return text, {"x": x, "y": y} | ({"yerr": sd} if seed % 2 else {}), truth


def judged(kind, seed, model):
    """Whether it is trusted, whether each truth is within 5 sd, and whether each is covered."""
    text, table, truth = simulated(kind, seed)
    xerr = "xerr" if "xerr" in table else None
    result = bayeswork.fit(table, curve=text, model=model, xerr=xerr, check=False)
    found, values = result.parameters.loc[list(truth)].astype(float), np.array([*truth.values()])
    turns = np.round((found["median"] - values) / (2 * np.pi)) * (found.index == "phi")
    values = values + 2 * np.pi * turns
    is_near = (found["median"] - values).abs() < 5 * (found["q75"] - found["q25"]) / 1.349
    covered = (found["q05"] < values) & (values < found["q95"])
    return result.models[result.best].trusted, is_near.all(), *covered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", choices=[*KINDS, *WITH_X_ERRORS, []], metavar="KIND")
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--model", default="global")
    options = parser.parse_args()
    print(
        "| Kind | Trusted | True mode | Covered | By parameter | Missed | s |\n" + "|---" * 7 + "|"
    )
    for kind in options.kinds or KINDS:
        start = time.process_time()
        rows = np.array([judged(kind, seed, options.model) for seed in range(options.tables)])
        each = " ".join(f"{share:.0%}" for share in rows[:, 2:].mean(axis=0))
        shares = f"{rows[:, 0].sum()} | {rows[:, 1].sum()} | {rows[:, 2:].mean():.1%} | {each}"
        seconds = (time.process_time() - start) / options.tables
        print(f"| {kind} | {shares} | {np.flatnonzero(~rows[:, 1])} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
