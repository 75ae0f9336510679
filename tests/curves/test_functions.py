"""Every function of a curve, and what PyTensor rewrites it to, survives the cache and a worker."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayeswork
from bayeswork.formulas import Curve
from bayeswork.formulas.functions import FUNCTIONS
from bayeswork.runtime import cache

REWRITTEN = [
    *("1/(1 + exp(-a*x))", "exp(a*x)/(1 + exp(a*x))", "1 - 1/(1 + exp(a*x))", "log(1 + a*x)"),
    *("exp(a*x) - 1", "log(1 + exp(a*x))", "log(1 - exp(-a*x))", "log(1/(1 + exp(-a*x)))"),
    *("1 - erf(a*x)", "1 + erf(a*x)", "1 - erfc(a*x)", "log(erfc(a*x))", "erfc(-a*x) - 1"),
    *("log(exp(a*x) + exp(x))", "log(exp(a*x) - exp(-x))", "exp(-(a*x)^2)/erfc(a*x)"),
    *("log(a*x/(1 - a*x))", "(a*x)^7", "x^a", "(a*x)^-0.5", "sqrt((a*x)^2)"),
]
VALUES = {"a": np.array(0.7), "x": np.linspace(0.1, 1.2, 5)}
# As a fresh worker would: it loads each program, sends it on, and runs it.
WORKER = """
import pickle, sys
files, inputs = pickle.load(sys.stdin.buffer)
programs = pickle.loads(pickle.dumps([pickle.loads(stored) for stored in files]))
found = [list(program.bind({})(inputs).values()) for program in programs]
pickle.dump((found, "pytensor" in sys.modules), sys.stdout.buffer)
"""


def test_heights_and_slopes_come_back_from_the_cache_in_a_fresh_process(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESWORK_CACHE", str(tmp_path))
    curves = [Curve.parse(text) for text in [*(f"{name}(a*x)" for name in FUNCTIONS), *REWRITTEN]]
    files = []
    for curve in curves:
        key = "predictors.curve.slopes", (curve, ("a",))
        cache._cached("translate_function", *key)
        files.append(cache._path(*key).read_bytes()[cache._DIGEST_BYTES :])
    sent = pickle.dumps((files, list(VALUES.values())))
    done = subprocess.run([sys.executable, "-c", WORKER], input=sent, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    found, needs_pytensor = pickle.loads(done.stdout)
    assert not needs_pytensor
    for curve, (height, slope) in zip(curves, found, strict=True):
        below, above = (curve.evaluate(VALUES | {"a": VALUES["a"] + h}) for h in (-1e-6, 1e-6))
        assert height == pytest.approx(curve.evaluate(VALUES)), curve.text
        assert slope == pytest.approx((above - below) / 2e-6), curve.text


def test_the_logistic_curve_with_an_empty_cache(cli, tmp_path, monkeypatch):
    """Whether pickle finds a ufunc depends on what is imported, so this needs a fresh process."""
    monkeypatch.setenv("BAYESWORK_CACHE", str(tmp_path / "cache"))
    x = np.tile(np.linspace(0, 10, 30), 2)
    y = 5 / (1 + np.exp(-1.2 * (x - 4))) + np.random.default_rng(0).normal(0, 0.05, 60)
    pd.DataFrame({"x": x, "y": y, "g": np.repeat(["a", "b"], 30)}).to_csv(tmp_path / "growth.csv")
    options = ["--by", "g", "--model", "blind", "--no-check", "--no-report", "--out", "run"]
    done = cli("fit", "growth.csv", "--curve", "K/(1+exp(-r*(x-t0)))", *options)
    assert done.returncode == 0, done.stderr
    result = bayeswork.load(tmp_path / "run")
    for name, right in {"K": 5, "r": 1.2, "t0": 4}.items():
        assert list(result.groups[f"{name}_median"]) == pytest.approx([right] * 2, abs=0.08)
