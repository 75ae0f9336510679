"""Our vectorised diagnostics against ArviZ's own, with its default settings."""

import arviz as az
import numpy as np
import pytest
from scipy import signal, stats

from bayeswork.inference.diagnostics import doubts, summaries, summarise
from bayeswork.inference.loo import leave_one_out, pointwise


@pytest.mark.parametrize("length", [37, 500, 1001])
def test_summaries_equal_arvizs(length):
    rng = np.random.default_rng(length)
    noise = rng.normal(size=(4, length))
    kinds = [signal.lfilter([1], [1, -memory], noise) for memory in (-0.9, -0.4, 0, 0.6, 0.995)]
    kinds += [np.round(rng.gamma(2, [[1], [1], [1], [1.3]], noise.shape), 1), noise > 0.5]
    draws = {"x": np.stack(kinds, axis=2)}
    tree = az.from_dict({"posterior": draws})
    expected = az.summary(tree, round_to="none")
    expected["ess_interval"] = az.ess(tree, method="tail", prob=(0.05, 0.95))["x"].to_numpy()
    theirs = {"ess": "ess_bulk", "mcse": "mcse_mean"}
    for name, summary in summaries(draws).items():
        for key in ("mean", "sd", "ess", "ess_tail", "ess_interval", "r_hat", "mcse"):
            assert getattr(summary, key) == pytest.approx(expected.loc[name, theirs.get(key, key)])


def test_diagnostics_carry_no_units_and_can_fail():
    draws = np.random.default_rng(0).normal(size=(4, 1000)).cumsum(axis=1)
    plain, tiny = summarise(draws), summarise(draws * 1e-17)
    assert tiny.mcse == pytest.approx(plain.mcse * 1e-17, rel=1e-6, abs=0)
    found = " ".join(doubts({"x": tiny}, np.ones((4, 1000), bool)))
    assert "R-hat" in found and "effective draws" in found and "diverged" in found


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("length", [100, 1000])
def test_leave_one_out_equals_arvizs(length):
    rng = np.random.default_rng(length)
    level = signal.lfilter([0.25], [1, -0.5], rng.normal(size=(4, length)))
    values = stats.norm(level[..., None]).logpdf([*rng.normal(size=60), 9, 14])
    tree = az.from_dict({"posterior": {"level": level}, "log_likelihood": {"y": values}})
    expected, found = az.loo(tree, pointwise=True), leave_one_out(values, {"level": level})
    rows = pointwise(values, {"level": level})
    assert rows.elpd == pytest.approx(expected.elpd_i.to_numpy())
    assert rows.pareto_k == pytest.approx(expected.pareto_k.to_numpy())
    assert (found.elpd, found.se, found.p) == pytest.approx(
        (expected.elpd, expected.se, expected.p)
    )
    assert found.pareto_k_limit == expected.good_k
    assert found.unreliable == (expected.pareto_k > expected.good_k).sum() > 0
