from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from bayeswork import InputError
from bayeswork.tables import choose_xy, read_table, select


def pick(columns, **options):
    """Each column in the role of its name."""
    table = read_table(columns)
    return select(table, {name: name for name in table.names}, **{"min_rows": 1} | options)


def test_rows_count_from_one_with_the_dropped_ones():
    selection = pick({"x": [1, None, 3, 4], "y": [5, 6, 7, np.nan]})
    assert selection.rows.tolist() == [1, 3]
    assert asdict(selection.record()) == {
        "read": {},
        "units": {},
        "source": "TABLE",
        "rows": 4,
        "dropped": [2, 4],
        "columns": {"x": "x", "y": "y"},
        "labels": {"x": "x", "y": "y"},
    }
    assert selection.warnings == ["Dropped 2 rows with no value in 'x' or 'y': 2, 4."]
    np.testing.assert_array_equal(selection.per_row([8, 9]), [8, np.nan, 9, np.nan])
    assert selection.per_row(np.ones((2, 3))).shape == (4, 3)
    part = selection.take([1])
    assert (part.rows.tolist(), part.values["y"].tolist(), part.total) == ([3], [7], 4)


@pytest.mark.parametrize(
    ("role", "good", "bad"),
    [
        ("yerr", 1e-300, [0, -1, np.inf]),
        ("xerr", 0, [-1e-9, np.inf]),
        ("rho", -0.99, [1, -1, 2]),
        ("x", -1e300, [np.inf, -np.inf]),
        ("upper_limit", 1, [2, ">", "maybe"]),
    ],
)
def test_the_role_decides_the_check(role, good, bad):
    assert pick({role: [good]}).values[role].tolist() == [good]
    for value in bad:
        with pytest.raises(InputError, match=f"Row 2, column '{role}'"):
            pick({role: [good, value]})


def test_a_blank_excuses_a_zero_error_bar_but_not_text():
    assert pick({"y": [1, None], "yerr": [1, 0]}).rows.tolist() == [1]
    with pytest.raises(InputError, match=r"Row 2.*limits"):
        pick({"y": [1, "<0.5"], "yerr": [1, None]})


def test_too_few_rows_constant_and_shared_columns_are_refused():
    with pytest.raises(InputError, match=r"1 usable row, and this needs at least 3.*'y'"):
        pick({"y": [1, None, None]}, min_rows=3)
    with pytest.raises(InputError, match="'x' is constant: every value is 2"):
        pick({"x": [2, 2]}).require_spread("x")
    with pytest.raises(InputError, match="cannot be both x and y"):
        select(read_table({"a": [1, 2]}), {"x": "a", "y": 1}, min_rows=1)


def test_limits_are_booleans_as_people_type_them():
    cells = ["TRUE", "t", "Yes", "1", "<", "false", "F", "no", "0", ""]
    assert pick({"upper_limit": cells}).values["upper_limit"].tolist() == [True] * 5 + [False] * 5
    table = read_table({"sign": ["<", "", ">"]})
    values = select(table, {"upper_limit": 1, "lower_limit": 1}, min_rows=1).values
    assert values["upper_limit"].tolist() == [True, False, False]
    assert values["lower_limit"].tolist() == [False, False, True]
    with pytest.raises(InputError, match=r"Row 1.*lower limit in a row that is an upper limit"):
        pick({"upper_limit": [True], "lower_limit": [True]})


def test_a_limit_with_no_error_bar_is_kept():
    selection = pick({"yerr": [1, 3, None, 10, 0, None], "upper_limit": [0, 0, 1, 0, 1, 0]})
    np.testing.assert_equal(selection.values["yerr"], [1, 3, np.nan, 10, np.nan])
    assert "2 limits with none, in rows 3 and 5" in selection.warnings[0]


def test_groups_are_labels_as_typed(read):
    table = read("g,y\n007,1\n7,2\n1.50,3\nNA,4\n,5\n")
    selection = select(table, {"group": "g", "y": "y"}, min_rows=1)
    assert selection.values["group"].tolist() == ["007", "7", "1.50", "NA"]
    for cells in ([1.0, np.nan, 2.0], pd.array([1, None, 2]), pd.Categorical([1, None, 2])):
        assert pick({"group": cells}).values["group"].tolist() == ["1", "2"]
    assert pick({"group": pd.array([2**60 + 1, None])}).values["group"].tolist() == [str(2**60 + 1)]


def test_a_lenient_selection_keeps_bad_rows_with_their_messages():
    columns = {"group": list("aabbc"), "y": [1, "<2", 3, 4, None], "yerr": [1, None, 0, 1, 1]}
    selection = pick(columns, lenient=True)
    assert selection.rows.tolist() == [1, 2, 3, 4]
    assert sorted(selection.faults) == [2, 3]
    assert selection.faults[2].startswith("Row 2, column 'y': '<2'")
    assert list(selection.take(selection.values["group"] == "b").faults) == [3]


def test_a_typed_value_must_be_a_finite_number():
    selection = pick({"x": [1, 2]})
    assert selection.parse("x", " 1e3") == selection.parse("x", np.float64(1000)) == 1000
    for text in ("abc", "inf", "nan", "", "2024-01-01"):
        with pytest.raises(InputError, match="not a finite number"):
            selection.parse("x", text)


def test_a_selection_does_not_change_with_the_callers_array():
    x = np.arange(3.0)
    selection = pick({"x": x})
    x[0] = 9
    assert selection.values["x"].tolist() == [0, 1, 2]


