"""The values that the figures of a fit draw."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from places import FIXTURES, REFERENCE

import bayeswork
from bayeswork.baselines.kaplan_meier import kaplan_meier

DATA = REFERENCE.parents[1] / "data"


def fit(table, formula, **options):
    return bayeswork.fit(table, formula=formula, model="blind", check=False, **options)


def drawn(axes, label):
    """The x and y of the line or the marks that have this label."""
    (own,) = [h for h, name in zip(*axes.get_legend_handles_labels(), strict=True) if name == label]
    return (own.lines[0] if hasattr(own, "lines") else own).get_xydata().T


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def slow_survival(times, events, at):
    alive = 1.0
    for time in sorted({t for t, event in zip(times, events, strict=True) if event and t <= at}):
        deaths = sum(t == time and event for t, event in zip(times, events, strict=True))
        alive *= 1 - deaths / sum(t >= time for t in times)
    return alive


def test_marginal_means_stand_over_the_raw_data():
    oats = pd.read_csv(REFERENCE / "textbook/tables/oats_effects.csv")
    _, variety, both = fit(oats, "Y ~ N * V + (1 | B/V)").figure().axes
    assert ticks(variety.xaxis) == ["Golden.rain", "Marvellous", "Victory"]
    assert drawn(variety, "marginal mean")[1] == pytest.approx([104.5, 109.8, 97.6], abs=1)
    assert sorted(drawn(variety, "data")[1]) == sorted(oats["Y"])
    cells = oats[oats["V"] == "Victory"].groupby("N")["Y"].mean()
    assert drawn(both, "V = Victory")[1] == pytest.approx(cells.to_numpy(), abs=2)


def test_a_curve_averages_over_categories_and_its_points_lose_them():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(product(np.linspace(0, 1, 10), "aaab", "uv"), columns=["x", "g", "h"])
    table["z"] = rng.normal(size=len(table))
    table["y"] = table["x"] * np.where(table["h"] == "u", 2, 6) + 10 * (table["g"] == "b")
    table["y"] += table["z"] + rng.normal(0, 0.01, len(table))
    along_x, _, along_z, _ = fit(table, "y ~ x * h + z + g").figure().axes
    x, y = drawn(along_x, "h = v")
    assert y == pytest.approx(5 + table["z"].mean() + 6 * x, abs=0.05)
    for label in ("fit", "data"):
        z, y = drawn(along_z, label)
        assert y == pytest.approx(5 + 4 * 0.5 + z, abs=0.05)


def test_each_subject_has_its_own_curve_and_the_populations():
    table = pd.read_csv(DATA / "sleepstudy.csv", comment="#")
    panels = fit(table, "Reaction ~ Days + (Days | Subject)").figure().axes
    assert len(panels) == 18 and panels[0].get_title() == "309"
    own = table[table["Subject"] == 309]
    assert sorted(drawn(panels[0], "data")[1]) == pytest.approx(sorted(own["Reaction"]))
    # These are lme4's lines.
    days, curve = drawn(panels[0], "own curve")
    assert curve == pytest.approx(211.0 + 1.85 * days, abs=5)
    assert drawn(panels[0], "population")[1] == pytest.approx(251.4 + 10.47 * days, abs=3)


def test_a_meta_analysis_shows_the_studies_as_they_were_measured():
    table = pd.read_csv(DATA / "bcg.csv", comment="#")
    figures = fit(table, "y ~ 1 + (1 | trial)", yerr="yerr").page()
    forest = figures.plot("fit").figure().axes[0]
    assert ticks(forest.yaxis)[::13] == ["trial 1", "mean"]
    assert np.array(forest.collections[1].get_offsets())[:, 0] == pytest.approx(table["y"])
    assert int(forest.get_title()[5:7]) == pytest.approx(92, abs=2)  # metafor's I².
    assert figures.plots[1].name == "funnel"
    (axes,) = fit(table, "y ~ latitude + (1 | trial)", yerr="yerr").figure().axes
    assert sorted(drawn(axes, "data")[1]) == pytest.approx(sorted(table["y"]))


def test_kaplan_meier_with_ties():
    rng = np.random.default_rng(0)
    times, events = rng.integers(1, 12, 60), rng.random(60) < 0.7
    distinct, alive, censored = kaplan_meier(times, events)
    assert alive == pytest.approx([slow_survival(times, events, at) for at in distinct])
    assert list(censored) == [np.sum(~events & (times == at)) for at in distinct]


def test_survival_has_steps_and_the_fitted_curve():
    lung = pd.read_csv(REFERENCE / "textbook/lung.csv")
    result = fit(lung, "Surv(time, dead) ~ C(sex)", family="weibull")
    (axes,), men = result.figure().axes, lung[lung["sex"] == 1]
    times, alive = drawn(axes, "1 (n = 138)")
    assert alive == pytest.approx([slow_survival(men["time"], men["dead"], at) for at in times])
    medians, (times, curve) = result.parameters["median"], axes.lines[2].get_xydata().T
    hazard = (times / np.exp(medians["intercept"])) ** medians["shape"]
    assert curve == pytest.approx(np.exp(-hazard), abs=0.01)


def test_an_ordinal_fit_has_observed_and_fitted_shares():
    wine = pd.read_csv(REFERENCE / "textbook/wine.csv")
    result = fit(wine, "rating ~ temp + contact", family="ordinal")
    bars = [[bar.get_height() for bar in own] for own in result.figure().axes[0].containers]
    shares = pd.crosstab(wine["rating"], wine["temp"], normalize="columns").to_numpy()
    assert np.array(bars[:5]) == pytest.approx(shares)
    assert np.array(bars[5:]) == pytest.approx(shares, abs=0.08)
    assert np.sum(bars[5:], axis=0) == pytest.approx([1, 1])


def test_a_predictor_with_two_values_is_two_shares():
    table = {"treated": np.repeat([0, 1], 100), "well": np.repeat([1, 0, 1, 0], [20, 80, 70, 30])}
    (axes,) = fit(table, "well ~ treated", family="binomial").figure().axes
    assert ticks(axes.xaxis) == ["0", "1"] and axes.get_ylabel() == "share with well = 1"
    assert drawn(axes, "marginal mean")[1] == pytest.approx([0.2, 0.7], abs=0.02)
    assert list(axes.collections[-1].get_offsets()[:, 1]) == pytest.approx([0.2, 0.7])


@pytest.mark.parametrize("formula", [["y ~ t", "scatter ~ t"], "scatter ~ t"])
def test_dotted_lines_follow_a_changing_scatter(formula):
    t = np.linspace(0, 1, 400)
    table = {"t": t, "y": 3 * t + np.exp(2 * t) * np.random.default_rng(0).normal(size=400)}
    columns = {"x": "t", "y": "y"} if isinstance(formula, str) else {}
    (axes,) = fit(table, formula, **columns).figure().axes
    (t, low), (_, curve) = drawn(axes, "range of new points"), drawn(axes, "fit")
    assert curve - low == pytest.approx(1.645 * np.exp(2 * t), rel=0.2)


def test_a_forecast_follows_its_history_along_dates(tmp_path):
    days = pd.date_range("2020-01-01", periods=70).strftime("%Y-%m-%d")
    y = np.random.default_rng(0).normal(size=60).cumsum()
    run = fit({"day": days[:60], "y": y}, "y ~ 1 + ar(day)")
    bayeswork.predict(run, pd.DataFrame({"day": days[60:]})).save(tmp_path / "new", report=False)
    result = bayeswork.load(tmp_path / "new")
    (axes,) = result.figure().axes
    assert drawn(axes, "data") == pytest.approx(np.array([np.arange(60), y]))
    medians = result.predictions["new_point_median"]
    assert drawn(axes, "new point") == pytest.approx(np.array([np.arange(60, 70), medians]))
    assert dict(zip(ticks(axes.xaxis), axes.get_xticks(), strict=True))["Feb"] == 31


def test_logs_are_shown_in_the_columns_own_units():
    x = np.geomspace(0.01, 1000, 30)
    table = {"x": x, "y": x * np.random.default_rng(0).lognormal(0, 0.1, 30)}
    (axes,) = fit(table, "log(y) ~ log(x)").figure().axes
    assert (axes.get_xscale(), axes.get_ylabel()) == ("log", "y")
    assert np.exp(axes.get_yticks()) == pytest.approx(list(map(float, ticks(axes.yaxis))))


def test_coefficients_in_one_unit_share_an_axis_and_names_stay_text():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": ["$a_$", "b:c", "d"] * 20, "on": [0, 1] * 30})
    table = table.assign(x=rng.normal(size=60), y=rng.normal(size=60))
    result = fit(table, "y ~ g * x + on")
    rows = [set(ticks(axes.yaxis)) for axes in result.figure("coefficients").axes]
    assert rows == [{"intercept"}, {"g[b:c]", "g[d]", "on"}, {"x", "g[b:c]:x", "g[d]:x"}]
    figure = result.figure()
    figure.draw_without_rendering()  # As mathematics, that label could not be drawn.
    assert ticks(figure.axes[0].xaxis)[0] == r"\$a_\$"


def test_an_older_run_says_what_its_panels_held_fixed():
    plot = bayeswork.load(FIXTURES / "format-2/rival-unequal").page().plot()
    curves = pd.read_csv(FIXTURES / "format-2/rival-unequal/curves.csv")
    saved = curves[curves["model"] != "baseline"]
    assert drawn(plot.figure().axes[0], "fit")[1] == pytest.approx(saved["median"])
    assert "marginal" not in plot.caption
