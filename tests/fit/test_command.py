"""The main job from the command line: summary, files, page and refusals."""

import json
import os
import pty
import shlex
import subprocess
import sys
import termios

import pytest

import bayeswork

GOOD = "x,y,yerr\n1,2.1,0.2\n2,3.9,0.2\n3,6.2,0.2\n4,7.8,0.2\n5,10.1,0.2\n"


@pytest.fixture(scope="module")
def hogg(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hogg")
    command = [sys.executable, "-m", "bayeswork", "fit", "example:hogg"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return folder / "reports/hogg-fit", done.stdout


def test_the_summary_gives_columns_answer_and_verdict(hogg):
    _, printed = hogg
    for words in ("sigma_y", "The slope is 2.2", "Rows 2, 3 and 4 are outliers", "emcee, agrees"):
        assert words in printed


def test_the_page_is_whole_and_offline(hogg, check_page):
    text = check_page(hogg[0] / "report.html", figures=13)
    for words in (
        "Rows 2, 3 and 4",
        "Trusted",
        "Pareto k",
        "R-hat",
        "Burn-in",
        "walkers",
        "Cauchy(",
    ):
        assert words in text


def test_arviz_opens_the_draws(hogg):
    import arviz

    tree = arviz.from_netcdf(hogg[0] / "global.nc")
    slope = json.loads((hogg[0] / "result.json").read_text())["models"]["global"]["parameters"][
        "slope"
    ]
    row = arviz.summary(tree, round_to="none").loc["slope"]
    assert [row["mean"], row["ess_bulk"], row["r_hat"]] == pytest.approx(
        [slope[k] for k in ("mean", "ess", "r_hat")]
    )


def test_report_redraws_the_same_page(hogg, cli):
    page = hogg[0] / "report.html"
    before = page.read_bytes()
    page.unlink()
    assert cli("report", hogg[0]).returncode == 0
    assert page.read_bytes() == before


def test_the_pages_command_repeats_the_run_on_one_core(hogg, cli, tmp_path):
    command = bayeswork.load(hogg[0]).page().sections[-1].blocks[-1].text
    done = cli(
        *shlex.split(command)[1:],
        "--json",
        "--no-report",
        preexec_fn=lambda: os.sched_setaffinity(0, {0}),
    )
    assert done.stdout == (hogg[0] / "result.json").read_text()
    assert not (tmp_path / "reports/hogg-fit/report.html").exists()


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, [], "t.csv"),
        (GOOD, ["--y", "flux"], "flux"),
        (GOOD.replace("6.2", "6 kg"), [], "6 kg"),
        (GOOD, ["--x", "x", "--x", "y"], "--x is given twice"),
        (GOOD, ["--formula", "y ~ log(x - 1)"], "Row 1"),
        (GOOD.replace("6.2,0.2", "6.2,0"), [], "yerr"),
        (GOOD[:29], [], "rows"),
        (GOOD, ["--out", "t.csv/run"], "is a file"),
    ],
)
def test_bad_input_is_refused_before_pymc_loads(cli, tmp_path, content, options, cause):
    if content:
        (tmp_path / "t.csv").write_text(content)
    earlier = tmp_path / "reports/t-fit/result.json"
    earlier.parent.mkdir(parents=True)
    earlier.write_text("earlier")
    done = cli("fit", "t.csv", *options, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    lines = done.stderr.splitlines()
    (message,) = (line for line in lines if not line.startswith("import time:"))
    assert done.returncode == 2 and cause in message
    assert not any(line.endswith((" pymc", " pytensor", " emcee")) for line in lines)
    assert earlier.read_text() == "earlier"


def test_help_loads_nothing_heavy(cli):
    done = cli("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "fit" in done.stdout and "numpy" not in done.stderr


def test_progress_shows_on_a_terminal(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    arguments = [
        "-m",
        "bayeswork",
        "fit",
        "example:hogg",
        "--model",
        "background",
        "--no-check",
        "--no-report",
    ]
    subprocess.run([sys.executable, *arguments], cwd=tmp_path, stderr=terminal, check=True)
    shown = os.read(screen, 10_000)
    assert b"Fitting" in shown and b"bayeswork fit [00:00]" in shown
