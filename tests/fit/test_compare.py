"""Runs ranked by leave-one-out, and the trees that ArviZ takes."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeswork
from bayeswork import InputError

QUICK = {"model": "blind", "check": False}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 3, 80)
    return pd.DataFrame({"x": x, "y": rng.lognormal(1 + x, 0.3)})


@pytest.fixture(scope="module")
def fits(table):
    options = {
        "line": {},
        "logged": {"formula": "log10(y) ~ x"},
        "lognormal": {"family": "lognormal"},
    }
    return {name: bayeswork.fit(table, **own, **QUICK) for name, own in options.items()}


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_the_ranking_equals_arvizs(fits):
    ours = bayeswork.compare(fits)
    theirs = az.compare({name: fit.to_arviz() for name, fit in fits.items()}, round_to="none")
    names = ["rank", "elpd", "se", "p", "elpd_diff", "dse"]
    pd.testing.assert_frame_equal(ours[names], theirs[names], check_names=False, atol=1e-6)
    assert ours["verdict"].tolist() == ["best", "about as good", "worse"]


def test_a_transformed_y_is_scored_in_its_own_units(table, fits):
    """With flat priors, a row that is left out follows Student's t."""
    design, logs = np.vander(table["x"], 2), np.log(table["y"])
    hat = design @ np.linalg.pinv(design)
    misses, rest, freedom = logs - hat @ logs, 1 - hat.diagonal(), len(table) - 4
    widths = np.sqrt((misses @ misses - misses**2 / rest) / freedom / rest)
    exact = (stats.t.logpdf(misses / rest, freedom, 0, widths) - logs).sum()
    found = bayeswork.compare(fits)["elpd"]
    assert found[["logged", "lognormal"]].tolist() == pytest.approx([exact, exact], abs=0.25)


def test_other_rows_are_refused(table, fits):
    others = {
        "only one of them uses row 1": table.assign(x=table["x"].mask(table.index == 0)),
        "the values of 'y' and 'y' differ": table.assign(y=np.log(table["y"])),
    }
    for message, other in others.items():
        with pytest.raises(InputError, match=message):
            bayeswork.compare([fits["line"], bayeswork.fit(other, **QUICK)])
    with pytest.raises(InputError, match="from 2 to"):
        bayeswork.compare([fits["line"]])


def test_the_tree_holds_each_rows_likelihood_and_replicates(table, fits):
    tree = fits["line"].to_arviz()
    own = {name: tree["posterior"][name].to_numpy()[..., None] for name in tree["posterior"]}
    mean = own["intercept"] + own["slope"] * table["x"].to_numpy()
    expected = stats.norm.logpdf(tree["observed_data"]["y"], mean, own["scatter"])
    assert np.allclose(tree["log_likelihood"]["y"], expected)
    pulls = (tree["posterior_predictive"]["y"].to_numpy() - mean) / own["scatter"]
    assert (pulls.mean(), pulls.std()) == pytest.approx((0, 1), abs=0.005)
    assert az.plot_ppc_dist(tree, backend="none", num_samples=3).viz


def test_the_command_saves_a_report(cli, fits, tmp_path):
    for name, fit in fits.items():
        fit.save(tmp_path / name, report=False)
    done = cli("compare", "line", "logged", "--out", "both")
    assert done.returncode == 0, done.stderr
    assert "logged predicts best" in done.stdout and "line is worse" in done.stdout
    assert str(bayeswork.load(tmp_path / "both")) in done.stdout
    assert "<img" in (tmp_path / "both/report.html").read_text()
    with pytest.raises(InputError, match="this run's input"):
        bayeswork.compare([tmp_path / "line", tmp_path / "logged"], out=tmp_path / "line")
