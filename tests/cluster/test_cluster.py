import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from cluster.simulated import as_table, separate
from places import REFERENCE

import bayeswork

COLUMNS = ["pduration", "waiting"]


@pytest.fixture(scope="module")
def geyser():
    return bayeswork.cluster("example:geyser", columns=COLUMNS, k=2)


@pytest.fixture(scope="module")
def frame(geyser):
    return geyser.points[["x1", "x2"]].set_axis(COLUMNS, axis=1)


def stacked(parts, key):
    return np.array([part[key] for part in parts])


def test_geyser_matches_the_reference(geyser):
    right, ours = json.loads((REFERENCE / "geyser.json").read_text()), geyser.to_dict()
    maxima = [peak for peak in right["kde2d"]["maxima"] if peak["n_points"] > 2]
    for key in ("location", "density"):
        np.testing.assert_allclose(stacked(ours["kde"]["maxima"], key), stacked(maxima, key), 1e-8)
    assert ours["split"]["value"] == pytest.approx(right["kde1d"]["boundary"], abs=1e-8)
    for key in ("count", "mean", "covariance"):
        sides = ours["split"]["clusters"]
        np.testing.assert_allclose(stacked(sides, key), stacked(right["clusters"], key), 1e-8)
    best = right["mixture"]["K2"]
    assert ours["ml"]["log_likelihood"] == pytest.approx(best["loglik"], abs=1e-5)
    for key in ("weight", "mean", "covariance"):
        np.testing.assert_allclose(stacked(ours["ml"]["components"], key), best[f"{key}s"], 1e-4)


def test_geyser_posterior_is_trusted_and_near_maximum_likelihood(geyser):
    assert geyser.trusted and geyser.to_dict()["cross_check"]["agrees"]
    assert round(geyser.to_dict()["split"]["value"], 2) == 2.99
    for index, part in enumerate(geyser.to_dict()["ml"]["components"]):
        for name, values in [("mean", part["mean"]), ("sd", np.diag(part["covariance"]) ** 0.5)]:
            for column, value in enumerate(values):
                summary = geyser.to_dict()["parameters"][f"{name}[{index},{column}]"]
                assert summary["q05"] < value < summary["q95"]
    np.testing.assert_allclose(geyser.membership.sum(axis=1), 1)
    assert np.mean(geyser.labels == 1 + (geyser.points["x1"] > 2.99)) > 0.98


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_geyser_is_trusted_at_other_seeds(seed):
    assert bayeswork.cluster("example:geyser", k=2, seed=seed).trusted


def assert_same_posterior(result, geyser, scale=1, offset=0, columns=(0, 1)):
    for index, part in enumerate(result.components):
        means = ((part["mean"] - offset) / scale)[list(columns)]
        sds = (np.sqrt(np.diag(part["covariance"])) / scale)[list(columns)]
        for name, values in [("mean", means), ("sd", sds)]:
            for column, value in enumerate(values):
                summary = geyser.to_dict()["parameters"][f"{name}[{index},{column}]"]
                assert value == pytest.approx(summary["mean"], abs=0.2 * summary["sd"])


@pytest.mark.parametrize(
    ("scale", "offset"), [([1e-17, 1e9], 0), ([1e9, 1e-7], 0), (1, [1.7e9, 2_460_000])]
)
def test_units_and_offsets_change_nothing(geyser, frame, scale, offset):
    result = bayeswork.cluster(frame * scale + offset, k=2, check=False)
    assert result.trusted and (result.labels != geyser.labels).sum() <= 1
    assert_same_posterior(result, geyser, scale, offset)
    peaks = (stacked(result.to_dict()["kde"]["maxima"], "location") - offset) / scale
    np.testing.assert_allclose(peaks, stacked(geyser.to_dict()["kde"]["maxima"], "location"), 1e-5)
    shift = len(frame) * np.log(np.broadcast_to(scale, 2)).sum()
    assert result.to_dict()["ml"]["log_likelihood"] + shift == pytest.approx(-1263.2035, abs=1e-3)


def test_column_order_changes_nothing(geyser, frame):
    result = bayeswork.cluster(frame, columns=[2, 1], k=2, check=False)
    assert_same_posterior(result, geyser, columns=(1, 0))


def test_row_order_and_blank_rows_change_nothing(geyser, frame):
    order = np.random.default_rng(0).permutation(len(frame))
    blank = pd.DataFrame({"pduration": [np.nan], "waiting": [60.0]})
    result = bayeswork.cluster(pd.concat([blank, frame.iloc[order]]), k=2, check=False).to_dict()
    assert result["labels"] == [None, *geyser.labels[order]]
    assert result["input"]["dropped"] == [1]
    assert result["parameters"] == geyser.to_dict()["parameters"]


def test_components_that_share_a_first_coordinate_keep_their_labels():
    points = np.random.default_rng(0).normal(size=(2, 100, 2))
    points -= points.mean(axis=1, keepdims=True)
    points[1, :, 1] += 8
    for seed in range(3):
        result = bayeswork.cluster(as_table(np.concatenate(points)), k=2, seed=seed, check=not seed)
        means = stacked(result.components, "mean")
        assert result.trusted and means[0, 0] <= means[1, 0]
        np.testing.assert_allclose(
            means[result.labels[[0, -1]].astype(int) - 1, 1], [0, 8], atol=0.1
        )
        assert result.to_dict()["parameters"]["mean[1,1]"]["mean"] == pytest.approx(means[1, 1])


