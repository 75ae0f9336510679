"""What `smooth` concludes, and how it meets tables as people bring them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from smooth import slow_smoothers as slow
from threadpoolctl import threadpool_limits

import bayeswork
from bayeswork import InputError

METHODS = [
    {},
    {"degree": 2, "robust": True},
    {"method": "knn"},
    {"method": "kernel", "kernel": "box"},
    {"method": "kernel", "kernel": "gaussian"},
    {"method": "polynomial"},
]


def wave(rows=60, seed=0, noise=0.2):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 6, rows)
    return {"x": x, "y": np.sin(x) + rng.normal(0, noise, rows)}


def test_rat_diet_sizes():
    choice = bayeswork.smooth("example:ratdiet").to_dict()["selection"]
    assert (choice["best_train"], choice["best"]) == (4, 9)
    assert bayeswork.smooth("example:ratdiet", keep_ends=True).curves[0].k == 14


def test_a_large_table_gets_a_refined_choice():
    table = wave(3000)
    choice = bayeswork.smooth(table).to_dict()["selection"]
    place = list(choice["values"]).index(choice["best"])
    assert len(choice["values"]) < 80
    assert choice["values"][place + 1] / choice["values"][place - 1] < 1.02
    assert choice["loo_rms"][place] == min(choice["loo_rms"]) == pytest.approx(0.2, rel=0.05)


@pytest.mark.parametrize("options", METHODS, ids=str)
def test_units_offsets_and_order_change_nothing(options):
    table = wave()
    x, y = np.round(table["x"], 1), table["y"]  # Ties in x, and in the distances between them.
    usual = bayeswork.smooth({"x": x, "y": y}, grid=57, **options).curves[0]
    order = np.random.default_rng(1).permutation(len(x))
    for scale, offset in [(1, 0), (1e-17, 0), (1e-7, 0), (1e9, 0), (1, 2.46e6), (1, 1.7e9)]:
        moved = {"x": x[order] * scale + offset, "y": y[order] * scale + offset}
        curve = bayeswork.smooth(moved, grid=57, **options).curves[0]
        assert (curve.k, curve.degree) == (usual.k, usual.degree)
        assert (curve.bandwidth or 0) / scale == pytest.approx(usual.bandwidth or 0, rel=1e-4)
        tolerance = 1e-9 + offset * 1e-14
        assert_allclose((curve.y - offset) / scale, usual.y, rtol=0, atol=tolerance)
        assert_allclose(curve.se / scale, usual.se, rtol=0, atol=tolerance)


def test_a_polynomial_does_not_depend_on_the_cores():
    curves = []
    for cores in (1, 2):
        with threadpool_limits(cores):
            curves += bayeswork.smooth(wave(100_000), method="polynomial", degree=5).curves
    assert_array_equal(curves[0].y, curves[1].y)


def test_a_masked_cell_is_a_dropped_row():
    table = wave()
    masked = np.ma.array(table["y"], mask=np.arange(60) == 4)
    result = bayeswork.smooth({**table, "y": masked}, k=15, at="data")
    rest = {name: np.delete(values, 4) for name, values in table.items()}
    expected = slow.matrix(rest["x"], rest["x"], degree=1, k=15) @ rest["y"]
    assert result.to_dict()["input"]["dropped"] == [5]
    assert_allclose(result.curves[0].y, np.insert(expected, 4, np.nan))
    assert_array_equal(result.points["fit"], result.curves[0].y)


@pytest.mark.parametrize("bars", [False, True])
def test_the_band_covers_a_line_at_its_stated_rate(bars):
    rng, x, runs = np.random.default_rng(2), np.linspace(0, 1, 14), 300
    sd = np.geomspace(0.1, 2, 14) if bars else np.ones(14)
    covered = 0
    for _ in range(runs):
        table = {"x": x, "y": 3 * x + rng.normal(0, sd)} | ({"yerr": sd} if bars else {})
        point = bayeswork.smooth(table, k=8, at=[0.5]).tables["curves"].iloc[0]
        covered += point["low"] < 1.5 < point["high"]
    assert covered / runs == pytest.approx(0.95, abs=3.5 * (0.95 * 0.05 / runs) ** 0.5)


def test_error_bars_are_absolute_unless_far_too_small():
    table = wave(150)
    shares = slow.shares(table["x"], 3, degree=1, k=30)
    for bar, sd in [(1, 1), (0.2, 0.2), (0.02, 0.2)]:
        result = bayeswork.smooth({**table, "yerr": np.full(150, bar)}, k=30, at=[3])
        expected = sd * np.linalg.norm(shares)
        assert result.curves[0].se[0] == pytest.approx(expected, rel=1e-9 if bar == sd else 0.2)
        assert any("too small" in warning for warning in result.warnings) == (bar < sd)


@pytest.mark.parametrize("wild", [9.99e6, -999, 12_345.6])
@pytest.mark.parametrize("options", [{}, {"k": 15}, {"method": "polynomial"}], ids=str)
def test_one_wild_value(wild, options):
    table = wave()
    others = {name: np.delete(values, 7) for name, values in table.items()}
    clean = bayeswork.smooth(others, robust=True, **options).curves[0]
    table["y"][7] = wild
    assert "row 8" in bayeswork.smooth(table, **options).warnings[0].lower()
    result = bayeswork.smooth(table, robust=True, **options)
    assert 8 in result.to_dict()["curves"][0]["outliers"]
    assert np.all(np.abs(result.curves[0].y - clean.y) < clean.se)


@pytest.mark.parametrize("wild", [9.99e6, -999, 12_345.6])
@pytest.mark.parametrize("at", [[1, 3, 5], "data"], ids=str)
@pytest.mark.parametrize(
    "options",
    [{}, {"span": 0.3}, {"method": "polynomial"}, {"k": 15, "solver": "nelder-mead"}],
    ids=str,
)
def test_a_sentinel_is_as_good_as_deleted(wild, at, options):
    table = wave()
    others = {name: np.delete(values, [7, 30]) for name, values in table.items()}
    clean = bayeswork.smooth(others, at=table["x"] if at == "data" else at, **options).curves[0]
    table["y"][[7, 30]] = wild
    result = bayeswork.smooth(table, at=at, **options)
    assert result.to_dict()["set_aside"] == result.to_dict()["curves"][0]["outliers"] == [8, 31]
    assert_allclose(result.curves[0].y, clean.y, rtol=0, atol=1e-6)
    assert_allclose(result.curves[0].se, clean.se)
    assert result.points["residual"][7] == pytest.approx(wild, abs=2)


def test_a_sentinel_can_be_kept():
    table = wave()
    table["y"][7] = -999
    result = bayeswork.smooth(table, k=15, at="data", keep_wild=True)
    expected = slow.matrix(table["x"], table["x"], degree=1, k=15) @ table["y"]
    assert_allclose(result.curves[0].y, expected)
    assert "pulled that way" in result.warnings[0]
    assert bayeswork.smooth(table, k=60).curves[0].k == 59


def test_long_tails_and_wide_error_bars_are_not_set_aside():
    x, table = np.arange(20.0), wave()
    assert bayeswork.smooth({"x": x, "y": 10**x}, k=5).to_dict()["set_aside"] == []
    table["y"][7], table["yerr"] = 500, np.where(np.arange(60) == 7, 400, 0.2)
    assert bayeswork.smooth(table, k=15).to_dict()["set_aside"] == []


def test_a_narrow_peak_is_not_wild():
    table = wave(400, noise=0.01)
    table["y"] += 100 * np.exp(-(((table["x"] - 3) / 0.08) ** 2))
    assert bayeswork.smooth(table, k=10).to_dict()["curves"][0]["outliers"] == []


def test_robust_fit_does_not_collapse_onto_tied_y():
    y = np.random.default_rng(3).choice([2, 3, 4], 200, p=[0.05, 0.75, 0.2])
    result = bayeswork.smooth({"x": np.arange(200), "y": y}, robust=True, span=0.5)
    assert result.to_dict()["curves"][0]["outliers"] == []
    assert result.curves[0].y.mean() == pytest.approx(y.mean(), abs=0.05)


@pytest.mark.parametrize("spikes", [{20: 50}, {0: -3}, {9: 50, 40: 95}, {9: 50, 30: 50, 31: 50}])
@pytest.mark.parametrize("options", [*METHODS, {"k": 9}, {"span": 0.75}], ids=str)
def test_robust_fit_ignores_spikes_among_equal_y(spikes, options):
    y = np.full(60, 5.0)
    y[list(spikes)] = list(spikes.values())
    [curve] = bayeswork.smooth({"x": np.arange(60), "y": y}, **options | {"robust": True}).curves
    assert curve.outliers == [row + 1 for row in spikes]
    assert_allclose(curve.y, 5)


def test_robust_fit_ignores_a_spike_in_a_short_table():
    [curve] = bayeswork.smooth({"x": range(6), "y": [2, 2, 11, 2, 2, 2]}, robust=True).curves
    assert_allclose(curve.y, 2)


def test_a_plain_fit_names_a_spike_among_equal_y_but_no_rare_events():
    table = {"x": np.arange(300), "y": np.zeros(300)}
    table["y"][100] = 1
    assert "Row 101 lies far outside" in bayeswork.smooth(table, span=0.5).warnings[0]
    table["y"][[30, 170, 220]] = 1
    assert bayeswork.smooth(table, span=0.5).curves[0].outliers == []


@pytest.mark.parametrize("options", METHODS, ids=str)
def test_constant_y(options):
    result = bayeswork.smooth({"x": np.arange(12), "y": np.full(12, 0.1)}, **options)
    assert_allclose(result.curves[0].y, 0.1)
    assert_allclose(result.curves[0].se, 0, atol=1e-15)


def test_an_exact_line_gets_the_smoothest_size():
    table = {"x": np.arange(20) / 10, "y": 1 - np.arange(20) / 7}
    assert bayeswork.smooth(table).curves[0].k == 19
    assert_allclose(
        bayeswork.smooth(table, method="polynomial").curves[0].coefficients, [1, -10 / 7]
    )


def test_tied_windows_give_local_means():
    table = {"x": np.repeat([0, 1, 2], 6), "y": np.arange(18.0)}
    [curve] = bayeswork.smooth(table, k=4, at=[0, 0.2, 0.5, 2, 7]).curves
    assert_allclose(curve.y, [2.5, 2.5, 5.5, 14.5, 14.5])


@pytest.mark.parametrize("size", [{"k": 8}, {"bandwidth": 3}, {"degree": 2, "bandwidth": 3}])
def test_a_wide_gap_has_no_spike(size):
    table = wave()
    table["x"] += 40 * (table["x"] > 3)
    result = bayeswork.smooth(table, **size)
    [curve] = result.curves
    assert np.nanmax(np.abs(curve.y)) < np.abs(table["y"]).max() + 0.5
    assert np.isfinite(curve.y[(curve.x < 2.5) | (curve.x > 43.5)]).all()
    assert_array_equal(np.isnan(curve.y), np.isnan(curve.se))
    assert "missing" in result.warnings[0]


def test_a_curve_through_every_row_has_no_errors():
    result = bayeswork.smooth(wave(), method="knn", k=1)
    assert np.isnan(result.curves[0].se).all()
    assert "goes through every row" in result.warnings[0]


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_nelder_mead_finds_the_least_squares_curve(degree):
    options = {"k": 15, "degree": degree, "grid": 25}
    exact = bayeswork.smooth("example:ratdiet", **options).curves[0]
    result = bayeswork.smooth("example:ratdiet", solver="nelder-mead", **options)
    distance = np.abs(result.curves[0].y - exact.y).max()
    assert 0 < result.to_dict()["curves"][0]["solver_distance"] == distance < 1e-5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 2}, "3 to 60"),
        ({"k": [10, 61]}, "3 to 60"),
        ({"k": 5.5}, "whole numbers"),
        ({"k": []}, "whole numbers"),
        ({"span": 1.5}, "to 1"),
        ({"span": 0.01}, "0.05"),
        ({"span": float("nan")}, "to 1"),
        ({"bandwidth": 0}, "above 0"),
        ({"bandwidth": "wide"}, "takes numbers"),
        ({"k": 9, "span": 0.5}, "one size"),
        ({"degree": 3}, "0, 1 or 2"),
        ({"method": "spline"}, "loess, kernel, knn, polynomial"),
        ({"method": "polynomial", "degree": 21}, "0 to 20"),
        ({"method": "polynomial", "k": 9}, "--degree"),
        ({"method": "knn", "bandwidth": 1}, "--k or --span"),
        ({"method": "knn", "solver": "nelder-mead"}, "only for"),
        ({"kernel": "box"}, "--method kernel"),
        ({"k": 9, "keep_ends": True}, "how a size is chosen"),
        ({"grid": 1}, "from 2"),
        ({"grid": 10, "at": "data"}, "not both"),
        ({"at": "rows"}, "the word data"),
        ({"solver": "nelder-mead", "grid": 10**6}, "smaller --grid"),
    ],
    ids=str,
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        bayeswork.smooth(wave(), **options)


def test_bad_tables():
    with pytest.raises(InputError, match="constant"):
        bayeswork.smooth({"x": np.ones(9), "y": np.arange(9)})
    with pytest.raises(InputError, match="5"):
        bayeswork.smooth(wave(4))
