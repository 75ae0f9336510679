import math
import pickle

import numpy as np
import pytest

from bayeswork import InputError
from bayeswork.formulas import Curve
from bayeswork.formulas.functions import FUNCTIONS

X = np.array([0.2, 0.5, 0.9])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a*x^2 + 1", 3 * X**2 + 1),
        ("-x^2*a", -3 * X**2),
        ("a^x^2", 3 ** (X**2)),
        ("a*x**-1/2", 1.5 / X),
        ("y = +a*np.exp(-x)", 3 * np.exp(-X)),
        ("f(x)= a × ln(x) − 1e-1", 3 * np.log(X) - 0.1),
        ("a*Sin(2*np.pi*x)\n + pow(x, .5)", 3 * np.sin(2 * np.pi * X) + np.sqrt(X)),
        ("a*np.e^x/sqrt(2*pi)", 3 * np.exp(X) / np.sqrt(2 * np.pi)),
    ],
)
def test_arithmetic(text, expected):
    assert Curve.parse(text).evaluate({"x": X, "a": 3}) == pytest.approx(expected)


def test_any_other_name_is_a_parameter_as_typed():
    names = ("lambda", "e", "E", "gamma", "beta", "µ", "τ_1", "None", "_0", "in")
    assert Curve.parse("+".join(f"{name}*x" for name in names) + "+e").parameters == names


@pytest.mark.parametrize("name", ["t", "Sepal.Length", "température"])
def test_the_column_name_is_the_variable(name):
    formula = Curve.parse(f"b*{name} + a", x_name=name)
    assert formula.parameters == ("b", "a")
    assert formula.evaluate({"x": X, "a": np.ones((4, 1)), "b": 2}).shape == (4, 3)
    with pytest.raises(InputError, match="both x and"):
        Curve.parse(f"a*exp(-x/{name})", x_name=name)


def test_other_columns_are_variables_and_the_first_is_x():
    formula = Curve.parse("f(t, T) = a*t*exp(-b/T)", columns=["T", "t", "y"])
    assert (formula.x_name, formula.variables, formula.parameters) == ("t", ("x", "T"), ("a", "b"))
    assert Curve.parse("a*t + T", x_name="T", columns=["T", "t"]).variables == ("x", "t")


@pytest.mark.parametrize(
    ("text", "linear"),
    [("lo + (hi-lo)/(1 + (x/k)^h)", "lo hi"), ("a*(1 + b*x)", "a"), ("x/(a + b*x)", "")],
)
def test_linear_parameters(text, linear):
    assert Curve.parse(text).linear == tuple(linear.split())


def test_it_is_a_plain_value():
    formula = Curve.parse("a*exp(-b*x)")
    assert len({formula, pickle.loads(pickle.dumps(formula)), Curve.parse(formula.text)}) == 1
    assert "0x" not in repr(formula)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_in_numpy_and_pytensor(name):
    import pytensor.tensor as pt

    formula = Curve.parse(f"-{name}(x)^2/a*sqrt(2) + 0.1")
    function = abs if name == "abs" else getattr(math, name.replace("arc", "a"))
    expected = pytest.approx([-(function(x) ** 2) / 3 * 2**0.5 + 0.1 for x in X], rel=1e-13)
    assert formula.evaluate({"x": X, "a": 3.0}) == expected
    x, a = pt.dvector(), pt.dscalar()
    assert (
        formula.evaluate({"x": x, "a": a}, pt).eval({x: X, a: 3.0}, mode="FAST_COMPILE") == expected
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (None, "must be text"),
        ("a + 2x", r"Write 2\*x"),
        ("a x", r"Write a\*x"),
        ("a(x+1)", r"a\*\(\.\.\.\).*exp, expm1"),
        ("(x-a)(x-b)", r"\* is missing"),
        ("a*x²", r"\^"),
        ("a*exp", "depend on x"),
        ("x*exp", "needs brackets"),
        ("2*x", "no parameter"),
        ("a*exp(-b*t)", "depend on x"),
        ("a*log(x, 10)", "one argument"),
        ("a*exp(x", "brackets"),
        ("a*x +", "incomplete"),
        ("a*x + 9**9**9", "too large"),
        ("a*x + 1e999", "too large"),
        ("a*x + 1/0", "undefined"),
        ("a*x + (-8)^0.5", "undefined"),
        ("a*x, b", "only numbers"),
        ("a*exp(*x)", "only numbers"),
        ("a*x[0]", "not allowed"),
        ("a*x # note", "not allowed"),
        ("a*x.real + x", "dot"),
        ("open('file')", "not allowed"),
        ("a" + "+x" * 600, "longer"),
        ("-" * 900 + "a*x", "deep"),
        ("(" * 400 + "a*x" + ")" * 400, "deep"),
        ("+".join(f"a{i}*x" for i in range(21)), "more than 20"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        Curve.parse(text)


def test_random_text_is_read_or_refused():
    rng = np.random.default_rng(0)
    pieces = ["a", "x", "a*x", "2", ".", "exp(", "(", ")", "+", "-", "*", "/", "^", ",", "=", " "]
    read = 0
    for _ in range(5000):
        try:
            formula = Curve.parse("".join(rng.choice(pieces, rng.integers(1, 8))))
        except InputError:
            continue
        with np.errstate(all="ignore"):
            assert (
                formula.evaluate(dict.fromkeys(formula.parameters, 0.0) | {"x": X}).shape == X.shape
            )
        read += 1
    assert read > 50
