"""A model of a table:  bayeswork sample models/own_logistic.py example:geyser

The chance that Old Faithful keeps you waiting over 70 minutes, given its last eruption's length.
"""

import pymc as pm


def build(table):
    table = table.dropna()
    duration, long_wait = table["pduration"].to_numpy(), table["waiting"].to_numpy() > 70
    with pm.Model() as model:
        midpoint = pm.Normal("midpoint", 3, 2)
        steepness = pm.HalfNormal("steepness", 10)
        pm.Bernoulli("long_wait", logit_p=steepness * (duration - midpoint), observed=long_wait)
    return model
