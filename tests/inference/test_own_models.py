"""`sample`."""

import json

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from places import CASES
from scipy import stats
from simulated import monte_carlo_errors

import bayeswork
from bayeswork.inference.diagnostics import summarise
from bayeswork.runtime import translate


def eight_schools_noncentered(data):
    mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
    theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=data["J"]))
    pm.Normal("y", theta, data["sigma"], observed=data["y"])


def low_dim_gauss_mix(data):
    mu = pm.Normal(
        "mu", 0, 2, shape=2, transform=pm.distributions.transforms.ordered, initval=[-1, 1]
    )
    theta = pm.Beta("theta", 5, 5)
    pm.NormalMixture(
        "y",
        pt.stack([theta, 1 - theta]),
        mu,
        pm.HalfNormal("sigma", 2, shape=2),
        observed=data["y"],
    )


def kilpisjarvi(data):
    alpha = pm.Normal("alpha", data["pmualpha"], data["psalpha"])
    beta = pm.Normal("beta", data["pmubeta"], data["psbeta"])
    pm.Normal("y", alpha + beta * np.array(data["x"]), pm.HalfFlat("sigma"), observed=data["y"])


@pytest.mark.parametrize("declare", [eight_schools_noncentered, low_dim_gauss_mix, kilpisjarvi])
def test_posteriordb(reference, declare):
    case = json.loads((reference / f"reference/posteriordb/{declare.__name__}.json").read_text())
    with pm.Model() as model:
        declare(case["data"])
    result = bayeswork.sample(model)
    assert result.trusted and result.record.cross_check.agrees
    for name, right in case["posterior"].items():
        stem, _, index = name.rstrip("]").partition("[")
        ours = result.to_dict()["parameters"][f"{stem}[{int(index) - 1}]" if index else stem]
        assert abs(ours["mean"] - right["mean"]) < 4 * np.hypot(ours["mcse"], right["mcse_mean"])


@pytest.mark.parametrize(("size", "centre", "width"), [(1, 60, 0.02), (2, -30, 0.3), (30, -5, 0.3)])
def test_a_second_narrow_mode_gets_its_share(size, centre, width):
    with pm.Model() as model:
        x = pm.Flat("x", shape=size)
        narrow, wide = (pm.logp(pm.Normal.dist(*p), x).sum() for p in ((centre, width), (5, 1)))
        pm.Potential("both", pt.logaddexp(np.log(0.3) + narrow, np.log(0.7) + wide))
    result = bayeswork.sample(model, check=False)
    assert result.trusted and "found 2 modes" in repr(result)
    assert monte_carlo_errors(result.to_dict()["parameters"]["x[0]"], 0.3 * centre + 0.7 * 5) < 4


def test_a_centred_hierarchy():
    result = bayeswork.sample(CASES / "jobs/centred_groups.py")
    assert result.trusted and "an independent run of NUTS agrees" in repr(result)
    assert list(result.parameters.index[:4]) == ["mu", "tau", "sigma", "level[0]"]
    tau = result.draws["posterior"]["posterior"]["tau"].to_numpy()
    for quantile, level in ((0.510, 0.05), (0.635, 0.5), (0.776, 0.95)):  # By quadrature.
        below = summarise(tau < quantile)
        assert abs(below.mean - level) < 4 * below.mcse


def test_outliers_that_are_uniform():
    result = bayeswork.sample(CASES / "jobs/uniform_outliers.py")
    y = np.array([0.1, -0.3, 0.4, 0.2, -0.1, 8.0, 0.0])
    mu, share = np.linspace(-5, 10, 3001)[:, None, None], np.linspace(0, 1, 401)[:, None]
    rows = share * stats.norm(mu, 0.3).pdf(y) + (1 - share) / 20
    marginal = stats.norm.pdf(mu.ravel()) * np.trapezoid(rows.prod(axis=2), share.ravel())
    assert_matches(result, "mu", mu.ravel(), marginal)


def assert_matches(result, name, grid, density):
    record, evidence = result.record, np.trapezoid(density, grid)
    summary, mean = record.parameters[name], np.trapezoid(grid * density, grid) / evidence
    assert result.trusted and abs(summary.mean - mean) < 4 * summary.mcse
    assert abs(record.log_evidence - np.log(evidence)) < 4 * record.log_evidence_error


