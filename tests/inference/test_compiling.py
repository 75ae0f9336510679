"""Translated models against PyMC's own evaluation, and the cache that keeps them."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

from bayeswork.runtime import Density
from bayeswork.runtime.compiling import compile_model

RNG = np.random.default_rng(0)


def hierarchy():
    effects = pm.Normal("effects", pm.Normal("mu"), pm.HalfCauchy("tau", 1), shape=3)
    pm.StudentT(
        "y", nu=pm.Gamma("nu", 2, 0.1), mu=effects[[0, 1, 1, 2]], observed=RNG.normal(size=4)
    )


def mixture():
    centres = pm.Normal(
        "centres", shape=3, transform=pm.distributions.transforms.ordered, initval=[0, 1, 2]
    )
    pm.NormalMixture("y", pm.Dirichlet("w", np.ones(3)), centres, 1, observed=RNG.normal(size=300))


def regression():
    rate = pm.Deterministic(
        "rate", pm.Data("design", RNG.normal(size=(6, 2))) @ pm.Laplace("b", 0, 1, shape=2)
    )
    pm.Bernoulli("hit", logit_p=rate, observed=[0, 1, 1, 0, 1, 1])
    pm.Poisson("count", pt.exp(rate), observed=[0, 3, 1, 0, 2, 1])
    pm.Potential("flags", ((rate > 0) + (rate > -1)).sum() * pm.Beta("p", 2, 3))


def covariance():
    root, _, _ = pm.LKJCholeskyCov("root", n=2, eta=2, sd_dist=pm.Exponential.dist(1))
    pm.MvNormal("y", pm.Normal("mu", shape=2), chol=root, observed=RNG.normal(size=(5, 2)))


@pytest.mark.parametrize("declare", [hierarchy, mixture, regression, covariance])
def test_density_and_gradient_equal_pymcs(declare):
    with pm.Model() as model:
        declare()
    density = Density(compile_model(model))
    points = density.initial + RNG.normal(0, 0.5, (3, density.size))
    with pytensor.config.change_flags(cxx="", mode="FAST_COMPILE"):  # Only to save time.
        own = model.compile_logp()
        layout = pm.blocking.DictToArrayBijection.map(model.initial_point())
    expected = np.array(
        [own(pm.blocking.DictToArrayBijection.rmap(layout._replace(data=p))) for p in points]
    )
    assert density.logp(points) == pytest.approx(expected, rel=1e-7)
    steps = 1e-6 * np.eye(density.size)
    slopes = (density.logp(points[:, None] + steps) - density.logp(points[:, None] - steps)) / 2e-6
    assert density.gradient(points) == pytest.approx(slopes, abs=1e-4)
    values = density.parameters(points)
    assert density.pack({name: values[name] for name in density.model.free}) == pytest.approx(
        points
    )


def test_an_invalid_point_spoils_no_other():
    with pm.Model() as model:
        pm.Normal("y", 0, pm.Normal("sigma", 1, 1), observed=[0.5, -1])
    density = Density(compile_model(model))
    values = density.logp(np.array([[1.0], [2.0], [-1.0]]))
    assert list(values) == [*density.logp(np.array([[1.0], [2.0]])), -np.inf]
    assert np.isfinite(values[:2]).all()


def fit_with_cache(folder, run, **variables):
    """The slope, and whether a library that is slow to import was needed."""
    script = (
        "import sys, bayeswork; fit = bayeswork.fit('example:hogg', model='global', check=False);"
        "fit.save(sys.argv[1], report=False);"
        "heavy = {'pytensor', 'xarray', 'arviz_stats', 'scipy.stats'} & set(sys.modules);"
        "print(fit.parameters.loc['slope', 'median'], bool(heavy))"
    )
    environment = os.environ | {"BAYESWORK_CACHE": str(folder)} | variables
    done = subprocess.run(
        [sys.executable, "-c", script, run], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return tuple(done.stdout.split())


def test_a_cache_that_cannot_be_used_only_costs_time(tmp_path):
    fit = partial(fit_with_cache, run=tmp_path / "run")
    # What is compiled under another floatX must serve an ordinary run.
    slope, compiled = fit(tmp_path, PYTENSOR_FLAGS="floatX=float32")
    assert compiled == "True" and fit(tmp_path) == (slope, "False")
    (entry,) = (tmp_path / "models").iterdir()
    entry.write_bytes(entry.read_bytes()[:-40] + bytes(40))
    assert fit(tmp_path) == (slope, "True")
    entry.parent.chmod(0o777)  # Others could have written it, so it must not be unpickled.
    assert fit(tmp_path) == (slope, "True")
    # Nothing can be made under a file, even by root.
    assert fit(entry / "cache", HOME=str(entry / "home")) == (slope, "True")
