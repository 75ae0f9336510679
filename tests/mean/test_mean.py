import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from places import CASES
from scipy import signal, stats

import bayeswork

LEVELS = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}


@pytest.fixture(scope="module")
def table():
    noise = np.tile([1.0, 4.0], 20)
    values = np.random.default_rng(0).normal(5, noise)
    return pd.DataFrame({"y": values, "lab": ["precise", "rough"] * 20, "bar": noise})


@pytest.fixture(scope="module")
def known(table):
    return bayeswork.mean(table, yerr="bar", group="lab", prior_mean=4, prior_sd=0.5)


@pytest.fixture(scope="module")
def fitted(table):
    return bayeswork.mean(table, group="lab")


def quick(table, **options):
    return bayeswork.mean(table, check=False, **options).to_dict()


def assert_follows(record, cdf):
    """Each quantile of each sampler is within four Monte Carlo errors of the exact one."""
    main, check = record["parameters"]["mean"], record["cross_check"]
    samplers = [(main, min(main["ess"], main["ess_tail"]))]
    samplers += [(check["parameters"]["mean"], check["ess"])] if check else []
    assert record["trusted"]
    for summary, ess in samplers:
        for name, level in LEVELS.items():
            assert abs(cdf(summary[name]) - level) < 4 * np.sqrt(level * (1 - level) / ess)


def test_known_noise_gives_the_textbook_estimators(table, known):
    precision = (table.bar**-2).sum()
    ml = (table.y / table.bar**2).sum() / precision
    mmse = (ml * precision + 4 / 0.5**2) / (precision + 0.5**-2), (precision + 0.5**-2) ** -0.5
    expected = [(table.y.mean(), np.sqrt(17 / 80)), (ml, precision**-0.5), mmse]
    np.testing.assert_allclose(known.estimators.loc[["average", "ml", "mmse"]], expected)
    np.testing.assert_allclose(known.groups["value"], table.groupby("lab").y.mean())
    np.testing.assert_allclose(known.groups["se"], np.array([1, 4]) / np.sqrt(20))
    assert known.best["estimator"] == "mmse"
    assert_follows(known.to_dict(), stats.norm(*mmse).cdf)


def test_many_rows_follow_the_closed_form():
    bars = np.random.default_rng(1).uniform(0.5, 3, 1234)
    values = np.random.default_rng(2).normal(-2, bars)
    exact = stats.norm(np.average(values, weights=bars**-2), (bars**-2).sum() ** -0.5)
    assert_follows(quick({"y": values, "yerr": bars}), exact.cdf)


def test_one_fitted_noise_gives_students_interval(table):
    values = table.y[:5]
    record = bayeswork.mean({"y": values}).to_dict()
    assert record["estimators"] == dict.fromkeys(
        ["average", "ml"], pytest.approx({"value": values.mean(), "se": values.sem()})
    )
    assert_follows(record, stats.t(4, values.mean(), values.sem()).cdf)


def test_fitted_groups_equal_quadrature_over_each_noise(table):
    """The logs of the noises are Gaussian, about a typical noise and with an sd that are fitted."""
    few, rng = table[:10], np.random.default_rng(0)
    grid, sds = np.linspace(0, 10, 501), np.geomspace(0.02, 300, 150)
    typical = (few.y - few.y.median()).abs().mean() * np.abs(rng.standard_cauchy((20_000, 1)))
    width = 0.5 * np.abs(rng.standard_t(3, (20_000, 1)))
    edges = np.append(sds, sds[-1] ** 2 / sds[-2]) / np.sqrt(sds[1] / sds[0])
    population = np.diff(stats.norm.cdf(np.log(edges / typical) / width))
    first, second = (
        stats.norm.pdf(values.to_numpy()[:, None], grid, sds[:, None, None]).prod(axis=1)
        for _, values in few.groupby("lab").y
    )
    density = stats.norm.pdf(grid, 4, 1) * np.sum(population.T @ population @ first * second, 0)
    record = bayeswork.mean(few, group="lab", prior_mean=4, prior_sd=1).to_dict()
    assert record["model"] == "blind"
    assert_follows(record, lambda x: np.interp(x, grid + 0.01, density.cumsum() / density.sum()))


def test_it_says_which_to_use_and_states_its_prior(table, fitted):
    by_lab = table.groupby("lab").y
    assert fitted.best["value"] == pytest.approx(
        np.average(by_lab.mean(), weights=by_lab.sem() ** -2)
    )
    for words in ("Use the maximum-likelihood mean", "group precise alone", "No prior was given"):
        assert words in repr(fitted)