def test_no_component_collapses_onto_a_heap():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(size=150), np.zeros(100)])
    result = bayeswork.cluster({"x": x}, k=2, check=False)
    assert result.draws["mixture"]["posterior"]["sd"].min() > 0.1
    assert "100 rows have 'x' = 0" in result.warnings[0]


def test_a_narrow_cluster_beside_a_wide_one_keeps_its_width():
    rng = np.random.default_rng(0)
    narrow, wide = rng.normal(0, 0.01, 200), rng.normal(500, 20, 200)
    result = bayeswork.cluster({"x": np.concatenate([narrow, wide])}, k=2, check=False)
    sds = np.sqrt(stacked(result.components, "covariance").ravel())
    np.testing.assert_allclose(sds, [narrow.std(), wide.std()], rtol=0.03)


def test_galaxies(tmp_path, check_page):
    result = bayeswork.cluster("example:galaxies")
    assert result.trusted and [part["count"] for part in result.components] == [7, 72, 3]
    assert len(result.to_dict()["selection"]["candidates"]) == 8
    page = check_page(result.save(tmp_path) / "report.html", figures=7)
    assert "3 Gaussian components fit best" in page


def test_many_columns_with_odd_names(tmp_path, check_page):
    names = ["flux [erg/s]", "$ per kg", "draw", "température", "<b>x</b>", "=1+1", "label"]
    points, labels = separate(2, len(names), 600)
    result = bayeswork.cluster(dict(zip(names, points.T, strict=True)), k=2)
    assert result.trusted and "an independent run of the Gibbs sampler agrees" in repr(result)
    assert len(set(zip(labels, result.labels, strict=True))) == 2
    page = check_page(result.save(tmp_path) / "report.html", figures=6)
    assert all(name in page for name in names)


def test_a_saved_run_draws_the_same_page(geyser, tmp_path, check_page):
    page = geyser.save(tmp_path) / "report.html"
    text = check_page(page, figures=7)
    assert "pduration = 2.99" in text and "104/298 N(x; m1, C1) + 194/298" in text
    loaded = bayeswork.load(tmp_path)
    assert loaded.html() == page.read_text() and loaded.to_dict() == geyser.to_dict()
    assert repr(loaded) == repr(geyser)


def test_the_stated_command_repeats_the_run(cli):
    first = bayeswork.cluster(
        "example:geyser", columns=[2, 1], k=2, split="waiting=68.5", bandwidth=0.5, check=False
    )
    assert first.to_dict()["split"]["clusters"][0]["count"] == (first.points["x2"] < 68.5).sum()
    assert first.to_dict()["kde"]["factor"] == 0.5
    command = shlex.split(first.page().sections[-1].blocks[-1].text)
    again = cli(*command[1:], "--no-report", "--json")
    assert again.returncode == 0 and json.loads(again.stdout) == first.to_dict()


def test_a_report_changes_no_number(geyser, cli):
    """The command then samples in a worker, while it imports what draws the figures."""
    done = cli("cluster", "example:geyser", "--columns", ",".join(COLUMNS), "--k", "2", "--json")
    for key in ("parameters", "cross_check"):
        assert json.loads(done.stdout)[key] == geyser.to_dict()[key]


NOISE = np.random.default_rng(0).normal(size=(3, 40))
TABLE = {"a": NOISE[0], "b": NOISE[1]}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE | {"c": np.ones(40)}, {}, "'c' is constant"),
        (TABLE | {"c": (2 * NOISE[0] + 1).round(6)}, {}, "'a', 'c' are collinear"),
        (TABLE | {"c": NOISE[0] - NOISE[1], "d": NOISE[2]}, {}, "'a', 'b', 'c' are collinear"),
        ({"a": NOISE[0, :11], "b": NOISE[1, :11]}, {"k": 4}, "4 components.*at most 3"),
        ({"a": np.arange(40) % 3}, {"k": 2}, "different rows"),
        ({"a": NOISE[0, :4]}, {}, "Too few rows"),
        ({"a": np.arange(1_000_001.0)}, {}, "at most 1,000,000 rows"),
        ({f"c{index}": NOISE[0] for index in range(11)}, {}, "at most 10 columns"),
        (TABLE, {"k": 13}, "from 1 to 12"),
        *((TABLE, {"k": k}, "k must be") for k in (0, -1, 2.5, "many", True, None)),
        *((TABLE, {"bandwidth": h}, "0.01 to 10") for h in (0, -1, np.nan, np.inf, "wide", True)),
        (TABLE, {"split": "a=99"}, "leaves 0 rows"),
        (TABLE, {"split": "a=big"}, "not a finite number"),
        (TABLE, {"split": "a", "bandwidth": 1}, "no second mode"),
        (TABLE, {"split": "b", "columns": "a"}, "not clustered"),
        (TABLE, {"seed": -1}, "seed"),
    ],
)
def test_bad_input_names_its_cause(table, options, message):
    with pytest.raises(bayeswork.InputError, match=message):
        bayeswork.cluster(table, **options)


def test_a_warm_run_loads_neither_pymc_nor_matplotlib(geyser):
    code = (
        "import sys, bayeswork; print(bayeswork.cluster('example:geyser', k=2, check=False));"
        "sys.exit(bool({'pymc', 'pytensor', 'matplotlib', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
