"""Fits against closed forms, quadrature and outside reference values."""

import json

import numpy as np
import pytest
from places import CASES, REFERENCE
from scipy import special, stats
from simulated import crossing_lines, line, monte_carlo_errors

import bayeswork

LEVELS = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
LINES = json.loads((REFERENCE / "lines.json").read_text())


def scales(x, y, yerr):
    cx, cy = np.median(x), np.median(y)
    return cx, cy, np.abs(x - cx).mean(), max(np.abs(y - cy).mean(), np.median(yerr))


def test_blind_is_weighted_least_squares():
    table = line(0, outliers=0)
    x, y, yerr = table.values()
    model = bayeswork.fit(table, model="blind").to_dict()["models"]["blind"]
    (slope, intercept), covariance = np.polyfit(x, y, 1, w=1 / yerr, cov="unscaled")
    for name, mean, variance in zip(
        ("slope", "intercept"), (slope, intercept), covariance.diagonal(), strict=True
    ):
        summary = model["parameters"][name]
        assert monte_carlo_errors(summary, mean) < 4
        assert summary["sd"] == pytest.approx(
            np.sqrt(variance), rel=4 / np.sqrt(2 * summary["ess"])
        )
    cx, cy, sx, sy = scales(x, y, yerr)
    evidence = stats.norm(intercept + slope * x, yerr).logpdf(y).sum()
    evidence += np.log(2 * np.pi * np.sqrt(np.linalg.det(covariance)))
    evidence += stats.cauchy(cy, 10 * sy).logpdf(intercept + slope * cx)
    evidence += stats.cauchy(0, 10 * sy / sx).logpdf(slope)
    assert abs(model["log_evidence"] - evidence) < 4 * model["log_evidence_error"]


def test_a_mixture_equals_quadrature():
    table = line(2, rows=16, outliers=1)
    table["y"][1] += 5  # A doubtful point.
    x, y, yerr = table.values()
    cx, cy, sx, sy = scales(x, y, yerr)
    nodes, spans = special.roots_jacobi(10, 0.6 - 1, 1.5 - 1)  # For 2 share - 1 ~ Beta(1.5, 0.6).
    axes = 20 + cx / 2 + np.linspace(-5, 5, 51), np.linspace(0.35, 0.65, 51), np.linspace(-6, 9, 46)
    height, slope, log_excess, share = (a[..., None] for a in np.ix_(*axes, (nodes + 3) / 4))
    residual = y - height - slope * (x - cx)
    good = share * stats.norm.pdf(residual, 0, yerr)
    bad = (1 - share) * stats.norm.pdf(residual, 0, np.median(yerr) * (3 + np.exp(log_excess)))
    mass = (good + bad).prod(axis=-1, keepdims=True) * spans[:, None] / spans.sum()
    mass *= stats.cauchy.pdf(height, cy, 10 * sy) * stats.cauchy.pdf(slope, 0, 10 * sy / sx)
    mass *= stats.norm.pdf(log_excess, np.log(10), 2) * np.prod([a[1] - a[0] for a in axes])

    model = bayeswork.fit(table, model="global").to_dict()["models"]["global"]
    assert abs(model["log_evidence"] - np.log(mass.sum())) < 4 * model["log_evidence_error"]
    for name, values in {"slope": slope, "height": height, "inlier_fraction": share}.items():
        assert monte_carlo_errors(model["parameters"][name], (mass * values).sum() / mass.sum()) < 4
    chances = (mass * bad / (good + bad)).sum(axis=(0, 1, 2, 3)) / mass.sum()
    assert model["p_outlier"] == pytest.approx(chances, abs=4 * 0.5 / np.sqrt(1000))
    p = np.array(model["p_outlier"][1:])
    assert model["odds"][1:] == pytest.approx(p / (1 - p))


def test_two_modes_are_weighed_by_their_mass():
    result = bayeswork.fit(crossing_lines(0), model="global")
    slope = result.draws["global"]["posterior"]["slope"].to_numpy()
    assert result.record.headline.trusted
    assert (slope > 0).mean() == pytest.approx(0.5, abs=4 * 0.5 / np.sqrt(1000))  # By symmetry.
    assert not result.trusted and "two populations" in result.record.doubts[0]


def test_per_point_weights_follow_their_outlier_probability():
    result = bayeswork.fit(line(0), model="per-point", check=False)
    drawn = result.draws["per-point"]["posterior"]["weights"].to_numpy().reshape(-1, 30)
    error = 4 * 0.3 / np.sqrt(1000)
    assert drawn.mean(axis=0) == pytest.approx(result.points["weight_per-point"], abs=error)
    assert np.median(drawn, axis=0) == pytest.approx(
        result.points["weight_median_per-point"], abs=error
    )
    assert drawn.mean(axis=0)[0] == pytest.approx(1 / 3, abs=error)
    assert set(result.to_dict()["models"]["per-point"]["mean_odds"]) == {None}


def lines_table(name, request):
    """The project holds all but one of these tables."""
    own = [folder / name for folder in (CASES / "lines", CASES.parents[1] / "data")]
    found = [path for path in own if path.exists()]
    return found[0] if found else request.getfixturevalue("reference") / "data" / name


def uniform(case, name, table):
    """The case's options, with the prior on the share of good points that the reference has."""
    if name in ("blind", "per-point"):
        return case["options"]
    blind = bayeswork.fit(table, model="blind", check=False, **case["options"])
    least = 0.5 if name == "background" or "scatter" in blind.parameters.index else 0
    return case["options"] | {"prior": f"inlier_fraction=Uniform({least}, 1)"}


@pytest.mark.parametrize("case", LINES, ids=lambda case: case["table"])
def test_reference_cases_match_and_are_trusted(case, request):
    table = lines_table(case["table"], request)
    for seed in range(2):
        for name, right in case["models"].items():
            result = bayeswork.fit(table, model=name, seed=seed, **uniform(case, name, table))
            model, where = result.to_dict()["models"][name], (case["table"], name)
            assert model["trusted"] and model["cross_check"]["agrees"], where
            assert model["log_evidence"] == pytest.approx(right["log_evidence"], abs=0.2), where
            if name != "blind":
                assert model["p_outlier"] == pytest.approx(right["p_outlier"], abs=0.06), where
            for parameter, percentiles in right["percentiles"].items():
                for key, level in LEVELS.items():
                    value = model["parameters"][parameter][key]
                    reached = np.interp(value, percentiles, np.arange(1, 100) / 100)
                    allowed = 0.035 if key in ("q05", "q95") else 0.07
                    assert reached == pytest.approx(level, abs=allowed), (*where, parameter, key)
