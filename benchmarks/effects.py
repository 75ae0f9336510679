"""How often a term with no effect has p < 0.05, and what the effects add to a run.

python benchmarks/effects.py [TABLES]
"""

import sys
from time import perf_counter

import numpy as np
import pandas as pd

import bayeswork
from bayeswork.analyses.fit.effects.overview import run_effects
from bayeswork.analyses.fit.effects.tables import run_tables

FORMULAS = {"plain": "y ~ a * b + x", "pooled": "y ~ a * b + x + (1 | plot)"}


def null_table(rng: np.random.Generator, *, pooled: bool) -> pd.DataFrame:
    """A split plot: a differs between 18 plots, and b within each."""
    plot = np.repeat(np.arange(18), 4)
    y = rng.normal(size=72) + (rng.normal(size=18)[plot] if pooled else 0)
    a, b = np.array(list("ABC"))[plot % 3], np.tile(list("pqrs"), 18)
    return pd.DataFrame({"plot": plot, "a": a, "b": b, "x": rng.normal(size=72), "y": y})


def false_alarms(name: str, count: int) -> None:
    rng, found = np.random.default_rng(0), []
    for seed in range(count):
        table = null_table(rng, pooled=name == "pooled")
        result = bayeswork.fit(table, formula=FORMULAS[name], model="blind", check=False, seed=seed)
        found.append(result.terms["p"] < 0.05)
    shares = pd.DataFrame(found).mean()
    print(
        f"{name}, {count} tables:", ", ".join(f"{t} {s:.1%}" for t, s in shares.items()), flush=True
    )


def cost(name: str, table: object, formula: str, **options: object) -> None:
    """Against the fit alone, with its models compiled and with no report."""
    for _ in range(2):
        start = perf_counter()
        result = bayeswork.fit(table, formula=formula, **options)
        whole = perf_counter() - start
    sampled, start = result.sampled(), perf_counter()
    run_tables(run_effects(sampled, 0.9))
    own = perf_counter() - start
    print(f"{name}: {own:.3f} s of {whole:.1f} s, or {own / whole:.1%}", flush=True)


if __name__ == "__main__":
    for kind in FORMULAS:
        false_alarms(kind, int(sys.argv[1]) if sys.argv[1:] else 200)
    cost("warpbreaks", "example:warpbreaks", "breaks ~ wool * tension")
    cost("oats", "example:oats", "yield ~ nitrogen * variety + (1 | block/variety)")
    rng, level = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    many = {"g": [f"g{k}" for k in level], "y": rng.normal(size=100)[level] + rng.normal(size=500)}
    # One model, unchecked, is the least that a run can cost.
    cost("100 levels", pd.DataFrame(many), "y ~ g", model="blind", check=False)
