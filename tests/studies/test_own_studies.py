"""Users' studies: from Python, from a file, and with the mistakes that people make."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bayeswork
from bayeswork import InputError, Study
from bayeswork.studies import Interval

EXAMPLE = Path(__file__).parents[2] / "models" / "own_study.py"
STUDY = Study(
    generate=lambda rng, n, sd: (rng.normal(2, sd, n), 2),
    estimators={"mean": np.mean},
    theory={"mean": lambda n, sd: sd**2 / n},
    sweep={"n": [4, 40]},
    settings={"sd": 1},
    replicates=400,
)
FILE = """\
import numpy as np
import bayeswork

def generate(rng, n):
    return rng.normal(0, 1, n), 0.0

def middle(x):
    return np.median(x)

study = bayeswork.Study(
    generate=generate, estimators={"middle": middle}, sweep={"n": [5, 9]}, replicates=40)
"""


def with_estimators(**estimators):
    return bayeswork.study(replace(STUDY, estimators={"mean": np.mean, **estimators}))


def test_bias_variance_and_coverage_of_known_estimators():
    def interval(x, n, sd):
        return Interval(x.mean(), x.mean() - sd / n**0.5, x.mean() + sd / n**0.5)

    rows = with_estimators(half=lambda x: x.mean() / 2, interval=interval).rows
    half, interval = rows.query("estimator == 'half'"), rows.query("estimator == 'interval'")
    assert (np.abs(half.bias + 1) < 4 * half.bias_mcse).all()
    assert (np.abs(half.variance - 0.25 / half.value) < 4 * half.variance_mcse).all()
    assert (np.abs(interval.coverage - 0.6827) < 4 * interval.coverage_mcse).all()
    assert half.coverage.isna().all() and half.theory.isna().all()


def test_estimators_share_the_data_and_cannot_disturb_each_other():
    def spoil(x, rng):
        x[:] = rng.random(len(x))
        return x[0]

    mse = with_estimators(spoil=spoil, again=np.mean).rows.groupby("estimator").mse.agg(list)
    assert mse["again"] == mse["mean"] == list(bayeswork.study(STUDY).rows.mse)


def test_each_value_and_each_seed_has_draws_of_its_own():
    first, second = (bayeswork.study(STUDY, set={"n": [4, 4]}, seed=s).rows.mse for s in (0, 1))
    assert len({*first, *second}) == 4


@pytest.mark.parametrize("cores", [1, 3])
def test_the_numbers_do_not_depend_on_the_cores(cores, monkeypatch):
    def both():
        return [bayeswork.study(STUDY).to_json(), bayeswork.study("mmse").to_json()]

    usual = both()
    monkeypatch.setattr("bayeswork.parallel._usable_cores", lambda: cores)
    assert both() == usual


def test_failures_are_counted_and_shown():
    def fragile(x):
        if x[0] > 2:
            raise ValueError("no luck")
        return x.mean()

    result = with_estimators(
        fragile=fragile,
        none=lambda x: None if x[0] > 2 else x.mean(),
        infinite=lambda x: np.inf if x[0] > 2 else x.mean(),
    )
    failed = result.rows.groupby("estimator").failed.sum()
    assert failed["mean"] == 0 and abs(failed["fragile"] - 400) < 4 * 200**0.5
    assert failed["fragile"] == failed["none"] == failed["infinite"]
    line = fragile.__code__.co_firstlineno + 2
    assert f"{failed['fragile']} of 800" in result.warnings[0]
    assert f" test_own_studies.py, line {line}: ValueError: no luck" in result.warnings[0]
    assert result.trusted and "No value" in result.html()


@pytest.mark.filterwarnings("error")
def test_an_estimator_that_never_answers_is_not_trusted():
    result = with_estimators(never=lambda x: np.nan)
    assert not result.trusted and "never never gave a value" in result.html()


def test_a_wrong_theory_is_called_out():
    result = bayeswork.study(replace(STUDY, theory={"mean": lambda n: 2 / n}))
    assert not result.to_dict()["theory_check"]["agrees"]
    assert "from its theory" in repr(result) and "Agrees" not in repr(result)


def test_a_tie_is_not_called_a_win():
    result = with_estimators(
        twin=lambda x: x[::-1].mean() + 1e-9 * (x[0] - x[1]), one=lambda x: x[0]
    )
    assert result.findings[0] == "At n = 4 to 40, mean and twin are level within the error."


def test_set_holds_a_setting_or_replaces_a_sweep():
    rows = bayeswork.study(STUDY, set=["sd=0.5", "n=3,6,1e2"]).rows
    assert list(rows.theory) == [0.25 / 3, 0.25 / 6, 0.25 / 100]
    assert list(bayeswork.study(STUDY, set={"n": np.int64(7)}).rows.value) == [7]
    rows = bayeswork.study("mmse", replicates=2, set="n=7").rows
    assert set(rows.query("sweep != 'n'")["settings.n"]) == {7}
    assert rows.query("sweep == 'n'").value.nunique() > 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"study": "mse"}, "choose from: heterogeneous-mean, mmse"),
        ({"study": "absent.py"}, "no file absent.py"),
        ({"study": 3}, "not int"),
        ({"replicates": 1}, "whole number from 2"),
        ({"replicates": 2.5}, "whole number from 2"),
        ({"seed": -1}, "seed"),
        ({"set": "n"}, "NAME=VALUE"),
        ({"set": "m=3"}, "Choose from: .*noise_variance"),
        ({"set": "n=many"}, "must be a number"),
        ({"set": "n=nan"}, "must be a number"),
        ({"set": "n=2.5"}, "whole number from 1"),
        ({"set": "n=4,0"}, "whole number from 1"),
        ({"set": {"n": []}}, "needs a value"),
        ({"set": "noise_variance=-1"}, "must be from"),
        ({"set": "prior_mean=1,2"}, "takes one value"),
        ({"study": "heterogeneous-mean", "set": "n=5"}, "steps of 2"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        bayeswork.study(**{"study": "mmse", **options})


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("def middle(x):", "def middle(x)", "line 7: expected ':'"),
        ("import numpy as np", "import numpi as np", "line 1: ModuleNotFoundError"),
        ("rng.normal(0, 1, n)", "rng.normal(0, -1, n)", "line 5: ValueError"),
        ("np.median(x)", "np.medain(x)", "line 8: AttributeError"),
        ("np.median(x)", "np.median(x), 0.1", r"line 7: .* shape \(2,\), and the truth is one"),
        ("np.median(x)", "'high'", "line 7: .* a str"),
        ("def middle(x)", "def middle(x, m)", "line 7: .*'m', which is not a setting"),
        ("n), 0.0", "n)", "line 4: .* the data and the truth"),
        ("n), 0.0", "n), np.nan", "line 4: .* finite"),
        ("rng.normal", "np.random.normal", "line 4: .* random numbers from its first"),
        ('{"n": [5, 9]}', '{"n": 5}', "line 10: .*`sweep` must"),
        ("replicates=40", "theory={'middle': lambda n: n / 0}", "line 11: ZeroDivisionError"),
        ("replicates=40", "theory={'mean': lambda n: 1 / n}", "line 10: .*not an estimator"),
        ("replicates=40", "runs=40", "line 10: TypeError"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_line(tmp_path, right, wrong, message):
    path = tmp_path / "mine.py"
    path.write_text(FILE.replace(right, wrong))
    with pytest.raises(InputError, match=f"mine.py, {message}"):
        bayeswork.study(path)


def test_a_vectorised_estimator_that_forgets_its_axis_is_refused():
    study = replace(
        STUDY,
        vectorised=True,
        generate=lambda rng, replicates, n: (rng.random((replicates, n)), 0.5),
    )
    with pytest.raises(InputError, match=r"'mean' returned the shape \(\)"):
        bayeswork.study(study)


def test_odd_names_and_values_stay_text_and_survive_saving(tmp_path, check_page):
    def generate(rng, law, shape):
        return getattr(rng, law)(size=shape), 0

    names = ["<b>x</b>", "$ per $kg", "=1+1", "_température"]
    study = Study(
        generate=generate,
        estimators=dict.fromkeys(names, np.mean),
        sweep={"law": ["normal", "laplace"], "shape": [(2, 3), 10]},
        settings={"law": "normal", "shape": 5, "unused": np.sin},
        replicates=20,
    )
    result = bayeswork.study(study)
    text = check_page(result.save(tmp_path) / "report.html", figures=2)
    assert all(name in text for name in names)
    loaded = bayeswork.load(tmp_path)
    assert loaded.html() == result.html() and list(loaded.rows.estimator[:4]) == names


def test_the_command_saves_a_run_that_redraws_without_the_file(tmp_path, cli, check_page):
    path = tmp_path / "own.py"
    path.write_text(EXAMPLE.read_text())
    done = cli("study", path, "--replicates", 100, "--set", "share=0,0.3", "--json")
    folder = tmp_path / "reports" / "own-study"
    assert done.returncode == 0 and done.stdout == (folder / "result.json").read_text()
    assert str(tmp_path) not in done.stdout
    row = json.loads(done.stdout)["rows"][0]
    assert {"sweep", "value", "settings", "estimator", "mse", "mcse", "theory"} <= row.keys()
    text = check_page(folder / "report.html", figures=2)
    assert "bayeswork study own.py --replicates 100 --set share=0.0,0.3 --seed 0" in text

    page = (folder / "report.html").read_text()
    path.write_text("1 / 0")
    failed = cli("study", path)
    assert failed.returncode == 2 and "line 1" in failed.stderr and "Traceback" not in failed.stderr
    (folder / "report.html").unlink()
    assert cli("report", folder).returncode == 0 and (folder / "report.html").read_text() == page
