"""The conventions of a paper: intervals, pivots, units, names for rows, LaTeX and figure files."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeswork
from bayeswork import InputError
from bayeswork.reporting.tex import escaped, with_errors

COLUMNS = {"x": "t [d]", "y": "flux [Jy]", "yerr": "error [Jy]", "check": False}
OUTLIER = "NGC <b>1277 $"
AWKWARD = r"[a_b] *&%$#{}~^\ <|> \input{x} ^^M température µm² Δλ Å ½ 流量 ą !` --"


@pytest.fixture(scope="module")
def table():
    x = np.arange(24.0)
    y = np.random.default_rng(0).normal(3 + 2 * x) + 30 * (x == 7)
    names = [OUTLIER if day == 7 else None if day == 3 else f"N{day:.0f}" for day in x]
    columns = {"t [d]": x, "flux [Jy]": y, "error [Jy]": 1.0}
    return pd.DataFrame({"name": names, **columns, "field": list("ab") * 12})


@pytest.fixture(scope="module")
def result(table):
    asked = {"predict": 5, "invert": 20, "derive": {AWKWARD.replace("`", ""): "intercept/slope"}}
    options = {"level": 0.68, "pivot": 20, "label": "name", "figures": "pdf"}
    return bayeswork.fit(table, model="global", **COLUMNS, **asked, **options)


@pytest.fixture(scope="module")
def run(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("paper") / "run")


def test_the_level_reaches_every_interval(result, run):
    draws, record = result.draws["global"]["posterior"], result.to_dict()
    slope = record["models"]["global"]["parameters"]["slope"]
    found = [slope[name] for name in ("q05", "low", "high", "q95")]
    assert found == pytest.approx(np.quantile(draws["slope"], [0.05, 0.16, 0.84, 0.95]))
    for summary in (record["predictions"][0]["new_point"], record["inversions"][0]["x"]):
        ratio = (summary["high"] - summary["low"]) / (summary["q95"] - summary["q05"])
        assert ratio == pytest.approx(stats.norm.ppf(0.84) / stats.norm.ppf(0.95), abs=0.03)
    assert f"(68%: {slope['low']:.3f} to {slope['high']:.3f})" in str(result)
    page = (run / "report.html").read_text().replace("contours hold 50% and 90%", "")
    assert not re.search(r"(?<![0-9.:])90%(?!;|\")", str(result) + page)


def test_the_height_is_given_at_the_pivot(result):
    draws = result.draws["global"]["posterior"]
    assert np.allclose(draws["height"], draws["intercept"] + 20 * draws["slope"])
    assert "At x = 20 its height is" in str(result)
    with pytest.raises(InputError, match="--pivot is for a line"):
        bayeswork.fit("example:hogg", formula="y ~ x", pivot=3)


def test_units_reach_the_parameters_only_where_they_are_certain(table, result):
    assert re.search(r"The slope is [^)]*\) Jy per d and the intercept [^)]*\) Jy\.", str(result))
    assert r"& {Jy per d} \\" in result.to_latex()
    right = "`t [d]` + field + log(`t [d]` + 1)"
    options = {"model": "blind", "check": False, "yerr": "none"}
    plain = str(bayeswork.fit(table, formula=f"`flux [Jy]` ~ {right}", **options))
    named = set(re.findall(r"^  (\S.*?) \[(Jy.*?)\]  ", plain, re.MULTILINE))
    assert named == {
        ("t [d]", "Jy per d"),
        *((n, "Jy") for n in ("intercept", "field[b]", "scatter")),
    }
    logged = str(bayeswork.fit(table, formula=f"log(`flux [Jy]`) ~ {right}", **options))
    means, rest = logged.replace("flux [Jy]", "").split("rusted", 1)
    assert "Jy" not in rest and means.count("Jy") == means.count("the geometric mean is") == 1


def test_rows_have_their_names(result, run):
    assert f"{OUTLIER} (row 8) is an outlier" in str(result)
    assert f"({OUTLIER})" in result.methods()
    points = bayeswork.load(run).points
    assert points["label"][7] == OUTLIER and points["pull"].notna().all()  # A blank name is fitted.


def test_pointing_at_a_point_shows_it(result, run, check_page):
    from playwright.sync_api import sync_playwright

    assert "outlier probability 1.00" not in check_page(run / "report.html", figures=4)
    figure = result.figure()
    figure.draw_without_rendering()
    place = figure.axes[0].transData.transform(result.points.loc[7, ["x", "y"]].to_numpy(float))
    across, up = figure.transFigure.inverted().transform(place)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 2000}, java_script_enabled=False)
        page.goto((run / "report.html").as_uri())
        box = page.locator("#fit img").bounding_box()
        page.mouse.move(box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"])
        shown = page.locator("[role=tooltip]:visible").all_inner_texts()
        page.emulate_media(media="print")
        printed = page.locator(".spot:visible").count()
        browser.close()
    (lines,) = map(str.splitlines, shown)
    assert lines[:2] == [f"{OUTLIER} (row 8)", "t [d] = 7"] and "probability 1.00" in lines[-1]
    assert not printed


def test_the_files_belong_to_the_run(table, result, run, tmp_path):
    assert {path.name for path in run.glob("[!.]*")} == {
        *result.to_dict()["files"],
        *("result.json", "report.html"),
    }
    assert (run / "fit.pdf").read_bytes().startswith(b"%PDF")
    assert (run / "parameters.tex").read_text() == bayeswork.load(run).to_latex()
    saved = pd.read_csv(run / "covariance.csv", index_col=0)
    assert np.allclose(saved, result.covariance) and saved.index.equals(saved.columns)
    folder = shutil.copytree(run, tmp_path / "run")
    plain = bayeswork.fit(table, model="global", **COLUMNS)
    assert not list(plain.save(folder, report=False).glob("*.pdf"))
    (folder / "parameters.tex").write_text("My own table.")
    with pytest.raises(InputError, match="has been changed"):
        plain.save(folder, report=False)


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((2.2371, 2.1312, 2.4567), "$2.24^{+0.22}_{-0.11}$"),
        ((3e-17, 2.88e-17, 3.25e-17), r"$(3.00^{+0.25}_{-0.12}) \times 10^{-17}$"),
        ((2459000.5, 2459000.49988, 2459000.50012), "$2459000.50000^{+0.00012}_{-0.00012}$"),
        ((1.5, 1.5 - 2.5e-7, 1.5 + 2.5e-7), "$1.50000000^{+0.00000025}_{-0.00000025}$"),
        ((np.nan,) * 3, "--"),
    ],
)
def test_a_value_with_unequal_errors(numbers, expected):
    assert with_errors(*numbers) == expected


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_the_latex_compiles_whatever_the_names_hold(result, tmp_path):
    every = escaped(
        "".join(map(chr, [*range(0x250), *range(0x370, 0x400), *range(0x2010, 0x2200)]))
    )
    body = result.to_latex() + every
    assert body.isascii()
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(source)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_the_options_combine_with_groups(table):
    asked = {"derive": "twice=2*slope", "invert": 20, "pivot": 20, "level": 0.95, "label": "name"}
    result = bayeswork.fit(table, by="field", model="global", figures="svg", **COLUMNS, **asked)
    one = bayeswork.fit(table, by="field", only="b", model="global", **COLUMNS, **asked)
    row = result.groups.set_index("group").loc["b"]
    assert row["twice_low"] == one.parameters.loc["twice", "low"] < row["twice_q05"]
    assert row["x(20)_high"] == one.record.inversions[0].x.high
    assert f"{OUTLIER} (row 8)" in str(one)
    for name in ("intercept [Jy]", "slope [Jy per d]", "height [Jy]", "twice", "x(20)"):
        assert f"\n  {name}  " in str(result)
    assert "groups.svg" in result.to_dict()["files"] and "95% interval" in result.html()


def test_the_residual_plot_holds_every_point():
    x = np.append(0, np.geomspace(1, 1e4, 30))
    y = np.random.default_rng(1).normal(x) + 1e7 * (x == 0)
    result = bayeswork.fit({"x": x, "y": y, "yerr": 1 + 0 * x}, model="global", check=False)
    (axes,) = result.figure("residuals").axes
    places = (axes.transData + axes.transAxes.inverted()).transform(result.points[["x", "pull"]])
    assert result.outliers == [1] and ((places > 0) & (places < 1)).all()
