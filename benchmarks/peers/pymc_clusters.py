"""A two-component Gaussian mixture as a practised PyMC user writes it: a baseline to time against.

usage: python pymc_clusters.py TABLE      (TABLE: two columns, a header, spaces between)
"""

import sys

import arviz as az
import numpy as np
import pymc as pm

if __name__ == "__main__":
    table = np.loadtxt(sys.argv[1], skiprows=1)
    table = (table - table.mean(0)) / table.std(0)
    with pm.Model():
        parts = []
        for k in range(2):
            chol, _, _ = pm.LKJCholeskyCov(
                f"chol{k}", n=2, eta=2, sd_dist=pm.LogNormal.dist(-0.5, 1)
            )
            mean = pm.Normal(f"mean{k}", 0, 2, shape=2, initval=np.full(2, 2.0 * k - 1))
            parts.append(pm.MvNormal.dist(mean, chol=chol))
        pm.Mixture("points", pm.Dirichlet("weights", np.full(2, 2.0)), parts, observed=table)
        draws = pm.sample(chains=4, random_seed=0, progressbar=False)
    print(az.summary(draws, var_names=["weights", "mean0", "mean1"]))
