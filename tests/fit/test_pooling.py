"""Partial pooling, against lme4, dense algebra and quadrature."""

import json

import numpy as np
import pandas as pd
import pytest
from places import REFERENCE, regression_table
from scipy import special, stats

import bayeswork
from bayeswork.analyses.fit.fitting import Sampling
from bayeswork.analyses.fit.plan import Plan
from bayeswork.baselines.elimination import Block, Elimination
from bayeswork.design import Relation, Variables
from bayeswork.models.simulation import expected, simulate
from bayeswork.tables import read_table, select

FITS = json.loads((REFERENCE / "regression/fits.json").read_text())
QUICK = {"model": "blind", "check": False}


def table(groups=12, rows=6, seed=0):
    rng = np.random.default_rng(seed)
    g, x = np.arange(groups).repeat(rows), rng.uniform(0, 4, groups * rows)
    y = 5 + rng.normal(0, 2, groups)[g] + (1 + rng.normal(0, 0.5, groups)[g]) * x
    return pd.DataFrame({"y": y + rng.normal(0, 0.3, len(g)), "x": x, "g": [f"g{k}" for k in g]})


def models_of(formula, frame, yerr=None, **plan):
    relation, cells = Relation.of(formula=formula, curve=None, degree=None), read_table(frame)
    roles = relation.roles(cells) | ({"yerr": yerr} if yerr else {})
    return Plan(relation, **plan).models(select(cells, roles, min_rows=3))


@pytest.mark.parametrize("name", ["sleepstudy", "penicillin", "cbpp"])
def test_fits_match_lme4(name):
    case = FITS[name]
    result = bayeswork.fit(regression_table(case["table"]), **case["options"], check=False)
    found, baseline = result.parameters, result.record.baseline
    slack = 0.02 if name == "cbpp" else 0.01  # glmer takes its errors from another Hessian.
    assert result.record.headline.trusted
    for coefficient, right in case["estimates"].items():
        value, se, classical = right["value"], right["se"], baseline.estimates[coefficient]
        assert abs(found.loc[coefficient, "median"] - value) < 0.35 * se
        assert 0.85 < found.loc[coefficient, "sd"] / se < 1.5
        assert [classical.value, classical.se] == pytest.approx([value, se], abs=slack * se)
    for width, value in case["group_sd"].items():
        assert found.loc[width, "q05"] < value < found.loc[width, "q95"]
        assert baseline.estimates[width].value == pytest.approx(value, rel=1e-3)
    if "scatter" in case:
        assert found.loc["scatter", "q05"] < case["scatter"] < found.loc["scatter", "q95"]