def test_tagged_roles_are_checked_by_their_kind_and_may_share_a_column(read):
    table = read("dose,day,y,e\n1,2024-01-03,5,1\n2,2024-01-01,6,2\n,2024-01-02,7,3\n")
    roles = {"y": "y", "x:dose": 1, "group:dose": 1, "x:day": 2, "yerr:low": 4, "yerr:high": 4}
    selection = select(table, roles, min_rows=1)
    assert selection.values["x:dose"].tolist() == [1, 2]
    assert selection.values["group:dose"].tolist() == ["1", "2"]
    assert selection.values["x:day"].tolist() == [2, 0]
    assert selection.labels["x:day"] == "day (days since 2024-01-01)"
    assert selection.parse("x:day", "2024-01-11") == 10
    assert selection.warnings[-1] == "Dropped 1 row with no value in 'dose': 3."
    with pytest.raises(InputError, match="cannot be an error bar"):
        pick({"yerr:low": [1, 0]})
    with pytest.raises(InputError, match="cannot be both y and x:y"):
        select(table, {"y": "y", "x:y": "y"}, min_rows=1)


def test_a_limit_may_lack_every_kind_of_error():
    columns = {"yerr:low": [1, 3, None], "yerr:high": [4, 6, None], "xerr:a": [1, 1, None]}
    values = pick(columns | {"upper_limit": [0, 0, 1]}).values
    np.testing.assert_equal([values[role][2] for role in columns], [np.nan, np.nan, 0])


def test_a_table_says_what_a_column_holds():
    columns = {
        "mass": [1, 2, "12 kg"],
        "day": ["2024-01-01"] * 3,
        "site": list("abc"),
        "wet": [True, False, True],
        "batch": pd.Categorical([1, 2, 3]),
    }
    table = read_table(columns)
    assert [table.holds(name) for name in columns] == ["numbers", "dates", *["labels"] * 3]


def test_signs_in_y_are_limits_when_asked_for(read):
    table = read("x;y;yerr;flag\n1;<0,5;;0\n2;2;1;1\n3;> 10;2;0\n4;4;3;0\n")
    roles = choose_xy(table, None, None, None)
    selection = select(table, roles | {"upper_limit": "flag"}, min_rows=1, limits=True)
    assert selection.values["y"].tolist() == [0.5, 2, 10, 4]
    np.testing.assert_equal(selection.values["yerr"], [np.nan, 1, 2, 3])
    assert selection.values["upper_limit"].tolist() == [True, True, False, False]
    assert selection.values["lower_limit"].tolist() == [False, False, True, False]
    assert selection.warnings[0] == "Read the cells of 'y' with < as upper limits, in row 1."
    assert list(pick({"y": ["1", "2"]}, limits=True).values) == ["y"]
    with pytest.raises(InputError, match=r"Row 2.*'<LOD' is not a number"):
        pick({"y": ["<1", "<LOD", "3"]}, limits=True)
    with pytest.raises(InputError, match=r"Row 1.*lower limit in a row that is an upper limit"):
        pick({"y": [">1"], "upper_limit": [1]}, limits=True)


@pytest.mark.parametrize(
    ("unit", "error_unit", "factor"),
    [
        ("Jy", "mJy", 1e-3),
        ("mM", "µM", 1e-3),
        ("km/s", "m s-1", 1e-3),
        ("°C", "mK", 1e-3),
        ("days", "h", 1 / 24),
        ("dex(solMass)", "dex", 1),
        ("widgets", "widgets", 1),
        ("g", "%", 0.08),
        ("mg/kg", "%", 0.08),
        ("mmol/mol", "percent", 0.08),
        ("percent", "%", 1),
        ("%", "g/kg", 0.1),
    ],
)
@pytest.mark.parametrize(("role", "error"), [("y", "yerr:low"), ("x:a", "xerr:a")])
def test_errors_take_the_units_of_their_values(unit, error_unit, factor, role, error):
    table = read_table({f"v [{unit}]": [-8.0], f"e [{error_unit}]": [3.0]})
    selection = select(table, {role: 1, error: 2}, min_rows=1)
    assert selection.values[error] == pytest.approx([3 * factor])
    assert selection.record().units == {role: unit, error: unit}
    assert selection.labels[error] == f"e [{unit}]"
    assert len(selection.warnings) == (factor != 1)


@pytest.mark.parametrize(
    ("header", "error"),
    [
        ("t,v_Jy,e_mJy", 0.003),
        ("t,v/g,e/mg", 0.003),
        ("t,v_g,e_mK", 3),
        ("t,v_km,err_m", 3),
        ("t,v_mg_L,e_ug_mL", 3),
        ("t,v mg/L,e ug/mL", 3),
        ("t,v,e\nsince dawn,m,mm", 0.003),
        ("# t v e\n# s Jy mJy", 0.003),
    ],
)
def test_units_are_found_however_they_are_written(read, header, error):
    selection = select(read(f"{header}\n1,2,3\n"), {"y": 2, "yerr": 3}, min_rows=1)
    assert selection.values["yerr"] == pytest.approx([error])


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["v [Jy]", "e [mag]"], r"in 'mag', but .* is in 'Jy'"), (["v", "error (%)"], "two ways")],
)
def test_errors_that_cannot_be_converted_are_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        select(read_table({name: [1] for name in names}), {"y": 1, "yerr": 2}, min_rows=1)


@pytest.mark.parametrize("name", ["[Fe/H]", "log(m)", "mass (dry)", "95% CI", "log L [erg/s]"])
def test_not_every_bracket_holds_a_unit(name):
    assert select(read_table({name: [1]}), {"y": 1}, min_rows=1).units == {}


def test_an_accent_is_the_same_however_it_is_saved():
    table = read_table({"re\u0301gion": ["Su\u0308d", "Süd"]})
    assert select(table, {"group": "région"}, min_rows=1).values["group"].tolist() == ["Süd"] * 2
