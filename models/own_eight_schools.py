"""A hierarchical model with its data in the file:  bayeswork sample models/own_eight_schools.py

The effects of coaching in eight schools, with their standard errors (Rubin 1981).
"""

import pymc as pm

EFFECTS = [28, 8, -3, 7, -1, 1, 18, 12]
ERRORS = [15, 10, 16, 11, 9, 11, 10, 18]


def build(table):
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        tau = pm.HalfCauchy("tau", 5)
        # Written as Normal(mu, tau), theta would make a funnel, and the run would not be trusted.
        theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=len(EFFECTS)))
        pm.Normal("effect", theta, ERRORS, observed=EFFECTS)
    return model