@pytest.mark.parametrize("seed", range(12))
def test_elimination_is_dense_algebra(seed):
    rng, rows = np.random.default_rng(seed), 60
    fine = np.resize(np.arange(12), rows)
    choices = [fine, fine // 3, fine // 6, fine, *(rng.permutation(fine % k) for k in (5, 3))]
    picked = [choices[k] for k in rng.permutation(6)[: rng.integers(1, 7)]]
    blocks = [Block(c, rng.normal(size=(rng.integers(1, 4), rows)), c.max() + 1) for c in picked]
    roots = [np.tril(rng.normal(size=(len(b.values),) * 2)) for b in blocks]
    weights, sides = rng.uniform(0.2, 3, rows), rng.normal(size=(2, rows))
    columns = np.hstack(
        [
            np.eye(block.count)[block.codes] * values[:, None]
            for block, root in zip(blocks, roots, strict=True)
            for values in root.T @ block.values
        ]
    )
    precision = np.eye(columns.shape[1]) + columns.T * weights @ columns
    mean = np.linalg.solve(precision, columns.T @ (weights * sides[-1]))
    covariance = np.diag(1 / weights) + columns @ columns.T

    def many(values):
        return np.broadcast_to(values, (3, *values.shape))

    solved = Elimination(blocks).solve(list(map(many, roots)), many(weights), many(sides))
    assert solved.log_determinant[0] == pytest.approx(np.linalg.slogdet(precision)[1])
    assert solved.gram[0] == pytest.approx(sides @ np.linalg.solve(covariance, sides.T))
    assert np.hstack([z[0].ravel() for z in solved.effects()]) == pytest.approx(mean)


@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_posterior_and_evidence_are_those_of_quadrature(family):
    rng, g = np.random.default_rng(1), np.arange(6).repeat(3)
    truth = 1 + rng.normal(0, 0.7, 6)[g]
    priors = {"intercept": "Normal(1, 1)", "sd(intercept|g)": "HalfNormal(1)"}
    level, sd = np.meshgrid(np.linspace(-1.5, 3.5, 81), np.linspace(0.02, 3.98, 100))
    z, masses = special.roots_hermitenorm(150)
    linear = level[..., None] + sd[..., None] * z
    if family == "normal":
        frame = {"y": (y := rng.normal(truth, 0.6)), "yerr": 0.6 + 0 * y, "g": g}
        terms = (np.exp(-(((v - linear) / 0.6) ** 2) / 2) / 0.6 / (2 * np.pi) ** 0.5 for v in y)
    else:
        frame = {"y": (y := rng.poisson(np.exp(truth))), "g": g}
        terms = (np.exp(v * linear - np.exp(linear)) / special.factorial(v) for v in y)
    density = stats.norm.pdf(level, 1) * stats.halfnorm.pdf(sd)
    for _ in range(6):
        group = next(terms) * next(terms) * next(terms) * masses / masses.sum()
        density *= group.sum(axis=-1)
    last = (group * sd[..., None] * z).sum(axis=-1) / group.sum(axis=-1)

    result = bayeswork.fit(frame, formula="y ~ (1 | g)", family=family, prior=priors, **QUICK)
    found, effect = result.record.headline, result.group_effects.iloc[-1]
    assert found.log_evidence == pytest.approx(np.log(density.sum() * 0.0625 * 0.04), abs=0.06)
    for name, grid in zip(priors, (level, sd), strict=True):
        own = found.parameters[name]
        assert own.mean == pytest.approx(np.average(grid, weights=density), abs=4 * own.mcse)
    assert effect["mean"] == pytest.approx(np.average(last, weights=density), abs=effect["sd"] / 8)


def test_units_and_origins_do_not_matter():
    frame, formula = table(), "y ~ x + (x | g)"
    moved = frame.assign(x=frame["x"] + 2_460_000, y=frame["y"] * 1e-17)
    plain, other = (bayeswork.fit(f, formula=formula, **QUICK) for f in (frame, moved))
    for name in ("x", "sd(x|g)", "scatter"):
        ours, theirs = plain.parameters.loc[name], other.parameters.loc[name]
        assert theirs["median"] * 1e17 == pytest.approx(ours["median"], abs=0.2 * ours["sd"])
    sds = [run.record.baseline.estimates["sd(x|g)"].value for run in (plain, other)]
    assert sds[1] * 1e17 == pytest.approx(sds[0], rel=1e-3)


def test_predictions_are_for_a_known_group_or_a_new_one():
    frame = table()
    (model,) = models_of("y ~ x + (x | g)", frame, named_models=("blind",))
    fit = Sampling(0, check=False).fit([model])["blind"]
    points, draws = fit.posterior.some_points(10**6), fit.posterior.draws
    labels = np.array(["g3", "new", "new", "other", "", ""], object)
    rows = model.design.at(Variables(np.arange(6), {"x": np.full(6, 2.0)}, {"g": labels}))
    curve, new = (
        expected(model, rows, points),
        simulate(model, rows, points, np.random.default_rng(0)),
    )
    own = frame[frame["g"] == "g3"]
    assert curve[:, 0].mean() == pytest.approx(np.polyval(np.polyfit(own.x, own.y, 1), 2), abs=0.1)
    typical = (draws["intercept"] + 2 * draws["x"]).ravel()
    assert curve[:, 1:] == pytest.approx(np.tile(typical[:, None], 5))
    a, b, shared = (draws[n] for n in ("sd(intercept|g)", "sd(x|g)", "cor(intercept,x|g)"))
    within = np.mean(draws["scatter"] ** 2)
    between = np.mean(a**2 + 4 * b**2 + 4 * a * b * shared)
    covariance = np.diag([within] + [within + between] * 5)
    covariance[1, 2] = covariance[2, 1] = between
    assert np.cov((new - curve).T) == pytest.approx(covariance, abs=0.15 * between)
    assert np.var(new[:, 0] - curve[:, 0]) == pytest.approx(within, rel=0.15)


def test_an_outlier_within_its_group_is_flagged():
    """It lies well inside the spread of the whole table."""
    frame = table(8).assign(x=0.0)
    frame["y"] = frame.groupby("g")["y"].transform("mean") + np.resize([0.1, -0.2, 0, 0.15], 48)
    assert list(bayeswork.fit(frame, formula="y ~ (1 | g)", check=False).models) == ["blind"]
    frame.loc[9, "y"] += 2.5
    result = bayeswork.fit(frame, formula="y ~ (1 | g)", check=False)
    assert (result.best, result.outliers, result.record.headline.trusted) == ("global", [10], True)
    assert result.parameters.loc["scatter", "q95"] < 0.2


@pytest.mark.parametrize(("bar", "label"), [(0.3, "blind"), (0.1, "blind+scatter")])
def test_bars_that_are_too_small_get_a_scatter_and_not_outliers(bar, label):
    frame = table().assign(yerr=bar)
    result = bayeswork.fit(frame, formula="y ~ x + (x | g)", yerr="yerr", check=False)
    assert (result.best, result.trusted) == (label, True)


def test_a_group_that_stands_apart_is_marked(tmp_path, check_page):
    frame = table(20).replace({"g4": "<b>$4"})
    frame.loc[frame["g"] == "<b>$4", "y"] += 14
    result = bayeswork.fit(frame, formula="y ~ x + (x | g)", **QUICK)
    assert result.record.groupings[0].apart == ["<b>$4"]
    own = frame[frame["g"] == "g7"]
    effects = result.group_effects.query("level == 'g7'")
    found = effects["unpooled"].to_numpy() + result.parameters["median"].to_numpy()[:2]
    assert found == pytest.approx(np.polyfit(own["x"], own["y"], 1)[::-1], abs=0.15)
    assert "'<b>$4' stands apart" in check_page(result.save(tmp_path) / "report.html", figures=6)
    pd.testing.assert_frame_equal(bayeswork.load(tmp_path).group_effects, result.group_effects)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("(1 | one)", "only the level 'a'"),
        ("(1 | each)", "Every level of 'each' has one row"),
        ("(1 | g) + (x | g)", "'intercept' varies by 'g' twice"),
        ("(1 | g/one)", "make the same groups"),
        ("g + (1 | g)", "nothing is left to pool"),
        ("(flat | g)", "same value in every row"),
        ("(1 | log(x))", "a bar and a column"),
    ],
)
def test_what_cannot_be_pooled_is_refused(term, message):
    frame = table().assign(one="a", each=range(72), flat=0.1)
    with pytest.raises(bayeswork.InputError, match=message):
        bayeswork.fit(frame, formula=f"y ~ x + {term}")


