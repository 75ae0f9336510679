"""A covariance matrix of y: against closed forms, and against every choice of outliers."""

import gzip
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bayeswork
from bayeswork.errors import InputError
from bayeswork.models.covariance_of_y import JOINT
from bayeswork.tables.matrix import read_matrix


def steps(rows):
    return np.abs(np.subtract.outer(np.arange(rows), np.arange(rows)))


def serial(rows, correlation=0.9):
    bars = np.linspace(0.5, 1.5, rows)
    return correlation ** steps(rows) * bars * bars[:, None]


def line(matrix, seed=0):
    x, noise = np.linspace(0, 10, len(matrix)), np.random.default_rng(seed).normal(size=len(matrix))
    return pd.DataFrame({"x": x, "y": 1 + 2 * x + np.linalg.cholesky(matrix) @ noise})


def gls(columns, y, matrix):
    design = np.column_stack([np.ones(len(y)), columns])
    covariance = np.linalg.inv(design.T @ np.linalg.solve(matrix, design))
    return covariance @ design.T @ np.linalg.solve(matrix, y), np.sqrt(covariance.diagonal())


def assert_matches(result, values, errors, *, slack=0.0):
    """Within four Monte Carlo errors, and any `slack` in sds."""
    assert result.trusted, result.record.doubts
    for name, value, error in zip(result.record.curve.parameters, values, errors, strict=True):
        found = result.record.headline.parameters[name]
        room = 4 / np.sqrt(found.ess) + slack
        assert abs(found.mean - value) < room * error
        assert found.sd == pytest.approx(error, rel=room)


def classical(result):
    return np.array([(own.value, own.se) for own in result.record.baseline.estimates.values()]).T


def test_a_line_equals_generalised_least_squares():
    table = line(matrix := serial(30))
    result, expected = bayeswork.fit(table, covariance=matrix), gls(table.x, table.y, matrix)
    assert result.best == "blind" and "global" in result.models
    assert_matches(result, *expected)
    assert classical(result) == pytest.approx(np.array(expected))
    misses = table.y - expected[0][0] - expected[0][1] * table.x
    chi_square = misses @ np.linalg.solve(matrix, misses)
    (said,) = (check.text.split() for check in result.record.checks if check.name == "chi-square")
    assert chi_square - 0.05 < float(said[2]) < chi_square + 0.6 and said[4] == "28"


def test_a_formula_with_a_given_prior_and_an_offset():
    table = line(matrix := serial(30)).assign(kind=["a", "b", "b"] * 10)
    result = bayeswork.fit(
        table, formula="y ~ x + kind + offset(x)", covariance=matrix, prior="x=Normal(0, 100)"
    )
    assert_matches(result, *gls(np.c_[table.x, table.kind == "b"], table.y - table.x, matrix))


def test_leave_one_out_is_each_rows_density_given_the_others():
    table = line(matrix := serial(30))
    design = np.c_[np.ones(30), table.x]
    precision = np.linalg.inv(matrix + 1e5 * design @ design.T)
    sds = precision.diagonal() ** -0.5
    exact = stats.norm.logpdf(precision @ table.y * sds**2, 0, sds).sum()
    loo = bayeswork.fit(table, covariance=matrix, model="blind").record.headline.loo
    assert loo.elpd == pytest.approx(exact, abs=0.2)


def test_a_diagonal_matrix_equals_error_bars():
    table = bayeswork.example("hogg")
    bars = bayeswork.fit(table, model="global")
    matrix = np.diag(table.sigma_y**2.0)
    same = bayeswork.fit(table, covariance=matrix, model="global")
    pd.testing.assert_frame_equal(same.parameters, bars.parameters)
    # The least correlation takes the general path, where a sure outlier has no pull at all.
    near = bayeswork.fit(table, covariance=matrix + 1e-6, model="global")
    estimates = bars.parameters.loc[["intercept", "slope"], ["mean", "sd"]].T.values
    assert_matches(near, *estimates, slack=0.2)
    assert near.points.p_outlier.values == pytest.approx(bars.points.p_outlier.values, abs=0.05)


def decay(x, a, tau):
    return a * np.exp(-x / tau)


