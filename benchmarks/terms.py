"""How often 90% intervals hold the truth beside smooths, correlated noise and pooled terms.

python benchmarks/terms.py [--tables 200] [KIND ...]
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import bayeswork
from bayeswork.parallel import run_tasks

SLOPE = 0.5


def fitted(table, formula, **options):
    return bayeswork.fit(table, formula=formula, model="blind", check=False, **options)


def covered(result, truths):
    ends = result.parameters
    return {name: ends.q05[name] < truth < ends.q95[name] for name, truth in truths.items()}


def smooth(rng):
    """z goes with the wave, so its coefficient is wrong wherever the smooth is."""
    x, along = rng.uniform(0, 6, 80), np.linspace(0.3, 5.7, 25)
    frequency, phase = rng.uniform(0.7, 2), rng.uniform(0, 2 * np.pi)
    wave, curve = (np.sin(frequency * own + phase) for own in (x, along))
    z = rng.normal(0.5 * wave)
    result = fitted({"x": x, "z": z, "y": rng.normal(wave + SLOPE * z, 0.5)}, "y ~ z + s(x)")
    ends = result.predict(pd.DataFrame({"x": along, "z": 0.0}))
    share = np.mean((ends["curve_q05"] < curve) & (curve < ends["curve_q95"]))
    return result, covered(result, {"z": SLOPE}) | {"the curve": share}


def correlated(rng):
    """Eight series of ten rows, whose neighbours have a correlation of 0.6."""
    steps = np.arange(10)
    noise = rng.multivariate_normal(np.zeros(10), 0.6 ** np.abs(steps[:, None] - steps), 8)
    y = rng.normal(size=(8, 1)) + SLOPE * steps + noise
    table = {"t": np.tile(steps, 8), "g": np.arange(8).repeat(10), "y": y.ravel()}
    result = fitted(table, "y ~ t + (1 | g) + ar(t, by=g)")
    return result, covered(result, {"t": SLOPE})


def scatter(rng):
    g, x = np.arange(10).repeat(8), rng.normal(size=80)
    y = rng.normal(rng.normal(size=10)[g] + SLOPE * x, np.exp(0.5 * x))
    result = fitted({"x": x, "g": g, "y": y}, ["y ~ x + (1 | g)", "scatter ~ x"])
    return result, covered(result, {"x": SLOPE, "scatter~x": 0.5})


def binomial(rng):
    """Each row is one trial, which is where a Gaussian approximation of the effects fails."""
    g, x = np.arange(40).repeat(4), rng.normal(size=160)
    y = rng.binomial(1, expit(rng.normal(-0.5, 1, 40)[g] + SLOPE * x))
    result = fitted({"x": x, "g": g, "y": y}, "y ~ x + (1 | g)", family="binomial")
    return result, covered(result, {"x": SLOPE, "intercept": -0.5, "sd(intercept|g)": 1})


def curve(rng):
    """Ten plates of two drugs, which differ in potency and in their upper plateau."""
    x, plate = np.tile([0, 0.1, 0.3, 1, 3, 10, 30, 100, 300], 10), np.arange(10).repeat(9)
    top, logec50 = rng.normal([100, 0.5], [10, 0.2], (10, 2))[plate].T
    y = rng.normal(top / (1 + (x / 10 ** (logec50 + SLOPE * (plate % 2))) ** 1.2), 4)
    table = {"x": x, "y": y, "plate": plate, "drug": np.where(plate % 2, "B", "A")}
    formulas = ["top ~ (1 | plate)", "logec50 ~ drug + (1 | plate)"]
    result = fitted(table, formulas, x="x", y="y", curve="top/(1 + (x/10^logec50)^h)")
    truths = {"top~intercept": 100, "logec50~drug[B]": SLOPE, "h": 1.2}
    return result, covered(result, truths | {"sd(logec50~intercept|plate)": 0.2})


KINDS = {kind.__name__: kind for kind in (smooth, correlated, scatter, binomial, curve)}


def trial(kind, seed):
    result, shares = KINDS[kind](np.random.default_rng([list(KINDS).index(kind), seed]))
    return shares | {"trusted": result.record.headline.trusted}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", choices=[*KINDS, []], metavar="KIND")
    parser.add_argument("--tables", type=int, default=200)
    options = parser.parse_args()
    print("| Kind | Of | Covered | Sampling trusted |\n|---|---|---|---|")
    for kind in options.kinds or KINDS:
        trials = run_tasks(partial(trial, kind), range(options.tables), label="Simulating")
        shares = pd.DataFrame(list(trials)).mean()
        for name, share in shares.drop("trusted").items():
            cells = kind, name.replace("|", r"\|"), f"{share:.1%}", f"{shares['trusted']:.1%}"
            print(f"| {' | '.join(cells)} |", flush=True)
