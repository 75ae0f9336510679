"""A mean with outliers uniform over a range of 20: `logaddexp` of a vector and a scalar."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def build(table):
    y = np.array([0.1, -0.3, 0.4, 0.2, -0.1, 8.0, 0.0])
    with pm.Model() as model:
        mu, share = pm.Normal("mu"), pm.Uniform("share")
        good = pt.log(share) + pm.logp(pm.Normal.dist(mu, 0.3), y)
        pm.Potential("rows", pt.logaddexp(good, pt.log1p(-share) - np.log(20)).sum())
    return model
