"""Real tables, against R's averages and meta-analyses of them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeswork

TEXTBOOK = Path(__file__).parents[1] / "reference" / "textbook"
AVERAGES = json.loads((TEXTBOOK / "averages.json").read_text())


@pytest.mark.parametrize("name", AVERAGES)
def test_a_real_table_gets_the_answer_of_r(name):
    case = AVERAGES[name]
    record = bayeswork.mean(TEXTBOOK / "tables" / f"{name}.csv").record
    assert record.trusted
    assert abs(record.best.value - case["value"]) < 1.5 * case["se"]
    assert 0.7 < record.best.se / case["se"] < 2
    assert set(case["outliers"]) <= set(record.outliers)
    assert len(record.outliers) <= record.count / 10
    if "scatter" not in case:
        assert record.heterogeneity is None
        return
    found = record.heterogeneity
    assert found.scatter == pytest.approx(case["scatter"], rel=0.1)
    assert pytest.approx(case["I2"] / 100, abs=0.05) == found.I2
    assert found.prediction.sd == pytest.approx(np.hypot(case["scatter"], case["se"]), rel=0.15)


def test_studies_that_agree_keep_the_closed_form_and_show_their_heterogeneity():
    table = {"y": [1.0, 1.2, 0.9, 1.1, 0.8, 1.05], "yerr": [0.2, 0.3, 0.2, 0.25, 0.4, 0.2]}
    record = bayeswork.mean(table, check=False).record
    assert record.best.estimator == "ml" and record.excess_scatter is None
    assert 0 < record.heterogeneity.I2 < 0.3
    assert record.heterogeneity.prediction.sd > record.best.se


def test_many_wild_rows_are_not_a_spread_between_studies():
    values = np.random.default_rng(0).normal(size=60)
    values[::5] += np.linspace(6, 30, 12)
    assert bayeswork.mean({"y": values}, noise_sd=1, check=False).outliers == [*range(1, 60, 5)]


def test_labels_name_the_outliers_and_the_studies_of_the_forest(tmp_path):
    from bayeswork.reporting.mean import page

    table = bayeswork.mean("example:meta", check=False).points
    trials = [f"{row:03}" for row in table["row"]]
    table = pd.DataFrame({"trial": trials, "effect": table["y"], "se": table["noise_sd"]})
    run = bayeswork.mean(table, label="trial", check=False).save(tmp_path, report=False)
    result = bayeswork.load(run)
    assert "005 (row 5) as an outlier" in repr(result)
    forest = page(result).sections[0].blocks[0].figure().axes[0]
    names = [label.get_text() for label in forest.get_yticklabels()]
    assert names == [*trials, "mean", "prediction interval"]
    assert forest.lines[0].get_xdata().tolist() == [table["effect"][4]]
