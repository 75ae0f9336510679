"""Categories, groups and column names as people type them. The classical values are R's."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from places import CASES, REFERENCE

import bayeswork
from bayeswork.design import Relation, Variables
from bayeswork.design.matrix import DesignMatrix
from bayeswork.formulas import Curve
from bayeswork.formulas.derived import Derived
from bayeswork.tables import read_table, select

LABELS = CASES / "labels"
QUICK = {"model": "blind", "check": False}


def fit(table, formula, **options):
    return bayeswork.fit(table, formula=formula, **QUICK, **options)


def classical(result):
    return {name: own.value for name, own in result.record.baseline.estimates.items()}


def categories(labels, known=None):
    levels = known and {"group:g": known}
    selection = select(read_table({"g": labels}), {"group:g": "g"}, min_rows=1, levels=levels)
    return selection.per_row(selection.values["group:g"]).tolist(), " ".join(selection.warnings)


def matrix_of(formula, table):
    cells = read_table(table)
    relation = Relation.of(formula=formula, curve=None, degree=None, columns=cells.names)
    variables = Variables.of(select(cells, relation.roles(cells), min_rows=3))
    matrix = DesignMatrix.of_terms(relation.terms, variables)
    return matrix.names, matrix.at(variables)


def test_na_is_missing_in_a_category():
    result = fit(LABELS / "na_factor.csv", "y ~ x + arm")
    right = {"intercept": 4.885226, "x": 1.090251, "arm[trt]": 2.094008}
    assert classical(result) == pytest.approx(right, abs=1e-5)
    blank = pd.read_csv(LABELS / "na_factor.csv")["arm"].isna()
    assert result.record.input.dropped == list(np.flatnonzero(blank) + 1)
    assert list(result.predict(LABELS / "na_factor.csv")["curve_median"].isna()) == list(blank)


def test_na_is_no_pooled_group_but_is_a_group_of_by():
    frame = pd.read_csv(LABELS / "ids.csv", dtype={"id": str}).replace({"id": {"3": "NA"}})
    assert fit(frame, "y ~ x + (1 | id)").record.input.dropped == [11, 12, 13, 14, 15]
    assert fit(frame, "y ~ x", by="id", only="NA").points["fitted"].count() == 5


def test_labels_that_only_look_missing_are_levels():
    assert categories(["None", "null", "Na", "-", "N/A"])[0] == ["None", "null", "Na", "-", None]


def test_one_label_in_capitals_is_the_same_level():
    result = fit(LABELS / "letter_case.csv", "y ~ x + site")
    tidy = pd.read_csv(LABELS / "letter_case.csv").replace("NORTH", "north")
    assert classical(result) == pytest.approx(classical(fit(tidy, "y ~ x + site")))
    assert "'north' and 'NORTH'" in result.warnings[0]


@pytest.mark.parametrize("codes", ["AA Aa aa", "mM MM", "AB Ab aB ab", "A a"])
def test_codes_that_differ_in_case_stay_apart_with_a_note(codes):
    levels, note = categories(codes.split())
    assert levels == codes.split() and "separate levels" in note


def test_stray_spaces_make_no_level():
    assert categories(["a  b", "a b", "a b ", "a b", "c"])[0] == [*["a b"] * 4, "c"]


@pytest.mark.parametrize(
    ("yes", "no"), [("Yes", "no"), ("yes", "No"), ("TRUE", "false"), (">=25", "<25")]
)
def test_the_second_label_in_any_case_counts_as_one(yes, no, tmp_path):
    frame = pd.read_csv(LABELS / "labels.csv").replace({"ans": {"Yes": yes, "no": no}})
    result = fit(frame, "ans ~ x", family="binomial")
    assert classical(result)["x"] == pytest.approx(1.604733, abs=1e-4)
    loaded = bayeswork.load(result.save(tmp_path, report=False))
    assert list(loaded.left_columns["ans"]) == list(frame["ans"] == yes)


def test_a_run_that_names_no_success_sorted_capitals_first(tmp_path):
    frame = pd.read_csv(LABELS / "labels.csv")
    path = fit(frame, "ans ~ x", family="binomial").save(tmp_path, report=False) / "result.json"
    record = json.loads(path.read_text())
    assert record["curve"].pop("success") == "Yes"
    path.write_text(json.dumps(record))
    (tmp_path / ".bayeswork-files").unlink()  # Its checksums would show the edit.
    assert list(bayeswork.load(tmp_path).selection.values["y"]) == list(frame["ans"] == "no")


def test_age_classes_are_categories():
    formula = "Claims ~ C(District) + Group + Age + offset(log(Holders))"
    found = classical(
        fit(REFERENCE / "regression/insurance_classes.csv", formula, family="poisson")
    )
    right = {"Age[<25]": 0.19101, "Age[>35]": -0.345661, "Group[<1l]": -0.161337}
    assert {name: found[name] for name in right} == pytest.approx(right, abs=1e-4)


@pytest.mark.parametrize(
    "bins", ["<25|>=25", "0|1|2-3|>3", "18 to 24|25 to 64|65 and over", "(0, 10]|(10, 20]", "≤1|2+"]
)
def test_ranges_are_categories(bins):
    labels = bins.split("|")
    names, _ = matrix_of("y ~ 0 + g", {"y": np.arange(12.0), "g": np.resize(labels, 12)})
    assert set(names) == {f"g[{label}]" for label in labels}


@pytest.mark.parametrize("cells", ["<0.5|<0.2|0.7", "1|2|3|4|5-6", "12 kg|13 kg|15 kg"])
def test_spoilt_numbers_are_not_categories(cells):
    with pytest.raises(bayeswork.InputError, match="is not a number"):
        matrix_of("y ~ g", {"y": np.arange(12.0), "g": np.resize(cells.split("|"), 12)})


def test_a_group_is_known_however_its_number_is_written():
    result = fit(LABELS / "ids.csv", "y ~ x + (1 | id)")
    found = bayeswork.predict(result, LABELS / "ids_new.csv")
    medians = list(found.predictions["curve_median"])
    assert medians == pytest.approx([74.0, 28.9, np.nan, 86.6], abs=0.15, nan_ok=True)
    assert not found.predictions["new_group"].any()
    for ids in ([1, 99], [1.0, 99.0], ["01", "99"]):
        found = bayeswork.predict(result, {"id": ids, "x": [2, 2]})
        assert found.predictions["curve_median"][0] == pytest.approx(medians[0])
        assert found.record.new_groups == [2] and "the group of row 2" in found.warnings[0]
    assert "new group" in str(found) and result.predict({"x": [1, 2]})["new_group"].all()
    assert result.invert(74, at={"id": 1.0})["median"].item() == pytest.approx(2, abs=0.2)


def test_a_new_pair_of_known_labels_is_a_new_group():
    frame = pd.read_csv(LABELS / "factors.csv").query("not (f == 'a' and h == 'u')")
    found = fit(frame, "y ~ x + (1 | f:h)").predict({"f": ["a", "a"], "h": ["u", "v"], "x": [1, 1]})
    assert list(found["new_group"]) == [True, False]


@pytest.mark.parametrize(
    ("known", "typed", "levels"),
    [
        (["1", "01", "2"], ["01", "1.0", "2.0"], ["01", "1.0", "2"]),
        (["9007199254740993"], ["9007199254740992"], ["9007199254740992"]),
        (["TRUE", "FALSE"], [True, False], ["TRUE", "FALSE"]),
        (["NA", "EU"], ["NA", "eu"], ["NA", "EU"]),
        (["Na", "AA"], ["NA", "aa"], [None, "aa"]),
    ],
)
def test_new_labels_take_a_fitted_spelling_only_if_it_is_plain(known, typed, levels):
    assert categories(typed, known)[0] == levels


@pytest.mark.parametrize("name", ["post.test.1", "Weight..kg.", "X1.5", ".fitted"])
def test_names_as_r_makes_them(name):
    frame = pd.read_csv(LABELS / "factors.csv").rename(columns={"x": name, "y": "y.2"})
    names, _ = matrix_of(f"y.2 ~ {name} + I({name}^2*.5)", frame)
    assert names == ("intercept", name, f"I({name}^2*.5)")
    assert Curve.parse(f"a*x + {name}", columns=[name]).variables == ("x", name)
    assert Derived.parse(f"r={name}/g[a]:{name}").uses == [name, f"g[a]:{name}"]


def test_a_column_called_pi_is_that_column(tmp_path):
    result = fit(LABELS / "pi_column.csv", "y ~ I(x/pi)")
    assert classical(result)["I(x/pi)"] == pytest.approx(2.994, abs=5e-4)
    found = bayeswork.load(result.save(tmp_path, report=False)).predict({"x": [3], "pi": [10]})
    right = classical(result)["intercept"] + 2.994 * 0.3
    assert found["curve_median"][0] == pytest.approx(right, abs=0.01)
    number = fit(LABELS / "pi_column.csv", "y ~ I(x/np.pi)")
    assert classical(number)["I(x/np.pi)"] == pytest.approx(0.459, abs=5e-4)
    with pytest.raises(bayeswork.InputError, match="backticks"):
        fit(LABELS / "pi_column.csv", "y ~ x + pi", derive="r=pi/x")


@pytest.mark.parametrize(
    ("curve", "names", "variables"),
    [
        ("a*x/pi", {}, ("x", "pi")),
        ("a*sin(pi*x) + b*`pi`", {}, ("x", "pi")),
        ("a*sin(pi*x)", {"y_name": "pi"}, ("x",)),
        ("a*sin(pi*x)", {"x_name": "pi"}, ("x",)),
        ("a*pi", {"x_name": "pi"}, ("x",)),
    ],
)
def test_pi_in_a_curve(curve, names, variables):
    found = Relation.of(formula=None, curve=curve, degree=None, columns=["pi"], **names).curve
    assert found.variables == variables
    assert (str(np.pi) in str(found.tree)) == ("sin" in curve)


def test_slopes_by_two_factors_are_coded_as_in_r():
    found = classical(fit(LABELS / "factors.csv", "y ~ f + x:f + x:g"))
    names = ["intercept", "f[b]", "f[c]", "x:f[a]", "x:f[b]", "x:f[c]", "x:g[q]"]
    right = [0.8536503, 0.5587747, 0.0614893, 1.0594806, 0.8362158, 0.9530798, -0.0342355]
    assert found == pytest.approx(dict(zip(names, right, strict=True)), abs=1e-5)


def test_any_terms_span_all_their_cells_at_full_rank():
    frame = pd.read_csv(LABELS / "factors.csv")
    terms = ["f", "x", "f:g", "g:h", "x:f", "x:g", "x:z", "f:g:h", "x:f:h"]

    def cells(term):
        numbers = [name for name in term.split(":") if name in "xz"]
        labels = frame[[name for name in term.split(":") if name not in numbers]].assign(all="")
        dummies = pd.get_dummies(labels.sum(axis=1)).to_numpy()
        return dummies * frame[numbers].prod(axis=1).to_numpy()[:, None]

    own, table = {term: cells(term) for term in terms}, read_table(frame)
    for chosen in combinations(terms, 3):
        for intercept in (0, 1):
            _, found = matrix_of(f"y ~ {intercept} + {' + '.join(chosen)}", table)
            every = np.column_stack([np.full(len(frame), intercept), *map(own.get, chosen)])
            ranks = map(np.linalg.matrix_rank, (found, every, np.c_[found, every]))
            assert set(ranks) == {found.shape[1]}, chosen


def test_no_sign_is_given_for_what_can_only_be_positive():
    signless = ["exp(x)", "10^intercept", "1/(1 + exp(-x))", "log(2)*x", "intercept^2"]
    signed = ["x - 1", "x + exp(intercept)", "intercept/x", "log(x)"]
    derive = {f"d{index}": text for index, text in enumerate(signless + signed)}
    lines = str(fit(LABELS / "labels.csv", "ans ~ x", family="binomial", derive=derive)).split("\n")
    said = [text for text in derive.values() for line in lines if f"= {text} is" in line]
    with_sign = [t for t in said for line in lines if f"= {t} is" in line and "above" in line]
    assert said == signless + signed and with_sign == signed


def test_errors_in_x_need_a_numeric_predictor():
    with pytest.raises(bayeswork.InputError, match="the formula has none"):
        fit(LABELS / "factors.csv", "y ~ f + g", xerr="z")
