"""Runs that a release saved open whole, draw their report again, and give the same answers."""

import json
import shutil

import numpy as np
import pytest
from places import FIXTURES

import bayeswork

RUNS = sorted(record.parent for record in FIXTURES.glob("format-*/*/result.json"))
FORMAT_2 = FIXTURES / "format-2"
ANSWERS = json.loads((FORMAT_2 / "answers.json").read_text())


def lost(saved, opened, path=""):
    """The places in the saved JSON whose values did not survive."""
    if isinstance(saved, dict) and isinstance(opened, dict):
        return [p for key in saved for p in lost(saved[key], opened.get(key), f"{path}/{key}")]
    if isinstance(saved, list) and isinstance(opened, list) and len(saved) == len(opened):
        return [p for pair in zip(saved, opened, strict=True) for p in lost(*pair, f"{path}[]")]
    return [] if saved == opened else [path]


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}/{run.name}")
def test_a_released_run_opens_whole_and_redraws(run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    saved = json.loads((folder / "result.json").read_text())
    result = bayeswork.load(folder)
    assert set(lost(saved, result.to_dict())) <= {"/format"}
    names = [f"{name}.csv" for name in result.tables] + [f"{name}.nc" for name in result.draws]
    assert sorted(names) == [name for name in saved["files"] if name != "parameters.tex"]
    assert str(bayeswork.report(folder)) == str(result)
    assert "<img" in (folder / "report.html").read_text()


@pytest.fixture(scope="module", params=sorted(ANSWERS.keys() - {"rival-bend"}))
def released(request):
    """A saved fit, and the answers that it gave in the release that saved it."""
    return bayeswork.load(FORMAT_2 / request.param), ANSWERS[request.param]


def test_a_released_fit_predicts_as_it_did(released):
    fit, answers = released
    now = fit.predict(answers["table"])
    for part in ("curve", "new_point"):
        names = [f"{part}_{quantile}" for quantile in ("q05", "median", "q95")]
        low, median, high = then = np.array([answers["predictions"][name] for name in names])
        # About four Monte Carlo errors of the difference, at 1,000 effective draws.
        room = np.array([0.23 * (median - low), 0.07 * (high - low), 0.23 * (high - median)])
        if np.array_equal(then, then.round()):  # A count's quantile moves in whole steps.
            room = np.maximum(room, 1)
        assert np.all(np.abs(now[names].to_numpy().T - then) <= room), (now[names], then.T)


def test_a_released_fit_scores_its_rows_as_it_did(released):
    fit, answers = released
    tree = fit.to_arviz()
    assert set(tree.children) >= set(answers["groups"])
    (rows,) = tree["log_likelihood"].data_vars.values()
    assert rows.mean(("chain", "draw")).sum() == pytest.approx(answers["log_likelihood"], abs=0.2)
    assert bayeswork.compare([fit, fit])["elpd"].iloc[0] == pytest.approx(answers["elpd"], abs=0.3)


def test_a_released_bend_asks_to_be_fitted_again():
    with pytest.raises(bayeswork.InputError, match="Fit the table again"):
        bayeswork.load(FORMAT_2 / "rival-bend").predict(ANSWERS["rival-bend"]["table"])


def test_a_released_mean_goes_to_arviz():
    tree = bayeswork.load(FORMAT_2 / "mean").to_arviz()
    assert {"log_likelihood", "observed_data", "posterior_predictive"} <= set(tree.children)


def test_released_fits_rank_as_they_did():
    ranking = bayeswork.compare([FORMAT_2 / "fit-negative-binomial", FORMAT_2 / "fit-poisson"])
    then = bayeswork.load(FORMAT_2 / "compare").ranking
    assert list(ranking["fit"]) == list(then["fit"])
    assert list(ranking["elpd_diff"]) == pytest.approx(list(then["elpd_diff"]), abs=0.1)
