"""Codes for "missing" are found by their digits and their distance, and nothing else is."""

import numpy as np
import pandas as pd
import pytest
from places import CASES

from bayeswork.analyses.sentinels import drop_sentinels
from bayeswork.baselines.sentinels import find_sentinels
from bayeswork.errors import InputError
from bayeswork.tables import read_table, select


@pytest.mark.parametrize(
    "name", ["m_three999", "sentinel20", "sentinel_run", "s_spike3", "m_claims"]
)
def test_the_cases_lose_their_codes_and_keep_their_real_extremes(name):
    y = pd.read_csv(CASES / "misfits" / f"{name}.csv")["y"].to_numpy()
    assert find_sentinels(y).tolist() == np.flatnonzero(y == -999).tolist()


@pytest.mark.parametrize("count", [1, 30, 95])
@pytest.mark.parametrize("code", [-99, -999, 9999, 999.9, np.float32(-999.9), 9.99e6, -32768, 1e20])
def test_a_code_is_found_however_many_rows_hold_it(code, count):
    values = np.random.default_rng(count).normal(15, 5, 100)
    values[:count] = code
    assert find_sentinels(values).tolist() == list(range(count))


def test_two_codes_are_found_beside_a_real_99_and_a_real_outlier():
    values = np.array([80, 95, 99, 104, 110, 91, -999, 9999, -40_000.0])
    assert find_sentinels(values).tolist() == [6, 7]


def test_real_values_that_look_like_codes_stay():
    rng = np.random.default_rng(0)
    assert not len(find_sentinels(np.append(rng.normal(1013, 1, 50), 999.9)))
    assert not len(find_sentinels(np.array([70, 72, 71, 73, 99.0])))
    tails = [np.round(rng.lognormal(2, 1.5, 100)) for _ in range(500)]
    assert sum(99 in tail for tail in tails) > 10
    assert not any(len(find_sentinels(tail)) for tail in tails)


def test_a_block_is_judged_with_the_rows_before_it():
    block = np.full(3, -999.0)
    assert not len(find_sentinels(block))
    assert len(find_sentinels(block, earlier=(15, 3))) == 3
    assert not len(find_sentinels(block, earlier=(-900, 100)))


def test_the_rows_are_dropped_and_named():
    table = read_table(pd.DataFrame({"y": [1.0, np.nan, -999, 2, 3, -999]}))
    data = select(table, {"y": "y"}, min_rows=1)
    rest = drop_sentinels(data, ["y"])
    assert (rest.rows.tolist(), rest.dropped.tolist()) == ([1, 4, 5], [2, 3, 6])
    assert "rows 3 and 6, where 'y' is -999" in rest.warnings[-1]
    assert drop_sentinels(data, ["y"], keep_wild=True) is data
    with pytest.raises(InputError, match=r"3 usable rows.*-999"):
        drop_sentinels(data, ["y"], min_rows=4)