@pytest.mark.parametrize("direction", [1.0, 3.1])
def test_an_angle_has_one_mode_and_its_evidence(direction):
    with pm.Model() as model:
        pm.VonMises("y", pm.VonMises("angle", 0, 0.5), 6, observed=direction)
    result, grid = bayeswork.sample(model), np.linspace(-np.pi, np.pi, 2001)
    assert result.record.sampler.modes == 1
    density = stats.vonmises(0.5).pdf(grid) * stats.vonmises(6).pdf(grid - direction)
    assert_matches(result, "angle", grid, density)


def test_a_translation_that_is_wrong_only_at_the_posterior_is_caught(monkeypatch):
    """`np.clip` differs from PyMC's only where the bounds cross: here, far from the prior."""
    monkeypatch.setitem(translate._SCALAR_FUNCTIONS, pytensor.scalar.Clip, np.clip)
    with pm.Model() as model:
        low = pm.Normal("low", 0, 100)
        pm.Deterministic("clipped", pt.clip(0.0, low, 40.0))
        pm.Normal("y", low, 1, observed=60.0)
    found = bayeswork.sample(model, check=False).record.parameters
    assert found["clipped"].median == found["low"].median > 59


def test_a_model_that_pymc_cannot_evaluate_gets_a_message():
    with pm.Model() as model:
        x = pm.Normal("x", shape=3)
        pm.Potential("term", x[pm.Data("places", np.array([1, 7]))].sum())
    with (
        pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""),
        pytest.raises(bayeswork.InputError, match=r"PyMC cannot evaluate.*out of bounds"),
    ):
        bayeswork.sample(model)


def test_many_dimensions_are_checked_by_a_second_run():
    observed = np.linspace(-2, 2, 700)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("draw", shape=700), 1, observed=observed)
    result = bayeswork.sample(model)
    assert result.trusted and result.record.cross_check.agrees
    assert "an independent run of NUTS agrees" in repr(result)
    scores = (result.parameters["mean"] - observed / 2) / result.parameters["mcse"]
    assert scores.abs().max() < 5.5 and result.parameters["sd"].mean() == pytest.approx(
        0.5**0.5, rel=0.01
    )
    assert result.draws["posterior"]["posterior"]["draw_"].shape[2] == 700


def test_named_dimensions_are_saved(tmp_path):
    with pm.Model(coords={"school": ["Aå", "B"]}) as model:
        pm.Normal("theta", [0, 5], dims="school")
    saved = bayeswork.load(bayeswork.sample(model, check=False).save(tmp_path, report=False))
    assert "theta[Aå]" in repr(saved) and list(saved.parameters.index) == ["theta[0]", "theta[1]"]
    theta = saved.draws["posterior"]["posterior"]["theta"]
    assert theta.sel(school="B").mean() - theta.sel(school="Aå").mean() > 4


def test_discrete_variables_are_stated():
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("on", 0.5), 1, observed=1.0)
    result = bayeswork.sample(model)
    assert result.record.cross_check is None and "no emcee cross-check" in repr(result)
    assert monte_carlo_errors(result.to_dict()["parameters"]["on"], 1 / (1 + np.exp(-0.5))) < 4


def test_the_command_and_its_page(cli, tmp_path, check_page):
    (tmp_path / "own.py").write_text(
        "import pymc as pm\n"
        "def build(table): print('building'); return declare(table)\n"
        "def declare(table):\n"
        "    with pm.Model() as model:\n"
        "        pm.Normal('y', pm.Normal('level', 0, 1000), 100, observed=table['y'])\n"
        "    return model\n"
    )
    record = json.loads(cli("sample", "own.py", "example:hogg", "--json").stdout)
    expected = bayeswork.example("hogg")["y"].sum() / (20 + 0.01)
    assert monte_carlo_errors(record["parameters"]["level"], expected) < 4
    text = check_page(tmp_path / "reports/own-sample/report.html", figures=2)
    assert "starts" in text and "bayeswork sample own.py example:hogg" in text

    done = cli("sample", "own.py")
    assert done.returncode == 2 and "own.py, line 5" in done.stderr and "name one" in done.stderr


def test_an_untrusted_result_is_written_with_status_3(cli, tmp_path):
    source = "import pymc as pm\nwith pm.Model() as m: pm.Flat('x')\nbuild = lambda table: m\n"
    (tmp_path / "flat.py").write_text(source)
    done = cli("sample", "flat.py", "--no-check")
    assert done.returncode == 3 and "Not trusted" in done.stdout
    assert (tmp_path / "reports/flat-sample/report.html").exists()