def test_every_slope_that_varies_is_pooled():
    rng, g = np.random.default_rng(0), np.arange(15).repeat(20)
    (u, v), effects = rng.normal(size=(2, 300)), rng.normal(size=(3, 15))[:, g]
    y = effects[0] + (1 + effects[1]) * u + (1 + 0.8 * effects[2]) * v + rng.normal(size=300)
    frame = {"g": g, "u": u, "v": v, "y": y}
    result = bayeswork.fit(frame, formula="y ~ u + v + (1 | g)", check=False)
    assert result.trusted and result.best == "blind+slopes"
    # From lme4, with (1 + u + v | g). With u's slope alone, the error of v is 0.08.
    for name, value, error in (("u", 0.798, 0.341), ("v", 1.119, 0.217)):
        assert result.parameters.loc[name, "median"] == pytest.approx(value, abs=0.2 * error)
        assert result.parameters.loc[name, "sd"] == pytest.approx(error, rel=0.2)


def test_a_category_whose_effect_varies_is_pooled():
    rng, levels = np.random.default_rng(0), np.array(["a", "b", "c"])
    y = rng.normal(0, 3, (14, 1, 1)) + rng.normal(0, 1, (14, 3, 1)) + rng.normal(0, 1, (14, 3, 8))
    g, level, _ = np.indices(y.shape).reshape(3, -1)
    frame = {"g": g, "t": levels[level], "y": y.ravel()}
    result = bayeswork.fit(frame, formula="y ~ t + (1 | g)", check=False)
    assert result.trusted and result.best == "blind+slopes"
    # In a balanced design, the paired t test of the groups' means is exact.
    for index in (1, 2):
        pairs = (y[:, index] - y[:, 0]).mean(axis=1)
        found, error = result.parameters.loc[f"t[{levels[index]}]"], stats.sem(pairs)
        assert found["median"] == pytest.approx(pairs.mean(), abs=0.2 * error)
        assert found["sd"] == pytest.approx(error, rel=0.2)
