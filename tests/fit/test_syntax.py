"""Formulas as R users type them: what they mean, and that a saved run keeps the meaning."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

import bayeswork
from bayeswork.design import Design, DesignMatrix, Relation
from bayeswork.formulas import Curve, Formula
from bayeswork.tables import read_table, select

QUICK = {"model": "blind", "check": False}


def table(rows=60):
    rng = np.random.default_rng(1)
    x, z, g = rng.uniform(1, 9, rows), rng.normal(size=rows), np.resize(list("abc"), rows)
    y = 3 + 2 * x - 0.2 * x**2 + z + (g == "b") + rng.normal(0, 0.3, rows)
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": g})


T = table()


def design_of(formula, frame=T):
    cells = read_table(frame)
    names = cells.names
    relation = Relation.of(formula=formula, curve=None, degree=None, columns=names, spare=names)
    cells = relation.with_left_columns(cells)
    return Design.of(select(cells, relation.roles(cells), min_rows=3), relation)


def matrix_of(formula, frame=T):
    design = design_of(formula, frame)
    matrix = DesignMatrix.of_terms(design.relation.terms, design.variables)
    values = matrix.at(design.variables) * matrix.units + matrix.centres
    return pd.DataFrame(values, columns=matrix.names)


def reloaded(result, folder):
    result.save(folder / "run")
    return bayeswork.load(folder / "run")


@pytest.mark.parametrize(
    ("short", "long"),
    [
        (".", "x + z + g"),
        (". - g + (1 | g)", "x + z + (1 | g)"),
        (".^2 - x:z", "x + z + g + x:g + z:g"),
        ("(x + z)**2", "x * z"),
        ("x + -1", "x - 1"),
        ("g + x %in% g", "g + x:g"),
        ("x + (x + z || g)", "x + (1 | g) + (0 + x | g) + (0 + z | g)"),
        ("(0 + x || g)", "(0 + x | g)"),
        ("as.factor(x)", "C(x)"),
        ("relevel(factor(g), 'b')", 'C(g, ref="b")'),
        ("C(g, Treatment(reference='b'))", "C(g, ref=b)"),
        ("factor(x, levels=3:1)", "factor(x, levels=c(3, 2, 1))"),
        ("z + x > -1e-3", "z + I(x > -0.001)"),
        ("stats::poly(x, degree = 2)", "poly(x, 2)"),
    ],
)
def test_short_forms(short, long):
    assert Formula.parse(f"y ~ {short}", T, list(T)).terms == Formula.parse(f"y ~ {long}").terms


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("x > 3", T.x > 3),
        ('g == "a"', T.g == "a"),
        ("I(g != 'a' & x <= 5 | z > 1)", (T.g != "a") & (T.x <= 5) | (T.z > 1)),
        ('I(!g %in% c("a", "c"))', T.g == "b"),
        ("ifelse(z > 0, log(z), x)", np.where(T.z > 0, np.log(T.z.abs()), T.x)),
        ("pmax(x - 3, 0)", np.maximum(T.x - 3, 0)),
        ("min(x, 5, 9 * z)", np.minimum(T.x.clip(upper=5), 9 * T.z)),
        ("scale(log(x))", (np.log(T.x) - np.log(T.x).mean()) / np.log(T.x).std()),
        ("scale(x, scale = FALSE)", T.x - T.x.mean()),
        ("I((x - median(x)) / max(x))", (T.x - T.x.median()) / T.x.max()),
        ("log(x, base = 2)", np.log2(T.x)),
    ],
)
def test_values_of_a_term(term, values):
    found = matrix_of(f"y ~ {term}")
    assert list(found) == ["intercept", term.replace(" ", "")]
    assert found.iloc[:, 1].to_numpy() == pytest.approx(np.asarray(values, float))


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (2_460_000, 1), (0, 1e-17)])
def test_poly_is_the_orthonormal_basis(origin, unit):
    basis, triangle = np.linalg.qr(np.vander(T.x - 5, 6, increasing=True))
    found = matrix_of("y ~ poly(x, 5)", T.assign(x=origin + unit * T.x))
    assert list(found)[1:3] == ["poly(x,5)[1]", "poly(x,5)[2]"]
    right = (basis * np.sign(triangle.diagonal()))[:, 1:]
    assert found.to_numpy()[:, 1:] == pytest.approx(right, abs=1e-8)


def test_raw_poly_is_powers():
    found = matrix_of("y ~ poly(x, 2, raw=TRUE)").to_numpy()
    assert found == pytest.approx(np.vander(T.x, 3, increasing=True))


def test_the_reference_level():
    stated = T.assign(g=pd.Categorical(T.g, ["unused", "c", "a", "b"]))
    assert list(matrix_of("y ~ g", stated))[1:] == ["g[a]", "g[b]"]
    assert [name[-2] for name in matrix_of("y ~ C(g, ref='b')", stated)][1:] == ["c", "a"]
    assert design_of("y ~ (1 | g)", stated).groupings[0].labels == ["c", "a", "b"]


def test_the_stated_order_of_a_response():
    grades = T.assign(y=np.resize([1, 2, 3], len(T)))
    stated = grades.assign(y=pd.Categorical(grades.y, [3, 1, 2]))
    assert design_of("y ~ x", grades).y_order == ()
    assert design_of("y ~ x", stated).y_order == ("3", "1", "2")
    assert design_of("ordered(y, levels=c(2, 1, 3)) ~ x", grades).y_order == ("2", "1", "3")


@pytest.mark.parametrize(
    ("event", "codes"),
    [
        ("e", [1, 0, None]),
        ("e", [2, 1, None]),
        ("e", [True, False, None]),
        ("e", ["TRUE", "FALSE", "NA"]),
        ("e == 2", [2, 5, None]),
        ("event = e == 'dead'", ["dead", "lost", ""]),
        ("!e", ["FALSE", "TRUE", ""]),
    ],
)
def test_surv_makes_lower_limits_and_drops_blank_events(event, codes):
    design = design_of(f"Surv(y, {event}) ~ x", T.assign(e=codes * 20))
    assert design.side.tolist() == [0, -1] * 20
    assert design.y == pytest.approx(T.y[T.index % 3 < 2].to_numpy())


def test_events_that_are_all_1_were_all_seen():
    assert design_of("Surv(y, e) ~ x", T.assign(e=1)).measured.all()


@pytest.mark.parametrize("left", ["k, n - k", "k, f", "n - f, f", "dead = k, 12 - k"])
def test_cbind_gives_successes_and_trials(left):
    k = np.arange(len(T)) % 13
    design = design_of(f"cbind({left}) ~ x", T.assign(k=k, n=12, f=12 - k))
    assert (design.y.tolist(), set(design.trials)) == (k.tolist(), {12})


def test_a_saved_run_predicts_with_the_constants_of_its_fit(tmp_path):
    frame = T.assign(g=pd.Categorical(T.g, list("cab")))
    result = bayeswork.fit(
        frame, formula='y ~ poly(x, 2) + scale(z) * (g == "a") + g - (g == "a")', **QUICK
    )
    assert {"g[a]", "g[b]", "poly(x,2)[2]"} <= set(result.parameters.index)
    loaded = reloaded(result, tmp_path)
    for rows in ([4], [7, 8, 9]):
        found = loaded.predict(T.iloc[rows])["curve_median"]
        assert found.to_numpy() == pytest.approx(result.points["fitted"][rows], abs=0.03)
    assert loaded.to_arviz()["log_likelihood"]["y"].shape[-1] == len(T)


def test_a_dot_leaves_out_the_columns_of_options(tmp_path):
    frame = T.assign(v=0.09, name=[f"r{k}" for k in T.index])
    result = bayeswork.fit(frame, formula="y ~ .", yerr="sqrt(v)", label="name", **QUICK)
    assert result.record.curve.formula == "y ~ x + z + g"
    assert result.points["yerr"].to_numpy() == pytest.approx(0.3)
    assert len(reloaded(result, tmp_path).predict(T[:2])) == 2


def test_cbind_is_a_binomial_fit_with_trials(tmp_path):
    k = np.random.default_rng(0).binomial(20, 1 / (1 + np.exp(-T.z)))
    frame = T.assign(k=k, n=20, f=20 - k)
    result = bayeswork.fit(frame, formula="cbind(k, f) ~ z", **QUICK)
    usual = bayeswork.fit(frame, formula="k ~ z", trials="n", family="binomial", **QUICK)
    pd.testing.assert_frame_equal(result.parameters, usual.parameters)
    assert (result.record.options["family"], result.record.options["trials"]) == ("binomial", None)
    new = reloaded(result, tmp_path).predict({"z": [0], "k": [400], "f": [600]})
    assert 400 < new["new_point_median"][0] < 600


def test_surv_is_a_fit_with_lower_limits(tmp_path):
    frame = T.assign(time=T.y.clip(1, 8), status=1 + (T.y < 8), censored=T.y >= 8)
    options = {"family": "lognormal", **QUICK}
    result = bayeswork.fit(frame, formula="Surv(time, status) ~ z", **options)
    usual = bayeswork.fit(frame, formula="time ~ z", lower_limit="censored", **options)
    pd.testing.assert_frame_equal(result.parameters, usual.parameters)
    sides = reloaded(result, tmp_path).sampled().model.design.side
    assert (sides == -1).tolist() == frame.censored.tolist()


def test_a_comparison_on_the_left_is_an_outcome(tmp_path):
    result = bayeswork.fit(T, formula="I(y > 7) ~ z", family="binomial", **QUICK)
    tree = reloaded(result, tmp_path).to_arviz()
    (name,) = tree["observed_data"].data_vars
    assert tree["observed_data"][name].to_numpy().tolist() == (T.y > 7).tolist()
    assert np.isfinite(tree["log_likelihood"][name]).all()


def test_a_categorical_outcome_counts_its_second_level(tmp_path):
    frame = T.assign(y=pd.Categorical(np.where(T.y > 7, "high", "low"), ["low", "high"]))
    result = bayeswork.fit(frame, formula="y ~ z", family="binomial", **QUICK)
    assert reloaded(result, tmp_path).sampled().model.design.y.tolist() == (T.y > 7).tolist()


def test_a_curve_with_a_hinge_and_a_label(tmp_path):
    noise = np.random.default_rng(2).normal(0, 0.1, len(T))
    frame = T.assign(y=1 + 2 * np.maximum(T.x - 4, 0) + 3 * (T.g == "b") + noise)
    result = bayeswork.fit(frame, curve='a + b*max(x - knot, 0) + c*(g == "b")', **QUICK)
    found = result.parameters["median"][["a", "b", "knot", "c"]]
    assert found.to_numpy() == pytest.approx([1, 2, 4, 3], abs=0.1)
    new = reloaded(result, tmp_path).predict({"x": [2, 6], "g": ["b", "c"]})
    assert new["curve_median"].to_numpy() == pytest.approx([4, 5], abs=0.1)


def test_min_and_max_may_still_name_parameters():
    assert Curve.parse("min + (max - min)/(1 + x/scale)").parameters == ("min", "max", "scale")


def test_the_mean_takes_arithmetic_for_its_errors():
    frame = pd.DataFrame({"d [m]": T.z, "s": T.x, "se": np.sqrt(T.x)})
    found, usual = (bayeswork.mean(frame, y="d [m]", yerr=e) for e in ("sqrt(s)", "se"))
    pd.testing.assert_frame_equal(found.parameters, usual.parameters)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ ns(x, df = 3)", {}, "write s(x)"),
        ("y ~ splines::bs(x, knots = 1:3)", {}, "write s(x)"),
        ("y ~ ploy(x, 2)", {}, "The nearest is poly()"),
        ("y ~ system('ls')", {}, "not allowed"),
        ("y ~ log(poly(x, 2))", {}, "cannot be part of arithmetic"),
        ("y ~ il-6", {}, "Write `il-6`"),
        ("log(il-6) ~ x", {}, "Write `il-6`"),
        ("y ~ x-ray", {}, "Write `x-ray`"),
        ("y ~ . - zz", {}, "leaves out 'zz'"),
        ("y ~ x - z > 0", {}, "needs brackets"),
        ("y ~ g == 'd'", {}, "Its levels are: 'a', 'b', 'c'"),
        ("y ~ g == a", {}, "write it in quotes"),
        ("y ~ C(g, ref='d')", {}, "Its levels are: 'a', 'b', 'c'"),
        ("y ~ factor(g, levels=c('b', 'a'))", {}, "also has 'c'"),
        ("y ~ poly(n, 3)", {}, "only 3 different values"),
        ("y ~ I(log(z) > 0)", {}, "is undefined"),
        ("Surv(y, n) ~ x", {}, "Surv(time, status == 2)"),
        ("cbind(n, 2 - n) ~ x", {"trials": "n"}, "leave out --trials"),
        ("cbind(y, z) ~ x", {"family": "normal"}, "needs --family binomial"),
        ("pmax(y, 5) ~ z", {"yerr": "x"}, "has no steps"),
        ("y ~ x", {"yerr": "sqrt(z)"}, "'sqrt(z)' is undefined"),
        ("y ~ x", {"yerr": "pmin(z, 1)"}, "cannot be an error bar"),
        (None, {"curve": "ifelse(x == t, a, b)"}, "t is only in a test of equality"),
        (None, {"curve": "a*scale(x)"}, "is for a --formula"),
    ],
)
def test_messages(formula, options, message):
    frame = T.assign(n=T.index % 3, **{"il-6": T.x**2, "x-ray": T.z**2})
    with pytest.raises(bayeswork.InputError, match=re.escape(message)):
        bayeswork.fit(frame, formula=formula, **options)


def test_a_bare_fit_of_many_columns_offers_a_formula():
    frame = T.set_axis(["il-6", "age", "mass", "g"], axis=1).assign(id=[f"r{k}" for k in T.index])
    with pytest.raises(bayeswork.InputError, match="Cannot tell which column") as raised:
        bayeswork.fit(frame)
    (formula,) = shlex.split(str(raised.value).partition("--formula")[2])
    assert list(matrix_of(formula, frame)) == ["intercept", "il-6", "age", "g[b]", "g[c]"]
