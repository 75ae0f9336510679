"""A curve by lmfit: least squares, then its emcee step, a report and a corner plot.

usage: python lmfit_curve.py TABLE CURVE NAME=START ...      (TABLE: x y, no header)

emcee runs until it has the 1,000 effective draws that bayeswork asks of a fit. It has 32 walkers,
which need fewer calls for that than lmfit's default of 100.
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
sampler = lmfit.Minimizer(residuals, best.params, nan_policy="omit")
settings = {"nwalkers": 32, "burn": 300, "is_weighted": False, "progress": False, "seed": 0}
result = sampler.emcee(steps=1500, **settings)
while len(result.flatchain) < 1000 * sampler.sampler.get_autocorr_time(discard=300, tol=0).max():
    result = sampler.emcee(steps=400, reuse_sampler=True, **settings)

print(lmfit.fit_report(result), len(result.flatchain))
corner.corner(result.flatchain).savefig("corner.png")
