"""A curve by lmfit: least squares, then its emcee step, a report and a corner plot.

usage: python lmfit_curve.py TABLE CURVE NAME=START ...      (TABLE: x y, no header)

emcee has lmfit's defaults, 100 walkers and 1,000 steps.
"""

import sys

import corner
import lmfit
import numpy as np

table, curve, *starts = sys.argv[1:]
x, y = np.loadtxt(table, unpack=True)
starts = {name: float(value) for name, value in (start.split("=") for start in starts)}
height = eval(f"lambda x, {', '.join(starts)}: {curve}", {"exp": np.exp})


def residuals(parameters):
    return height(x, *(parameters[name].value for name in starts)) - y


best = lmfit.minimize(residuals, lmfit.create_params(**starts))
best.params.add("__lnsigma", value=np.log(best.redchi) / 2)
settings = {"burn": 300, "is_weighted": False, "nan_policy": "omit", "progress": False, "seed": 0}
result = lmfit.minimize(residuals, best.params, method="emcee", **settings)

print(lmfit.fit_report(result), len(result.flatchain))
corner.corner(result.flatchain).savefig("corner.png")