@pytest.mark.parametrize(("scale", "offset"), [(1e-17, 0), (1e9, 0), (1, 1.7e9)])
def test_units_offset_and_row_order_change_nothing(table, fitted, scale, offset):
    changed = table.assign(y=table.y * scale + offset).sample(frac=1, random_state=0)
    moved = bayeswork.mean(changed, group="lab")
    assert moved.trusted and list(moved.groups.index) == ["precise", "rough"]
    np.testing.assert_allclose(
        (moved.estimators - [offset, 0]) / scale, fitted.estimators, rtol=1e-6
    )
    median = (moved.parameters.loc["mean", "median"] - offset) / scale
    assert median == pytest.approx(
        fitted.parameters.loc["mean", "median"], abs=0.1 * fitted.best["se"]
    )
    value, _, se = repr(moved).split(" is ")[1].split(",")[0].split()
    assert abs(float(value) - moved.best["value"]) < 0.1 * float(se)


def test_a_blank_cell_is_a_deleted_row(table):
    blank = bayeswork.mean(table.assign(y=table.y.mask(table.index == 3)), group="lab", check=False)
    assert blank.to_dict()["estimators"] == quick(table.drop(3), group="lab")["estimators"]
    assert blank.to_dict()["input"]["dropped"] == [4]
    assert blank.points["weight"].isna().tolist() == [row == 3 for row in range(40)]


@pytest.mark.parametrize("wild", [-40, 1.23e7])
@pytest.mark.parametrize("options", [{"yerr": "bar"}, {"group": "lab"}])
def test_a_wild_value_is_flagged_and_leaves_the_answer_alone(table, wild, options):
    record = quick(table.assign(y=table.y.mask(table.index == 6, wild)), **options)
    clean = quick(table.drop(6), **options)["best"]
    assert record["outliers"] == [7]
    assert record["best"]["value"] == pytest.approx(clean["value"], abs=0.2 * clean["se"])
    assert record["best"]["se"] == pytest.approx(clean["se"], rel=0.15)


@pytest.mark.parametrize(("rows", "shift"), [(300, 0), (300, -50), (20_000, 0)])
def test_a_long_tail_counts_in_full(rows, shift):
    values = np.random.default_rng(3).lognormal(0, 1.2, rows) + shift
    record = quick({"y": values})
    assert record["outliers"] == [] and record["trusted"]
    assert record["best"]["value"] == pytest.approx(values.mean(), abs=0.15 * stats.sem(values))


def test_ties_or_a_noisy_group_are_not_wild():
    rng = np.random.default_rng(3)
    assert quick({"y": [0.3] * 20 + [0.1 + 0.2] * 5 + [0.4]})["outliers"] == []
    labs = np.arange(60) >= 54
    record = quick({"y": rng.normal(0, 1 + 1e4 * labs), "g": labs}, group="g")
    assert record["outliers"] == [] and record["best"]["se"] < 0.2


def test_a_long_table_has_its_outliers_and_its_correlation_found():
    rng = np.random.default_rng(6)
    values = signal.lfilter([1], [1, -0.6], rng.normal(size=30_000))
    values[::300] += 12
    record = quick({"y": values})
    assert record["outliers"] == list(range(1, 30_000, 300))
    assert record["best"]["se"] == pytest.approx(1 / 0.4 / np.sqrt(30_000), rel=0.2)


@pytest.mark.parametrize(
    ("case", "value", "se", "outliers"),
    [
        ("example:meta", 0.299, 0.047, [5]),  # The weighted mean of the other rows, which agree.
        (CASES / "misfits/m_sqrtn.csv", 5.03, 0.22, []),
        (CASES / "misfits/sentinel20.csv", 14.9, 0.4, []),
    ],
)
def test_cases_give_their_right_answers(case, value, se, outliers):
    record = quick(case)
    assert record["best"]["value"] == pytest.approx(value, abs=0.25 * se)
    assert record["best"]["se"] == pytest.approx(se, rel=0.15)
    assert record["outliers"] == outliers and record["trusted"]
    posterior = record["parameters"]["mean"]
    assert posterior["median"] == pytest.approx(record["best"]["value"], abs=0.15 * se)


def test_labs_that_disagree_get_at_least_the_error_of_random_effects():
    assert 0.14 < quick(CASES / "misfits/labs.csv")["best"]["se"] < 0.22


def test_correlated_noise_widens_the_error_and_a_drift_has_no_mean():
    record = quick(CASES / "misfits/m_ar.csv")
    assert record["parameters"]["mean"]["q05"] < 0 and record["trusted"]
    drift = bayeswork.mean(CASES / "misfits/m_drift.csv", check=False)
    assert not drift.trusted and repr(drift).startswith("No single mean fits")


@pytest.mark.parametrize("rows", [60, 6000])
def test_a_sorted_table_is_not_a_drift(rows):
    values = np.sort(np.random.default_rng(7).normal(size=rows))
    record = quick({"y": values})
    assert record["trusted"] and "sorted" in record["warnings"][0]
    assert record["best"]["se"] == pytest.approx(stats.sem(values), rel=0.2)


def test_codes_are_dropped_and_real_large_values_are_shown_both_ways():
    coded = bayeswork.mean(CASES / "misfits/m_three999.csv", check=False)
    assert coded.best["value"] == pytest.approx(10, abs=0.05)
    assert (coded.record.input.dropped, coded.outliers) == ([10, 13], [6])
    first, second = repr(bayeswork.mean(CASES / "misfits/m_claims.csv", check=False)).split("\n")[
        :2
    ]
    assert " 58." in first and " 1800 " in second


