import json

import numpy as np
import pytest
from curves.problems import GAUSSIAN, KINDS, evaluator, fit, heights, make

from bayeswork import InputError
from bayeswork.baselines.curves.descent import descend
from bayeswork.baselines.curves.exploring import pose
from bayeswork.baselines.curves.search import CurveSearch
from bayeswork.baselines.curves.symmetry import ZERO
from bayeswork.formulas.functions import FUNCTIONS

T = np.linspace(0.1, 10, 80)


def noisy(text, values, x=T, sd=0.02):
    return x, heights(text, values, x) + sd * np.random.default_rng(1).normal(size=len(x))


def positive_ones(guess):
    names = guess.symmetries.problem.curve.names
    return {names[j] for j, other in guess.symmetries.rules if other == ZERO}


def test_derivatives_match_differences():
    text = "+".join(f"{name}(a*x)^2/(b - x)" for name in FUNCTIONS) + "+ x^b"
    curve, point = evaluator(text, T / 11), np.array([[0.7, 1.6]])
    expected = [curve.heights(point + h) - curve.heights(point - h) for h in 1e-6 * np.eye(2)]
    slopes = curve.linearise(point, [0, 1], np.ones(len(T)))[1][0]
    np.testing.assert_allclose(slopes, np.vstack(expected) / 2e-6, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_clean_tables_reach_the_optimum_that_scipy_finds_from_the_truth(kind):
    for seed in range(2):
        case = make(kind, seed, outliers=0)
        guess = case.explore()
        assert case.is_solved_by(guess.solutions[0])
        assert case.excess(guess.least_squares) < 1e-3
        assert (guess.solutions == guess.least_squares).all(axis=1).any()


@pytest.mark.slow
def test_a_quarter_of_outliers_with_a_wild_one():
    # A few such tables have lost the very rows that show the curve.
    cases = [make(kind, seed, outliers=0.25) for kind in KINDS for seed in range(4)]
    assert np.mean([case.is_solved_by(case.explore().solutions[0]) for case in cases]) > 0.95


def test_a_descent_does_not_depend_on_the_other_starts():
    text = "a*exp(-b*x) + c*exp(-d*x)"
    x, y = noisy(text, [2, 0.2, 5, 3])
    problem = pose(evaluator(text, x), y, np.full(len(x), 0.02))[0]
    starts = np.array([[1, 0.1, 1, 1], [1, 2, 1, np.nan], [1, 9, 1, 0.5], [1, -900, 1, 1]])
    together = descend(problem, starts)
    np.testing.assert_allclose(together, [descend(problem, own[None])[0] for own in starts], 1e-6)
    assert together[[0, 2], 1] == pytest.approx([0.2, 3], rel=0.05)


def test_a_value_that_runs_off_is_drawn_back_to_where_the_rows_feel_it():
    x, y = noisy("exp(r*x)", [0.2])
    problem = pose(evaluator("1/(1/capacity + exp(-r*x))", x), y, np.full(len(x), 0.02))[0]
    search = CurveSearch(problem, problem, [], [], [], np.random.default_rng(0))
    felt = np.linalg.norm(y**2) / 0.02  # Such a capacity moves the curve by one sd.
    assert felt / 5 < search.tamed(np.array([1e17, 0.2]))[0] < 5 * felt


def test_misra1a(reference):
    folder = reference / "reference" / "nist"
    table = np.genfromtxt(folder / "Misra1a.csv", delimiter=",", names=True)
    sets = json.loads((folder / "certified.json").read_text())
    certified = sets["nonlinear"]["Misra1a"]["coefficients"]
    x, y = table["x"], table["y"]
    assert fit("a*(1-exp(-b*x))", x, y).least_squares == pytest.approx(certified, rel=1e-6)
    wild = fit("a*(1-exp(-b*x))", np.append(x, 400), np.append(y, 9.99e6))
    assert wild.solutions[0] == pytest.approx(certified, rel=0.02)


@pytest.mark.parametrize(
    ("text", "values", "positive"),
    [
        (GAUSSIAN, [-3, 4, 0.5, 1], ("s",)),
        ("a/s*exp(-((x-m)/s)^2)", [3, 0.5, 4], ("s",)),
        ("a*sin(w*x + p)", [2, 3, -2.5], ("a", "w")),
        ("a*sin(w*x + p)", [2, 20, 1], ("a", "w")),
        ("a*exp(-b*x) + c*exp(-d*x)", [2, 0.2, 5, 3], ()),
        ("a*exp(-((x-m)/s)^2) + b*exp(-((x-n)/w)^2)", [1, 3, 1, 4, 7, 0.4], ("s", "w")),
        ("c + a*tanh(k*(x-m))", [1, -2, 1.5, 5], ("k",)),
        ("1/(1 + exp(a + b*x))", [6, -1.2], ()),
        ("sqrt(a^2 + (b*x)^2)", [3, 1], ("a", "b")),
        ("a*log(x - b)", [2, -1], ()),
        ("a*exp(-E/(1.38e-23*(x + 5)))", [50, 4e-22], ()),
        ("a + b*x + c*x^2", [1, -2, 0.3], ()),
    ],
)
def test_the_natural_labelling(text, values, positive):
    guess = fit(text, *noisy(text, values))
    assert guess.solutions[0] == pytest.approx(values, rel=0.1, abs=0)
    assert guess.least_squares == pytest.approx(values, rel=0.1, abs=0)
    assert positive_ones(guess) == set(positive)


@pytest.mark.parametrize(
    ("priors", "positive"),
    [
        ({"w": "Uniform(1, 5)"}, {"a"}),
        ({"a": "Normal(0, 9)", "p": "Uniform(0, 2*pi)", "w": "LogNormal(1, 1)"}, {"a"}),
        ({"a": "Normal(1, 9)", "w": "Uniform(1, 5)"}, set()),
    ],
)
def test_a_sign_is_fixed_unless_the_priors_tell_its_twins_apart(priors, positive):
    text = "a*sin(w*x + p)"
    guess = fit(text, *noisy(text, [2, 3, 5]), **priors)
    assert "a" in positive_ones(guess) if positive else (guess.solutions[:, 0] < -1.9).any()
    assert heights(text, guess.solutions[0], T) == pytest.approx(2 * np.sin(3 * T + 5), abs=0.03)
    assert guess.solutions[0, 1] == pytest.approx(3, abs=0.01)


def test_two_populations_give_two_optima():
    x, y = noisy("a*exp(-b*x)", [5, 0.2])
    y[::2] = noisy("a*exp(-b*x)", [2, 0.6])[1][::2]
    for yerr in (None, np.full(len(x), 0.02)):
        solutions = fit("a*exp(-b*x)", x, y, yerr).solutions
        for truth in ([5, 0.2], [2, 0.6]):
            assert np.isclose(solutions, truth, rtol=0.1).all(axis=1).any()


def test_a_wild_row_does_not_get_calendar_years_refused():
    x, y = noisy("a*exp(k*x)", [1, 0.1])
    y[-1] = 1e4
    assert fit("a*exp(k*x)", x + 2000, y).solutions[0, 1] == pytest.approx(0.1, rel=0.05)


def test_row_order_does_not_matter():
    x, y = noisy(GAUSSIAN, [3, 4, 1, 1], np.repeat(T, 5))
    order = np.random.default_rng(0).permutation(len(x))
    first, second = fit(GAUSSIAN, x, y), fit(GAUSSIAN, x[order], y[order])
    np.testing.assert_array_equal(first.solutions, second.solutions)


def test_a_narrow_peak_in_a_long_table():
    case = make("narrow", 0, outliers=0.1, n=5000)
    assert case.is_solved_by(case.explore().solutions[0])


def test_bounds_hold_and_choose_the_labelling():
    text = "a*exp(-b*x) + c*exp(-d*x)"
    guess = fit(text, *noisy(text, [2, 0.2, 5, 3]), b="Uniform(1, 100)")
    assert guess.solutions[0] == pytest.approx([5, 3, 2, 0.2], rel=0.1)
    x, y = noisy("a + b*x", [1, 2])
    guess = fit("a + b*x", x, y, b="Uniform(0, 1.5)")
    assert (guess.solutions[:, 1] < 1.5).all()
    assert guess.least_squares == pytest.approx([np.mean(y - 1.5 * x), 1.5], rel=1e-4)


@pytest.mark.parametrize("y", [np.zeros(80), np.full(80, 3.0), 2 * np.exp(-T) + 1.7e9])
@pytest.mark.parametrize("text", ["a*exp(-b*x) + c", GAUSSIAN])
def test_constant_and_exact_data_get_a_usable_answer(text, y):
    guess = fit(text, T, y)
    assert np.isfinite(guess.solutions).all()
    assert np.isfinite(guess.least_squares).all()


@pytest.mark.parametrize(
    ("text", "x", "message"),
    [
        ("a*b*x + c", T, "tell a and b apart"),
        ("a*exp(b*x + c)", T, "tell a and c apart"),
        ("a*e^(-b*x)", T, "write exp"),
        ("a*x + 0*b", T, "b has no effect"),
        ("a*log(x) + b", T - 0.1, r"undefined at x = 0 \(1 of"),
        ("a*log(x) + b", np.linspace(0, 1, 5000), "undefined at x = 0"),
        ("a*sqrt(x)*exp(b*x)", T - 5, "undefined at x = -4.9"),
        ("a*x^b", T - 5, "undefined"),
        ("a*exp(-b*x)", T + 2_460_000, r"\(x-2460000"),
        ("a*exp(-x/tau) + c", T + 2_460_000, r"\(x-2460000"),
    ],
)
def test_refusals(text, x, message):
    with pytest.raises(InputError, match=message):
        fit(text, x, np.exp(-np.linspace(0, 3, len(x))))


@pytest.mark.parametrize("text", ["a*exp(b*x) + c", "a*x^b", GAUSSIAN])
def test_pure_noise_gets_an_answer(text):
    for seed in range(6):
        guess = fit(text, T[::6], np.random.default_rng(seed).normal(size=14))
        assert np.isfinite(guess.solutions).all()
        assert np.isfinite(guess.least_squares).all()