def test_a_curve_on_many_rows_has_the_dense_likelihood_near_the_fit_and_far_from_it():
    table = line(matrix := serial(600))
    table["y"] += decay(table.x, 100, 3) - 1 - 2 * table.x
    result = bayeswork.fit(table, curve="a*exp(-x/tau)", covariance=matrix, model="blind")
    sampled = result.sampled()
    density, near = sampled.model.density(), sampled.some_points(8)
    points = np.vstack([near, near + 300 * (near - near.mean(axis=0))])
    values = sampled.model.reported(density.parameters(points))
    curves = decay(table.x.values, values["a"][:, None], values["tau"][:, None])
    exact = stats.multivariate_normal(cov=matrix).logpdf(table.y.values - curves)
    found = np.concatenate(list(density.per_row(JOINT, points)))[:, 0]
    assert found == pytest.approx(exact, rel=1e-9)
    assert 3 < len(density.data["data.span.axes"]) < 30


def test_a_curve_matches_curve_fit():
    table = line(matrix := serial(40))
    table["y"] += decay(table.x, 100, 3) - 1 - 2 * table.x
    values, covariance = optimize.curve_fit(
        decay, table.x, table.y, (90, 2), sigma=matrix, absolute_sigma=True
    )
    expected = values, np.sqrt(covariance.diagonal())
    result = bayeswork.fit(table, curve="a*exp(-x/tau)", covariance=matrix)
    assert_matches(result, *expected)
    assert classical(result) == pytest.approx(np.array(expected), rel=1e-4)
    table.loc[7, "y"] += 6
    assert bayeswork.fit(table, curve="a*exp(-x/tau)", covariance=matrix).outliers == [8]


def test_scatter_matches_quadrature_and_is_found_unasked():
    matrix, own = serial(40), np.eye(40)
    table = line(matrix + own)
    design, scatters = np.c_[np.ones(40), table.x], np.linspace(0.01, 3, 300)
    logs = np.array(
        [
            stats.multivariate_normal(cov=matrix + s**2 * own + 1e4 * design @ design.T).logpdf(
                table.y
            )
            for s in scatters
        ]
    )
    weights = np.exp(logs - logs.max()) * stats.cauchy.pdf(
        scatters, 0, (table.y - table.y.median()).abs().mean()
    )
    fits = np.array([gls(table.x, table.y, matrix + s**2 * own) for s in scatters])
    means = np.average(fits[:, 0], 0, weights)
    sds = np.sqrt(np.average(fits[:, 1] ** 2 + (fits[:, 0] - means) ** 2, 0, weights))
    asked = bayeswork.fit(table, covariance=matrix, scatter=True, model="blind")
    assert_matches(asked, means, sds)
    found = asked.record.headline.parameters["scatter"]
    error = found.sd / np.sqrt(found.ess)
    assert found.mean == pytest.approx(np.average(scatters, 0, weights), abs=4 * error)
    assert asked.record.baseline.scatter == pytest.approx(scatters[logs.argmax()], abs=0.02)
    assert bayeswork.fit(table, covariance=matrix).best == "blind+scatter"


def enumerated(table, matrix, scatters=(0.0,), priors=(1.0,)):
    """Each row's chance of being an outlier, where that adds a wide Gaussian to its error."""
    rows, design = len(table), np.c_[np.ones(len(table)), table.x]
    choices = np.array(list(product([0, 1], repeat=rows)))
    counts, levels = choices.sum(axis=1)[:, None], (np.arange(200) + 0.5) / 200
    shares = (1 + stats.beta.ppf(levels, 1.5, 0.6)) / 2
    chances, total = np.mean(shares ** (rows - counts) * (1 - shares) ** counts, axis=1), 0
    for (scatter, prior), excess in product(
        zip(scatters, priors, strict=True), stats.lognorm.ppf(levels[5::10], 2, scale=10)
    ):
        typical = np.median(np.sqrt(matrix.diagonal())) ** 2 + scatter**2
        added = scatter**2 + choices * typical * ((3 + excess) ** 2 - 1)
        whole = matrix + 1e4 * design @ design.T + np.eye(rows) * added[:, None]
        misfit = np.linalg.solve(whole, table.y.values) @ table.y.values
        total += prior * chances * np.exp(-(misfit + np.linalg.slogdet(whole)[1]) / 2)
    return total @ choices / total.sum()