def test_error_bars_that_are_too_small_give_an_honest_error(table):
    table = table[table.lab == "rough"]
    record = quick(table, noise_sd=0.1)
    assert record["excess_scatter"]["among"] == "rows"
    assert record["best"]["se"] == pytest.approx(table.y.sem(), rel=0.1)


def test_groups_that_disagree_give_an_honest_error(table):
    apart = table.assign(y=table.y + 30 * (table.lab == "rough"))
    record = quick(apart, group="lab")
    assert record["excess_scatter"]["among"] == "groups"
    ends, labs = record["parameters"]["mean"], apart.groupby("lab").y.mean()
    assert ends["q05"] < labs.min() and labs.max() < ends["q95"]


def test_a_prior_that_the_data_refute_is_not_the_answer(table):
    record = quick(table, prior_mean=50, prior_sd=1)
    assert record["prior_conflict"] > 30
    assert record["best"]["value"] == quick(table)["best"]["value"]


def test_a_group_of_ties_or_of_one_row_does_not_take_the_weight():
    record = quick({"y": [1, 1, 1, 1, 1, 5, 2, 4, 3, 2, 4, 5], "g": [*"aaaabbbbcccd"]}, group="g")
    assert max(group["weight"] for group in record["groups"].values()) < 0.6
    assert "share one" in record["warnings"][0]


def test_many_small_groups_cover_the_truth_at_about_the_stated_rate():
    rng, groups, replicates = np.random.default_rng(4), np.arange(90) % 30, 50
    tables = [{"y": rng.normal(size=90), "g": groups} for _ in range(replicates)]
    answers = [quick(table, group="g")["best"] for table in tables]
    covered = np.mean([abs(best["value"]) < 1.645 * best["se"] for best in answers])
    assert covered == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / replicates))


def test_many_groups_show_their_typical_noise_and_their_scatter():
    rng, groups = np.random.default_rng(8), np.arange(6000) % 1000
    values = rng.normal(rng.normal(0, 1.5, 1000)[groups], rng.lognormal(0.7, 0.4, 1000)[groups])
    result = bayeswork.mean({"y": values, "g": groups}, group="g", check=False)
    found = result.parameters
    assert result.trusted and list(found.index) == ["mean", "group_scatter", "typical_noise"]
    assert np.all(np.abs(found["median"] - [0, 1.5, np.exp(0.7)]) < 3 * found["sd"])


def test_one_truly_precise_group_keeps_its_weight():
    groups = np.arange(150) % 30
    values = np.random.default_rng(5).normal(0, np.where(groups == 0, 1e-3, 1))
    result = bayeswork.mean({"y": values, "g": groups}, group="g")
    assert result.best["se"] < 2e-3
    assert "typical_noise" in result.html()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"noise_sd": 0}, "above 0"),
        ({"noise_sd": "1"}, "above 0"),
        ({"noise_sd": 1, "yerr": "bar"}, "not both"),
        ({"prior_mean": 1}, "both"),
        ({"prior_mean": np.nan, "prior_sd": 1}, "finite"),
        ({"prior_mean": 5, "prior_sd": -1}, "above 0"),
        ({"prior_mean": 5, "prior_sd": 1e-20}, "rounding"),
        ({"group": "site"}, "lab"),
    ],
)
def test_bad_options_name_their_cause(table, options, cause):
    with pytest.raises(bayeswork.InputError, match=cause):
        bayeswork.mean(table, **options)


def test_a_constant_column_is_refused_before_any_sampler_loads():
    command = [sys.executable, "-X", "importtime", "-m", "bayeswork", "mean", "-"]
    run = subprocess.run(command, input="y\n0.1\n0.1\n0.1\n", capture_output=True, text=True)
    assert run.returncode == 2 and "--noise-sd" in run.stderr
    assert "pymc" not in run.stderr and "arviz" not in run.stderr


def test_the_command_writes_a_page_that_a_saved_run_redraws(
    cli, tmp_path, table, known, check_page
):
    labels = {"precise": "=1+1", "rough": "$ per kg"}
    table.replace(labels).rename(columns={"y": "<b>x</b>"}).to_csv(tmp_path / "t.csv", index=False)
    options = "--y 1 --yerr bar --group lab --prior-mean 4 --prior-sd 0.5 --out run --json"
    run = cli("mean", "t.csv", *options.split())
    assert run.returncode == 0
    assert json.loads(run.stdout)["parameters"]["mean"] == pytest.approx(
        known.to_dict()["parameters"]["mean"]
    )
    page = tmp_path / "run" / "report.html"
    assert bayeswork.load(tmp_path / "run").html() == page.read_text()
    text = check_page(page, figures=5)
    for words in ("Mean of <b>x</b>", "=1+1", "closed form", "main sampler", "emcee"):
        assert words in text
