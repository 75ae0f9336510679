import numpy as np
import pandas as pd
import pytest

from bayeswork import InputError
from bayeswork.tables import read_table, select


def column(table, role="y"):
    return select(table, {role: "v"}, min_rows=1)


def with_cells(*cells, separator=","):
    return f"n{separator}v\n" + "".join(f'{n}{separator}"{c}"\n' for n, c in enumerate(cells))


@pytest.mark.parametrize("form", ["{!r}", "{:.17g}", "{:.18e}", "comma", "fortran"])
def test_floats_read_back_exactly(read, form):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=2000) * 10.0 ** rng.integers(-300, 300, 2000)).tolist()
    spell = {
        "comma": lambda value: repr(value).replace(".", ","),
        "fortran": lambda value: f"{value:.17e}".replace("e", "D"),
    }.get(form, form.format)
    table = read(with_cells(*map(spell, values), separator=";"))
    assert column(table).values["y"].tolist() == values
    assert table.frame["v"].tolist() == values


@pytest.mark.parametrize("blank", ["", " ", "NA", "nan", "NaN", "--", "n/a", "#N/A", "null"])
def test_a_missing_value_drops_its_row(read, blank):
    selection = column(read(with_cells(1, blank, 3)))
    assert selection.values["y"].tolist() == [1, 3]
    assert selection.record().dropped == [2]


def test_a_blank_cell_of_a_single_column_is_a_row(read):
    assert column(read('v\n1\n""\n3\n')).rows.tolist() == [1, 3]


@pytest.mark.parametrize(
    "cell",
    [
        "<0.5",
        "12 kg",
        "inf",
        "-Infinity",
        "1e999",
        "#DIV/0!",
        "*****",
        "(3)",
        "3-",
        "1_0",
        "0x1F",
        "１２",
        "5%",
    ],
)
def test_a_bad_cell_is_shown_with_its_row_and_column(read, cell):
    with pytest.raises(InputError) as error:
        column(read(with_cells(1.5, 2, cell, 4)))
    assert str(error.value).startswith(f"Row 3, column 'v': {cell!r} is not a")


@pytest.mark.parametrize(
    ("cells", "separator", "decimal", "values"),
    [
        (["1,234", "987"], ",", ".", [1234, 987]),
        (["1,234", "987"], "\t", ",", [1.234, 987]),
        (["1.234", "987"], ";", ",", [1234, 987]),
        (["1.234", "987"], ";", ".", [1.234, 987]),
        (["1,234.5", "-1,000,000"], ",", ".", [1234.5, -1e6]),
        (["1.234,5", "0,5"], ";", ",", [1234.5, 0.5]),
        (["1\u00a0234,5", "0,5"], ";", ",", [1234.5, 0.5]),
        (["1'234.5", "0.5"], ";", ".", [1234.5, 0.5]),
    ],
)
def test_thousands_need_the_decimal_mark_named(read, cells, separator, decimal, values):
    text = with_cells(*cells, separator=separator)
    with pytest.raises(InputError, match=r"Row 1, column 'v'.*thousands separator.*--decimal"):
        column(read(text))
    assert column(read(text, decimal=decimal)).values["y"].tolist() == values


def test_another_column_can_prove_the_decimal_mark(read):
    assert column(read("n;v\n0,5;1,234\n1;2,345\n")).values["y"].tolist() == [1.234, 2.345]


def test_mixed_decimal_marks_are_refused(read):
    with pytest.raises(InputError, match=r"Row 3.*decimal mark"):
        column(read("n;v\n1;0,5\n2;1,5\n3;2.5\n"))


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y"),
        *("%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p"),
    ],
)
def test_dates_are_days_since_the_earliest(read, form):
    dates = pd.to_datetime(["2024-02-01", "2024-01-02", "2024-03-13"])
    selection = column(read(with_cells(*dates.strftime(form))), "x")
    assert selection.values["x"].tolist() == [30, 0, 71]
    assert selection.labels["x"] == "v (days since 2024-01-02)"
    assert "days since 2024-01-02" in selection.warnings[0]
    assert selection.parse("x", "2024-01-12 12:00") == 10.5
    assert selection.parse("x", dates[0].strftime(form)) == 30


@pytest.mark.parametrize("year", ["2024", "24"])
def test_two_way_dates_need_their_order(read, year):
    text = with_cells(f"01/02/{year}", f"01/03/{year}")
    with pytest.raises(InputError, match=f"'01/02/{year}' can be read two ways.*--day-first"):
        column(read(text), "x")
    assert column(read(text, day_first=True), "x").values["x"].tolist() == [0, 29]
    assert column(read(text, day_first=False), "x").values["x"].tolist() == [0, 1]


@pytest.mark.parametrize("cell", ["2024-13-01", "2024-02-30", "today", "5"])
def test_a_bad_date_is_refused(read, cell):
    with pytest.raises(InputError, match=f"Row 2, column 'v': '{cell}' is not a date"):
        column(read(with_cells("2024-01-01", cell, "2024-01-03")), "x")


@pytest.mark.parametrize(
    "cells",
    [
        ["06:00", "12:00:00", "6:00 PM"],
        ["2024-03-31T00:00+01:00", "2024-03-31T07:00+02:00", "2024-03-31T11:00Z"],
        pd.date_range("2024-03-31", periods=3, freq="6h", tz="Europe/Paris"),
        pd.to_timedelta([1, 7, 13], unit="h"),
        pd.date_range("2024-01-01", periods=3, freq="6h").time,
        np.array(["2024-01-01T00", "2024-01-01T06", "2024-01-01T12"], ">M8[h]"),
    ],
)
def test_times_are_fractions_of_a_day(cells):
    assert column(read_table({"v": cells}), "x").values["x"].tolist() == [0, 0.25, 0.5]


def test_times_that_pass_midnight_are_refused(read):
    with pytest.raises(InputError, match=r"Row 3.*next day"):
        column(read(with_cells("22:00", "23:00", "00:00", "01:00")), "x")


def test_a_date_and_its_time_stay_together_between_spaces(read):
    table = read("v y\n2024-01-01 06:00:00 5\n2024-01-02 18:00:00 6\n")
    assert column(table, "x").values["x"].tolist() == [0, 1.5]
    assert table.frame["y"].tolist() == [5, 6]


def test_only_x_may_be_dates(read):
    with pytest.raises(InputError, match="is a date or a time, where a number is needed"):
        column(read(with_cells("2024-01-01", "2024-01-02")))


def test_the_frame_has_each_column_in_its_own_type(read):
    frame = read(
        "id,v,when,ok,name\n5853498713190525697,1.5D0,2024-01-01,TRUE,NA\n2,--,2024-01-02,FALSE,b\n"
    ).frame
    assert [dtype.kind for dtype in frame.dtypes] == list("ifMbO")
    assert frame.iloc[0].tolist() == [
        5853498713190525697,
        1.5,
        pd.Timestamp("2024-01-01"),
        True,
        "NA",
    ]
