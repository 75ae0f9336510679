"""A saved run's files are used only as the run wrote them."""

import json
import pickle
import shutil

import pandas as pd
import pytest
from places import FIXTURES

import bayeswork

NEW = {"x": [0.5, 2.0]}


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FIXTURES / "format-2/fit-poisson", tmp_path / "run")


def zero_a_part(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 16_384] = bytes(16_384)
    path.write_bytes(content)


def double(path, column):
    table = pd.read_csv(path)
    table.assign(**{column: 2 * table[column]}).to_csv(path, index=False)


@pytest.mark.parametrize(
    "damage",
    [
        zero_a_part,
        lambda path: path.write_bytes(path.read_bytes()[:50_000]),
        lambda path: path.unlink(),
        lambda path: shutil.copy(FIXTURES / "format-2/fit-binomial/blind.nc", path),
    ],
    ids=["zeroed", "cut short", "missing", "of another run"],
)
def test_damaged_draws_are_refused(run, damage):
    damage(run / "blind.nc")
    for use in (bayeswork.load, bayeswork.report, lambda run: bayeswork.predict(run, NEW)):
        with pytest.raises(bayeswork.InputError, match=r"blind\.nc is missing or damaged"):
            use(run)


def test_the_command_refuses_damaged_draws_in_one_line(run, cli):
    zero_a_part(run / "blind.nc")
    done = cli("report", "run")
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "blind.nc" in done.stderr


def test_an_edited_table_is_named_and_never_used(run, tmp_path):
    double(run / "points.csv", "x")
    fit = pickle.loads(pickle.dumps(bayeswork.load(run)))
    assert "points.csv has been changed" in fit.warnings[-1] and "slope" in fit.parameters.index
    for use in (
        lambda: fit.points,
        lambda: fit.predict(NEW),
        lambda: fit.save(tmp_path / "copy", report=False),
        lambda: bayeswork.compare([fit, fit]),
        lambda: bayeswork.report(run),
    ):
        with pytest.raises(bayeswork.InputError, match=r"points\.csv has been changed"):
            use()


def test_a_fit_predicts_in_spite_of_an_edited_table_that_it_does_not_need(run):
    before = bayeswork.predict(run, NEW)
    double(run / "curves.csv", "x")
    after = bayeswork.predict(run, NEW)
    pd.testing.assert_frame_equal(after.predictions, before.predictions)
    assert "curves.csv has been changed" in str(after)


def test_an_edited_record_is_refused(run):
    record = json.loads((run / "result.json").read_text())
    (run / "result.json").write_text(json.dumps(record | {"level": 0.5}))
    with pytest.raises(bayeswork.InputError, match=r"result\.json has been changed"):
        bayeswork.load(run)


def test_line_endings_that_git_changed_are_no_edit(run):
    before = bayeswork.load(run)
    for path in run.iterdir():
        if path.suffix != ".nc":
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    after = bayeswork.load(run)
    assert after.warnings == before.warnings
    pd.testing.assert_frame_equal(after.points, before.points, check_exact=True)
    after.save(run, report=False)


def test_a_run_copied_without_its_checksums_says_so_and_its_draws_keep_their_own(run):
    bayeswork.load(run).save(run, report=False)
    (run / ".bayeswork-files").unlink()
    assert "checksums" in bayeswork.load(run).warnings[-1]
    zero_a_part(run / "blind.nc")
    with pytest.raises(bayeswork.InputError, match=r"blind\.nc is missing or damaged"):
        bayeswork.load(run)