MATRICES = {
    "serial": 0.98 ** steps(12),
    "smooth": np.exp(-(steps(12) ** 2) / 18) + 1e-3 * np.eye(12),
    "common": np.eye(12) + 9,
    "pairs": 0.01 * np.eye(12) + np.equal.outer(*[np.arange(12) // 2] * 2),
    "fixed sum": np.eye(12) - 0.99 / 12,
}


@pytest.mark.parametrize("kind", MATRICES)
@pytest.mark.parametrize(("rows", "size"), [([5], 5), ([0], 8), ([4, 5], 30), ([1, 7, 11], 15)])
def test_odds_match_every_choice_of_outliers(kind, rows, size):
    table = line(matrix := MATRICES[kind])
    table.loc[rows, "y"] += size * np.linalg.inv(matrix).diagonal()[rows] ** -0.5
    result = bayeswork.fit(table, covariance=matrix, model="global", check=False)
    assert result.points.p_outlier.values == pytest.approx(enumerated(table, matrix), abs=0.05)


def test_odds_with_a_scatter_match_every_choice_of_outliers():
    matrix, scatters = MATRICES["serial"], np.linspace(0.05, 3.95, 20)
    table = line(matrix + 0.25 * np.eye(12))
    table.loc[5, "y"] += 5
    result = bayeswork.fit(
        table, covariance=matrix, model="global", scatter=True, prior="scatter=HalfNormal(1)"
    )
    exact = enumerated(table, matrix, scatters, stats.norm.pdf(scatters))
    assert result.points.p_outlier.values == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize(
    "shifts", [{20: 3}, {0: -3}, {20: 1e30}, {3: 4, 20: -9999, 21: 5, 59: 6}, {30: 3, 31: 3, 32: 3}]
)
def test_gross_outliers_are_flagged_alone_and_leave_the_fit(shifts):
    table = line(matrix := serial(60, 0.98))
    table.loc[list(shifts), "y"] += list(shifts.values())
    result, good = bayeswork.fit(table, covariance=matrix), table.index.difference(shifts)
    assert result.outliers == [row + 1 for row in shifts]
    assert result.points.p_outlier[good].max() < 0.2
    assert_matches(result, *gls(table.x[good], table.y[good], matrix[np.ix_(good, good)]))


@pytest.mark.parametrize("seed", range(4))
def test_a_scatter_among_outliers_is_not_taken_for_more_of_them(seed):
    matrix, bad = np.exp(-(steps(50) ** 2) / 50) + 0.01 * np.eye(50), [4, 17, 18, 30, 44]
    table = line(matrix + np.eye(50), seed)
    table.loc[bad, "y"] += [12, -25, 30, 18, -40]
    result = bayeswork.fit(table, covariance=matrix, check=False)
    assert set(result.outliers) >= {row + 1 for row in bad}
    # In one table a good row's chance is a half, with a Monte Carlo error of 0.004.
    assert result.points.p_outlier.drop(bad).max() < 0.5 + 4 * 0.004
    scatter = result.parameters.loc["scatter"]
    assert abs(scatter["median"] - 1) < 3 * scatter["sd"]


def test_intervals_cover_and_good_rows_are_left_alone():
    rng, count, matrix = np.random.default_rng(0), 60, serial(25, 0.95)
    tables = [line(matrix, seed).assign(table=seed, bad=False) for seed in range(count)]
    for table in tables[::2]:
        table.loc[rng.permutation(25)[:2], "bad"] = True
        table["y"] += table.bad * rng.choice([-6, 6], 25)
    table = pd.concat(tables, ignore_index=True)
    whole = np.kron(np.eye(count), matrix)
    result = bayeswork.fit(
        table, x="x", y="y", by="table", covariance=whole, model="blind,global", check=False
    )
    covered = ((result.groups.slope_q05 < 2) & (result.groups.slope_q95 > 2)).sum()
    assert stats.binomtest(covered, count, 0.9).pvalue > 0.01
    flagged = result.points.p_outlier > 0.5
    assert flagged[table.bad].all() and flagged[~table.bad].mean() < 0.003


def test_a_huge_shared_error_leaves_the_checks_and_the_scatter_sharp():
    x, own = np.linspace(0, 10, 60), np.eye(60)
    matrix = 1e-4 * own + 100 + 25 * np.outer(x, x)
    table = line(matrix)
    result = bayeswork.fit(table, covariance=matrix)
    assert result.best == "blind"
    assert_matches(result, *gls(x, table.y, matrix))
    result = bayeswork.fit(line(matrix + 0.01 * own), covariance=matrix)
    assert result.trusted and result.best == "blind+scatter"
    assert result.parameters.loc["scatter", "median"] == pytest.approx(0.1, rel=0.3)


def test_a_bend_and_a_matrix_that_lacks_a_correlation_are_not_trusted():
    table = line(matrix := serial(80))
    bent = bayeswork.fit(table.assign(y=table.y + (table.x - 5) ** 2), covariance=matrix)
    assert not bent.trusted and bent.record.next == {"degree": 2} and not bent.outliers
    table = line(0.8 ** steps(300))
    wrong = bayeswork.fit(table, covariance=0.05 ** steps(300))
    assert not wrong.trusted and "correlated" in [check.name for check in wrong.record.failed]


def test_a_matrix_that_was_worked_out_from_y_is_not_trusted():
    """That biases generalised least squares far downwards (Peelle's pertinent puzzle)."""
    x, shares = np.linspace(0, 10, 60), 0.05**2 * np.eye(60) + 0.1**2
    y = (10 + 2 * x) * np.random.default_rng(0).multivariate_normal(np.ones(60), shares)
    result = bayeswork.fit({"x": x, "y": y}, covariance=shares * np.outer(y, y))
    assert not result.trusted and "from a fitted curve" in result.record.doubts[0]


def test_dropped_rows_and_other_groups_leave_the_matrix():
    table = line(matrix := serial(30)).assign(site=["a", "b"] * 15)
    table.loc[[2, 11], "y"] = np.nan
    holed = matrix.copy()
    holed[2] = holed[:, 2] = np.nan
    for options, kept in (({}, table), ({"by": "site", "only": "b"}, table[1::2])):
        result, kept = (
            bayeswork.fit(table, covariance=holed, model="blind", **options),
            kept.dropna(),
        )
        assert_matches(result, *gls(kept.x, kept.y, matrix[np.ix_(kept.index, kept.index)]))


def test_a_saved_run_needs_no_file(tmp_path, cli, check_page):
    table = line(matrix := serial(30))
    table.loc[9, "y"] += 8
    table.to_csv(tmp_path / "table.csv", index=False)
    np.savetxt(tmp_path / "matrix.txt", matrix)
    done = cli("fit", "table.csv", "--covariance", "matrix.txt", "--out", "run")
    assert done.returncode == 0 and "Row 10 is an outlier" in done.stdout, done.stderr
    (tmp_path / "matrix.txt").unlink()
    assert "--covariance matrix.txt" in check_page(tmp_path / "run/report.html", figures=7)
    saved, fresh = bayeswork.load(tmp_path / "run"), bayeswork.fit(table, covariance=matrix)
    new = {"x": [3.0, 12.0]}
    pd.testing.assert_frame_equal(saved.predict(new), fresh.predict(new))
    trees = [own.to_arviz("blind") for own in (saved, fresh)]
    np.testing.assert_allclose(*(tree["log_likelihood"]["y"] for tree in trees), atol=1e-6)
    replicates = trees[0]["posterior_predictive"]["y"].values.reshape(-1, 30)
    assert np.corrcoef(replicates.T)[4, 5] > 0.85


NAMES = [f"p{row}" for row in range(6)]
FORMS = {
    "plain.csv": lambda m, path: np.savetxt(path, m, delimiter=","),
    "spaces.txt": lambda m, path: np.savetxt(path, m, fmt="%24.15e", header="C, in mag^2"),
    "tabs.tsv.gz": lambda m, path: np.savetxt(path, m, delimiter="\t"),
    "binary.npy": lambda m, path: np.save(path, m),
    "counted.cov": lambda m, path: np.savetxt(path, m.ravel(), header="6", comments=""),
    "counted rows.txt": lambda m, path: np.savetxt(path, m, header="6", comments=""),
    "column.txt": lambda m, path: np.savetxt(path, m.ravel()),
    "pandas.csv": lambda m, path: pd.DataFrame(m).to_csv(path),
    "numbered.csv": lambda m, path: pd.DataFrame(m).to_csv(path, index=False),
    "indexed.csv": lambda m, path: pd.DataFrame(m).to_csv(path, header=False),
    "named.csv": lambda m, path: pd.DataFrame(m, NAMES, NAMES).to_csv(path, index_label="id"),
    "header.csv": lambda m, path: pd.DataFrame(m, NAMES, NAMES).to_csv(path, index=False),
    "r.txt": lambda m, path: pd.DataFrame(m, NAMES, NAMES).to_csv(
        path, sep=" ", index_label=False, quoting=2
    ),
    "spaced names.txt": lambda m, path: pd.DataFrame(m, [f"NGC {k}" for k in range(6)]).to_csv(
        path, sep=" ", header=False
    ),
    "german.csv": lambda m, path: pd.DataFrame(m).to_csv(path, sep=";", decimal=","),
    "ended.csv": lambda m, path: np.savetxt(path, m, delimiter=", ", newline=",\r\n"),
    "shuffled.csv": lambda m, path: pd.DataFrame(m, NAMES, NAMES).iloc[::-1, ::-1].to_csv(path),
    "sheet.xlsx": lambda m, path: pd.DataFrame(m).to_excel(path, header=False, index=False),
    "named.xlsx": lambda m, path: pd.DataFrame(m, NAMES, NAMES).to_excel(path),
    "frame.parquet": lambda m, path: pd.DataFrame(m, NAMES, NAMES).to_parquet(path),
}


@pytest.mark.parametrize("name", FORMS)
def test_files_as_people_save_them(tmp_path, name):
    FORMS[name](serial(6), tmp_path / name)
    table = bayeswork.read_table(line(serial(6)).assign(name=NAMES))
    assert read_matrix(tmp_path / name, table) == pytest.approx(serial(6))


def test_rounding_in_print_is_not_asymmetry():
    table, matrix = line(serial(6)), serial(6).round(3)
    matrix[0, 1] += 0.001
    assert bayeswork.fit(table, covariance=matrix, model="blind").trusted


def changed(value, *places):
    matrix = serial(6)
    for place in places:
        matrix[place] = value
    return matrix


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (serial(5), "wrong size: it is 5 by 5, and the table has 6 rows"),
        (serial(7), "wrong size: it is 7 by 7"),
        (serial(6)[:, :5], "wrong size: it is 6 by 5"),
        (np.ones(6), r"shape is \(6,\)"),
        ([[1, 2], [3]], "square array of real numbers"),
        (changed(0.3, (1, 4)), "not symmetric: it has 0.3 in row 2, column 5, but 0.66"),
        (changed(serial(6)[1, 4] + 0.001, (1, 4)), "not symmetric"),
        (np.tril(serial(6)), "not symmetric"),
        (changed(np.nan, (3, 1)), "no finite number in row 4, column 2"),
        (changed(-1, (2, 2)), "not positive definite: the variance of row 3 is -1"),
        (changed(5, (0, 1), (1, 0)), "not positive definite: it gives rows 1 and 2 a correlation"),
        (changed(-0.5, (1, 3), (3, 1)), "not positive definite: the rows before row 4"),
        (np.ones((6, 6)), "not positive definite: the rows before row 2"),
        ("absent.txt", "There is no file"),
    ],
)
def test_a_bad_matrix_is_named(matrix, message):
    with pytest.raises(InputError, match=message):
        bayeswork.fit(line(serial(6)), covariance=matrix)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no numbers"),
        ("1,0,0\n0,1,\n0,0,1\n", "no finite number in row 2, column 3"),
        ("2 1 1\nx 2 1\n1 1 2\n", "no finite number in row 2, column 1"),
        ("2.5\n1 2.5\n1 1 2.5\n", "has 1 cells in row 1, and 2 in row 2"),
        ("2\n1\n0\n0\n1\n", "wrong size: it is 2 by 2"),
        ("1\n2\n3\n", "wrong size: it is one column of 3 numbers"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (path := tmp_path / "matrix.gz").write_bytes(gzip.compress(text.encode()))
    with pytest.raises(InputError, match=message):
        bayeswork.fit(line(serial(3)), covariance=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"yerr": "e"}, "or --yerr, not both"),
        ({"family": "lognormal"}, "leave out --family"),
        ({"xerr": "e"}, "--xerr"),
        ({"upper_limit": "limit"}, "limits"),
        ({"correlated": True}, "--correlated"),
        ({"spread": True}, "a scatter that differs"),
        ({"bars_follow": 1}, "--bars-follow"),
        ({"model": "student"}, "the student model"),
        ({"formula": "log(y) ~ x"}, "left side"),
        ({"formula": "y ~ s(x)"}, "smooth terms"),
        ({"formula": "y ~ x + (1 | g)"}, "pooled"),
    ],
)
def test_what_does_not_combine_is_refused(options, message):
    table = line(serial(30)).assign(e=0.1, g=list("abcde") * 6, limit=np.arange(30) == 3)
    columns = {} if "formula" in options else {"x": "x", "y": "y"}
    with pytest.raises(InputError, match=f"--covariance.*{message}"):
        bayeswork.fit(table, covariance=serial(30), **columns, **options)


def test_too_many_rows_are_refused_before_the_file_is_read():
    with pytest.raises(InputError, match="at most 5,000 rows, not 5,001"):
        bayeswork.fit({"x": np.arange(5001), "y": np.arange(5001)}, covariance="absent.txt")
