"""Ten varied PyMC models on simulated data. `build` gives the one that MODEL names.

Run as a script, it samples that model with `pm.sample` and nutpie, as a user would.
"""

import os

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

rng = np.random.default_rng(0)


def eight_schools():
    y, sd = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
    mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
    pm.Normal("y", mu + tau * pm.Normal("z", shape=8), np.array(sd), observed=y)


def logistic():
    x = rng.normal(size=(2000, 25))
    y = x @ rng.normal(0, 0.4, 25) > rng.logistic(size=2000)
    pm.Bernoulli("y", logit_p=x @ pm.Normal("beta", 0, 2, shape=25), observed=y)


def robust_line():
    x = rng.uniform(0, 10, 200)
    line = pm.Normal("a", 0, 10) + pm.Normal("b", 0, 10) * x
    y = 1 + 2 * x + rng.standard_t(3, 200)
    pm.StudentT("y", nu=pm.Gamma("nu", 2, 0.1), mu=line, sigma=pm.HalfNormal("sd", 5), observed=y)


def centred_groups():
    group = np.repeat(np.arange(85), rng.integers(2, 9, 85))
    y = rng.normal(1, 0.7, 85)[group] + rng.normal(size=len(group))
    level = pm.Normal("level", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 2), shape=85)
    pm.Normal("y", level[group], pm.HalfNormal("sd", 2), observed=y)


def varying_slopes():
    group, x = np.repeat(np.arange(18), 10), np.tile(np.linspace(-1, 1, 10), 18)
    y = rng.normal(2, 1, 18)[group] + rng.normal(1, 0.7, 18)[group] * x + rng.normal(size=180)
    root, _, _ = pm.LKJCholeskyCov("root", n=2, eta=2, sd_dist=pm.Exponential.dist(1))
    effects = pm.Normal("mu", 0, 5, shape=2) + (root @ pm.Normal("z", shape=(2, 18))).T
    pm.Normal("y", effects[group, 0] + effects[group, 1] * x, pm.HalfNormal("sd", 2), observed=y)


def many_counts():
    group = np.repeat(np.arange(1000), 4)
    y = rng.poisson(np.exp(rng.normal(1, 0.5, 1000))[group])
    rates = pm.Normal("mu") + pm.HalfNormal("tau") * pm.Normal("z", shape=1000)
    pm.Poisson("y", pt.exp(rates[group]), observed=y)


def mixture():
    y = np.concatenate([rng.normal(-2, 1, 200), rng.normal(2, 0.6, 300)])
    ordered = pm.distributions.transforms.ordered
    mu = pm.Normal("mu", 0, 3, shape=2, transform=ordered, initval=[-1, 1])
    pm.NormalMixture(
        "y", pm.Dirichlet("w", [2, 2]), mu, pm.HalfNormal("sd", 2, shape=2), observed=y
    )


def gaussian_process():
    x = np.sort(rng.uniform(0, 10, (40, 1)), axis=0)
    kernel = pm.HalfNormal("height", 2) ** 2 * pm.gp.cov.Matern52(1, pm.Gamma("length", 3, 1))
    y = np.sin(x[:, 0]) + rng.normal(0, 0.3, 40)
    pm.gp.Marginal(cov_func=kernel).marginal_likelihood("y", x, y, pm.HalfNormal("sd"))


def random_walk():
    y = rng.normal(0, 0.5, 150).cumsum() + rng.normal(0, 0.5, 150)
    step, first = pm.HalfNormal("step"), pm.Normal.dist(0, 3)
    level = pm.GaussianRandomWalk("level", sigma=step, init_dist=first, shape=150)
    pm.Normal("y", level, 0.5, observed=y)


def smoothing_loop():
    y = rng.normal(0, 0.5, 100).cumsum() + rng.normal(size=100)
    levels = pytensor.scan(
        lambda seen, level, rate: level + rate * (seen - level),
        pt.as_tensor(y[:-1]),
        pt.as_tensor(y[0]),
        pm.Beta("rate", 2, 2),
        return_updates=False,
    )
    pm.Normal("y", levels, pm.HalfNormal("sd", 2), observed=y[1:])


MODELS = [
    eight_schools,
    logistic,
    robust_line,
    centred_groups,
    varying_slopes,
    many_counts,
    mixture,
    gaussian_process,
    random_walk,
    smoothing_loop,
]


def build(table):
    with pm.Model() as model:
        globals()[os.environ["MODEL"]]()
    return model


if __name__ == "__main__":
    pm.sample(model=build(None), chains=4, nuts_sampler="nutpie", random_seed=0, progressbar=False)
