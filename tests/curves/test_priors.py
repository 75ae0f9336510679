import math

import pytest

from bayeswork import InputError
from bayeswork.formulas import Prior, parse_priors

INF = math.inf


@pytest.mark.parametrize(
    ("text", "arguments", "support"),
    [
        ("normal(-2, 1/3)", {"mu": -2, "sigma": 1 / 3}, (-INF, INF)),
        ("Cauchy(beta=1e-17, alpha=1e22)", {"alpha": 1e22, "beta": 1e-17}, (-INF, INF)),
        ("StudentT(4, 1, 2)", {"nu": 4, "mu": 1, "sigma": 2}, (-INF, INF)),
        ("pm.Laplace(0, b=2)", {"mu": 0, "b": 2}, (-INF, INF)),
        ("Uniform(-pi, pi)", {"lower": -math.pi, "upper": math.pi}, (-math.pi, math.pi)),
        ("LogUniform(10^-3, 100)", {"lower": 1e-3, "upper": 100}, (1e-3, 100)),
        ("LOGNORMAL(log(10), 1)", {"mu": math.log(10), "sigma": 1}, (0, INF)),
        ("HalfNormal(2)", {"sigma": 2}, (0, INF)),
        ("HalfCauchy(2)", {"beta": 2}, (0, INF)),
        ("Exponential(2)", {"lam": 2}, (0, INF)),
        ("Gamma(2, 3)", {"alpha": 2, "beta": 3}, (0, INF)),
        ("Beta(2, 3)", {"alpha": 2, "beta": 3}, (0, 1)),
        ("TruncatedNormal(1, 2, 0)", {"mu": 1, "sigma": 2, "lower": 0}, (0, INF)),
        ("TruncatedNormal(1, 2, upper=3)", {"mu": 1, "sigma": 2, "upper": 3}, (-INF, 3)),
    ],
)
def test_families(text, arguments, support):
    prior = Prior.parse(text)
    assert prior.arguments == pytest.approx(arguments, rel=1e-15, abs=0)
    assert prior.support == support
    assert len({prior, Prior.parse(str(prior))}) == 1


def test_three_ways_to_give_priors():
    expected = {"lambda": Prior("Normal", (2.0, 0.5))}
    assert parse_priors("lambda=Normal(2, sigma=0.5)") == expected
    assert parse_priors([" lambda ~ Normal(2,.5)"]) == expected
    assert parse_priors({"lambda": "Normal(2, 0.5)"}) == parse_priors(expected) == expected
    assert parse_priors(None) == parse_priors(()) == {}
    assert str(expected["lambda"]) == "Normal(2, 0.5)"


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        ("Normal(mu=2, sigma=1)", "written like"),
        (3, "written like"),
        ({"a": 3}, "one distribution"),
        ("a=Normal(0, 1), b=Normal(0, 1)", "sign out of place"),
        (["a=Normal(0, 1)", "a=Normal(0, 2)"], "two priors"),
        ("a=Weibull(1, 2)", "Choose from: Normal"),
        ("a=StudentT(4, 1)", r"sigma is missing. StudentT\(nu, mu, sigma\)"),
        ("a=Normal(0, 1, 2)", "too many"),
        ("a=Normal(0, sd=1)", "'sd' is not"),
        ("a=Normal(0, 1, mu=1)", "twice"),
        ("a=Normal(0, 0)", "above zero"),
        ("a=Normal(b, 1)", "'b' is not a number"),
        ("a=Normal(9^9^9, 1)", "too large"),
        ("a=Uniform(0, inf)", "finite"),
        ("a=Uniform(1, 1)", "below upper"),
        ("a=LogUniform(0, 1)", "above zero"),
        ("a=TruncatedNormal(0, 1)", "lower or upper"),
    ],
)
def test_refusals(specs, message):
    with pytest.raises(InputError, match=message):
        parse_priors(specs)
