import json

import numpy as np
import pandas as pd
import pytest

from bayeswork.baselines import running


def drifting(seed, rows=400, columns=3):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)) + rng.normal(0, 0.1, (rows, columns)).cumsum(axis=0)


def run(values, forgetting):
    return running.advance(running.start(values.shape[1], forgetting), values)


def ewm(values, factor):
    frame = pd.DataFrame(values)
    return (frame.expanding() if factor == 1 else frame.ewm(alpha=1 - factor)).mean().to_numpy()


@pytest.mark.parametrize("factor", [0.01, 0.5, 0.97, 1.0])
def test_a_given_factor_equals_pandas(factor):
    values = drifting(0)
    state, estimates = run(values, factor)
    np.testing.assert_allclose(estimates.mean, ewm(values, 1), atol=1e-12)
    np.testing.assert_allclose(estimates.tracked, ewm(values, factor), atol=1e-12)
    np.testing.assert_allclose(state.sd, values.std(axis=0, ddof=1), rtol=1e-12)


def test_auto_takes_the_factor_with_the_least_error_so_far():
    values = drifting(1)
    means = np.array([ewm(values, factor) for factor in running.BANK])
    errors = ((values[1:] - means[:, :-1]) ** 2).cumsum(axis=1)
    best = np.log(errors).sum(axis=2).argmin(axis=0)
    _, estimates = run(values, "auto")
    rows = np.arange(20, len(values))
    np.testing.assert_array_equal(estimates.forgetting[rows], np.take(running.BANK, best[rows - 1]))
    np.testing.assert_allclose(estimates.tracked[rows], means[best[rows - 1], rows], atol=1e-12)


def test_auto_finds_the_kalman_gain_of_a_random_walk():
    ratio = 0.1**2
    gain = (np.sqrt(ratio**2 + 4 * ratio) - ratio) / 2
    state, _ = run(drifting(2, rows=20_000), "auto")
    assert 1 - state.factors[state.choice] == pytest.approx(gain, rel=0.25)


def test_auto_forgets_next_to_nothing_when_the_mean_is_steady():
    state, _ = run(np.random.default_rng(3).normal(size=(5000, 3)), "auto")
    assert state.factors[state.choice] >= 0.998


@pytest.mark.parametrize("seed", range(5))
def test_auto_ignores_each_columns_units_and_offset(seed):
    values = drifting(seed)
    scale, offset = np.array([1e-17, -1e9, 1]), np.array([0, 0, 1.7e9])
    _, plain = run(values, "auto")
    _, moved = run(values * scale + offset, "auto")
    np.testing.assert_array_equal(moved.forgetting, plain.forgetting)
    np.testing.assert_allclose((moved.tracked - offset) / scale, plain.tracked, atol=1e-6)


def test_a_clock_or_a_constant_has_no_say_in_the_factor():
    values = drifting(4)
    clock = np.arange(len(values)) // 2
    _, alone = run(values, "auto")
    _, beside = run(np.column_stack([clock, values, np.full(len(values), 0.1)]), "auto")
    np.testing.assert_array_equal(beside.forgetting[20:], alone.forgetting[20:])
    assert (beside.tracked[:, -1] == 0.1).all()
    assert run(clock[:, None], "auto")[1].forgetting[-1] == min(running.BANK)


@pytest.mark.parametrize("forgetting", [0.9, "auto"])
@pytest.mark.parametrize("seed", range(3))
def test_blocks_give_the_same_bits_as_one_run(forgetting, seed):
    values = drifting(seed)
    _, whole = run(values, forgetting)
    cuts = [0, 1, 1, *np.sort(np.random.default_rng(seed).integers(1, len(values), 12))]
    state, parts = running.start(3, forgetting), []
    for block in np.split(values, cuts):
        state, estimates = running.advance(state, block)
        parts.append(estimates)
    for pieces, expected in zip(zip(*parts, strict=True), whole, strict=True):
        np.testing.assert_array_equal(np.concatenate(pieces), expected)


@pytest.mark.parametrize("forgetting", [0.9, "auto"])
def test_replicates_do_not_meet(forgetting):
    values = np.array([drifting(seed, rows=50) for seed in range(6)]).reshape(2, 3, 50, 3)
    together = running.forgetting_mean(values, forgetting)
    for index in np.ndindex(2, 3):
        np.testing.assert_array_equal(together[index], run(values[index], forgetting)[1].tracked)


def test_a_huge_first_value_is_forgotten_without_a_trace():
    values = drifting(5, columns=1)
    values[0] = 1e30
    tracked = run(values, 0.5)[1].tracked
    np.testing.assert_allclose(tracked[200:], ewm(values, 0.5)[200:], atol=1e-12)


def test_a_million_rows_on_a_large_offset_keep_their_digits():
    noise = np.random.default_rng(6).integers(-1000, 1000, (1_000_000, 1)) / 1024
    state, _ = run(noise + 1.7e9, 0.9)
    assert abs(state.mean - 1.7e9 - noise.mean()) <= np.spacing(1.7e9)
    assert state.sd == pytest.approx(noise.std(ddof=1), rel=1e-12)


@pytest.mark.parametrize("name", ["NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4"])
def test_eight_digits_on_nist(reference, name):
    nist = reference / "reference" / "nist"
    certified = json.loads((nist / "certified.json").read_text())["univariate"][name]
    state, _ = run(np.loadtxt(nist / f"{name}.csv", skiprows=1, ndmin=2), "auto")
    assert state.mean == pytest.approx(float(certified["mean"]), rel=1e-14)
    assert state.sd == pytest.approx(float(certified["sd"]), rel=1e-8)
