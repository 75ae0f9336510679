"""The global model on every group of a table, compiled once with nutpie.

usage: python pymc_catalogue.py TABLE      (TABLE: a CSV of group,x,y,yerr)
"""

import sys

import numpy as np
import nutpie
import pandas as pd
import pymc as pm


def standardise(rows):
    x, y = (rows[c].to_numpy() - rows[c].median() for c in "xy")
    unit = max(np.abs(y).mean(), rows.yerr.median())
    yerr = rows.yerr.to_numpy() / unit
    return {"x": x / np.abs(x).mean(), "y": y / unit, "yerr": yerr, "typical": np.median(yerr)}


groups = {label: standardise(rows) for label, rows in pd.read_csv(sys.argv[1]).groupby("group")}
with pm.Model() as model:
    x, y, yerr, typical = (pm.Data(k, v) for k, v in next(iter(groups.values())).items())
    line, g = pm.Cauchy("level", 0, 10) + pm.Cauchy("slope", 0, 10) * x, pm.Uniform("g")
    width = pm.math.maximum(typical * (3 + pm.LogNormal("excess", np.log(10), 2)), yerr)
    good = pm.math.log(g) + pm.logp(pm.Normal.dist(line, yerr), y)
    bad = pm.math.log(1 - g) + pm.logp(pm.Normal.dist(line, width), y)
    pm.Potential("fit", pm.math.logaddexp(good, bad))
compiled = nutpie.compile_pymc_model(model)
for label, data in groups.items():
    draws = nutpie.sample(
        compiled.with_data(**data), draws=500, chains=4, seed=0, progress_bar=False
    )
    print(label, float(draws.posterior["slope"].median()))
