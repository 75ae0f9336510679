"""A run replaces only what an earlier run wrote, and refuses before it computes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from places import CASES, FIXTURES

import bayeswork
from bayeswork import storage
from bayeswork.cli import main

QUICK = ("--no-report", "--no-check")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bayeswork.cli.common._tune_process", lambda: None)
    for seed, path in enumerate(map(Path, ["data.csv", "jan/data.csv", "feb/data.csv"])):
        path.parent.mkdir(exist_ok=True)
        noise = np.random.default_rng(seed).normal(size=30)
        pd.DataFrame({"x": range(30), "y": noise}).to_csv(path, index=False)


def command(*words, **options):
    return CliRunner().invoke(main, words, catch_exceptions=False, **options)


def saved_in(*words, **options):
    done = command(*words, *QUICK, **options)
    assert done.exit_code in (0, 3), done.output
    return done.stdout.splitlines()[-1].removeprefix("Saved in ")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("[!.]*") if path.is_file()}


@pytest.fixture
def refused(monkeypatch):
    """Require that the command stops with this cause, before its analysis and with no change."""

    def check(cause, name, *words):
        def analysis(*_, **__):
            pytest.fail("the work began")

        analysis.__name__, before = name, everything()
        with monkeypatch.context() as patch:
            patch.setattr(bayeswork, name, analysis)
            done = command(name, *words)
        assert done.exit_code == 2 and cause in done.stderr and done.stderr.count("\n") == 1
        assert everything() == before

    return check


@pytest.mark.parametrize("name", ["result.json", "report.html", "points.csv", "global.nc"])
def test_a_file_of_the_users_is_refused_before_the_work(refused, name):
    Path(name).write_text('{"format": 1, "files": ["data.csv"]}')
    refused(name, "fit", "data.csv", "--out", ".")


@pytest.mark.parametrize("released", [False, True])
def test_a_page_of_the_users_outlives_runs_without_one(refused, released):
    if released:
        shutil.copytree(FIXTURES / "format-1/smooth", ".", dirs_exist_ok=True)
    Path("report.html").write_text("mine")
    for _ in range(2):
        saved_in("smooth", "data.csv", "--out", ".")
    assert command("report", ".").exit_code == 2
    assert Path("report.html").read_text() == "mine"


@pytest.mark.parametrize("name", ["points.csv", "result.json"])
def test_a_changed_file_is_kept(refused, name):
    path = Path(saved_in("smooth", "data.csv"), name)
    path.write_text(path.read_text().replace("1", "2", 1))
    refused("has been changed", "smooth", "data.csv")
    with pytest.raises(bayeswork.InputError, match="has been changed"):
        bayeswork.smooth("data.csv").save(path.parent)


def test_a_redrawn_page_is_the_runs_until_it_is_edited():
    page = Path(saved_in("track", "data.csv"), "report.html")
    bayeswork.report(page.parent)
    saved_in("track", "data.csv")
    assert not page.exists()
    bayeswork.report(page.parent)
    page.write_text(page.read_text() + "My remark")
    with pytest.raises(bayeswork.InputError, match="has been changed"):
        bayeswork.report(page.parent)


@pytest.mark.parametrize("released", [False, True])
def test_the_input_is_never_removed(refused, tmp_path, released):
    if released:
        shutil.copytree(FIXTURES / "format-1/smooth", "run")
    else:
        saved_in("smooth", "data.csv", "--out", "run")
    Path("link.csv").symlink_to("run/points.csv")
    for table in ("run/points.csv", "link.csv"):
        refused("input", "track", table, "--out", "run")
    with pytest.raises(bayeswork.InputError, match="input"):
        bayeswork.track(tmp_path / "run/points.csv", columns=["y"]).save("run")


def test_each_table_has_a_default_folder_of_its_own(tmp_path, tmp_path_factory, monkeypatch):
    assert saved_in("smooth", "jan/data.csv") == "reports/data-smooth"
    assert saved_in("smooth", "feb/data.csv") == "reports/data-smooth-2"
    shutil.copy("data.csv", "jan/data.csv")
    assert saved_in("smooth", str(tmp_path / "jan/data.csv"), "--k", "9") == "reports/data-smooth"
    shutil.rmtree("reports/data-smooth")
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path_factory.mktemp("moved") / "project"))
    assert saved_in("smooth", "./feb/data.csv") == "reports/data-smooth-2"


def test_a_pipe_is_a_new_table_each_time():
    folders = [saved_in("smooth", "-", input=Path("data.csv").read_text()) for _ in range(2)]
    assert folders == ["reports/stdin-smooth", "reports/stdin-smooth-2"]


def test_two_tables_that_start_at_once_both_keep_their_run():
    tables = ("jan/data.csv", "feb/data.csv")
    origins = [storage.Origin("smooth", [table]) for table in tables]
    places = [storage.Destination.by_default(Path("reports/run"), origin) for origin in origins]
    for table, place in zip(tables, places, strict=True):
        with place.replacing() as stage:
            bayeswork.smooth(table).write(stage, report=False)
    assert tuple(bayeswork.load(p.folder).to_dict()["input"]["source"] for p in places) == tables


def test_a_released_run_is_replaced_only_by_its_own_table():
    shutil.copytree(FIXTURES / "format-1/track", "reports/decay-track")
    for table in ("decay.csv", "jan/decay.csv"):
        shutil.copy("data.csv", table)
    assert saved_in("track", "jan/decay.csv") == "reports/decay-track-2"
    assert saved_in("track", "decay.csv") == "reports/decay-track"


def test_one_group_does_not_replace_the_run_of_all(refused):
    shutil.copytree(FIXTURES / "format-1/fit-by", "all")
    refused("all the groups", "fit", "data.csv", "--by", "g", "--only", "g3", "--out", "all")


def test_each_group_has_a_default_folder_of_its_own():
    table = (str(CASES / "jobs/only_groups.csv"), "--model", "blind")
    choices = [("--by", "g", "--only", label) for label in ("A-1", "7", "A")] + [("--by", "g")]
    folders = [f"reports/only_groups-fit{end}" for end in ("-A-1", "-7", "-A", "")]
    for _ in range(2):
        assert [saved_in("fit", *table, *choice) for choice in choices] == folders


@pytest.mark.parametrize("fit", ["format-1/fit", "format-2/fit-poisson", "in memory"])
def test_what_is_made_from_a_fit_does_not_replace_it(fit):
    if fit == "in memory":
        result = bayeswork.fit("data.csv", model="blind", check=False)
        result.save("first", report=False)
    else:
        result = bayeswork.load(shutil.copytree(FIXTURES / fit, "first"))
    Path("first").rename("run")
    before, predicted = everything(), bayeswork.predict(result, {"x": [1.0]})
    with pytest.raises(bayeswork.InputError, match="this run's input"):
        predicted.save("run")
    with pytest.raises(bayeswork.InputError, match="this run's input"):
        bayeswork.compare({"a": result, "b": result}, out="run")
    assert everything() == before
    predicted.save(shutil.copytree(FIXTURES / "format-2/fit-binomial", "other"), report=False)
    result.save("run", report=False)


def test_a_run_of_a_newer_format_is_kept(refused):
    record = Path(saved_in("smooth", "data.csv"), "result.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 99}))
    refused("Upgrade", "smooth", "data.csv")


def test_a_folder_that_cannot_be_written_is_refused(refused, monkeypatch):
    refused("is a file", "smooth", "data.csv", "--out", "data.csv/run")

    def read_only(**_):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr("tempfile.TemporaryFile", read_only)
    refused("Read-only", "smooth", "data.csv")


def test_files_of_any_kind_belong_to_the_run_and_keep_their_mode():
    result = bayeswork.smooth("data.csv")
    with storage.Destination(Path("run"), result.origin).replacing() as stage:
        result.write(stage, report=False)
        (stage / "fit.pdf").write_text("a figure")
    Path("run/points.csv").chmod(0o600)
    result.save("run", report=False)
    assert not Path("run/fit.pdf").exists()
    assert Path("run/points.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("words", [[], ["--json"], ["--columns", "none"], ["extra\x1b[2J"]])
def test_control_characters_do_not_reach_the_terminal(words):
    name = "a\x1b]0;title\x07\x9b2J\x7f"
    pd.read_csv("data.csv").rename(columns={"y": name}).to_csv("odd\x1b.csv", index=False)
    done = command("track", "odd\x1b.csv", *QUICK, *words, color=True)
    assert done.output and done.output.replace("\n", "").isprintable()
    if "--json" in words:
        assert name in json.loads(done.stdout)["columns"]


def test_a_file_name_that_is_not_utf_8_is_saved_and_shown():
    shutil.copy("data.csv", name := "caf\udce9.csv")
    assert saved_in("track", name, "--out", "run") == "run"
    assert bayeswork.load("run").to_dict()["input"]["source"] == "caf\ufffd.csv"
