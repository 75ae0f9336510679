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


@pytest.mark.parametrize(
    "blank", ["", " ", "NA", "nan", "NaN", "--", "n/a", "#N/A", "#DIV/0!", "null"]
)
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
        (["1,234", "0.5"], ",", ".", [1234, 0.5]),
    ],
)
def test_two_way_thousands_need_the_decimal_mark_named(read, cells, separator, decimal, values):
    text = with_cells(*cells, separator=separator)
    with pytest.raises(InputError, match=r"Row 1, column 'v'.*thousands separator.*--decimal"):
        column(read(text))
    assert column(read(text, decimal=decimal)).values["y"].tolist() == values


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "-1,000,000", "2,345"], [1234.5, -1e6, 2345]),
        (["1.234,5", "0,5", "2.345"], [1234.5, 0.5, 2345]),
        (["1\u00a0234,5", "0,5"], [1234.5, 0.5]),
        (["1'234.5", "0.5", "2 345"], [1234.5, 0.5, 2345]),
    ],
)
def test_thousands_that_can_be_read_only_one_way_are_read(read, cells, values):
    assert column(read(with_cells(*cells, separator=";"))).values["y"].tolist() == values


@pytest.mark.parametrize("separator", [",", ", ", " ", "\t"])
def test_a_spreadsheet_error_is_missing_wherever_it_stands(read, separator):
    table = read("a,v,b\n#REF!,1,2\n1,#DIV/0!,2\n1,3,#NAME?\n".replace(",", separator))
    assert column(table).rows.tolist() == [1, 3]


def test_another_column_can_prove_the_decimal_mark(read):
    assert column(read("n;v\n0,5;1,234\n1;2,345\n")).values["y"].tolist() == [1.234, 2.345]


def test_mixed_decimal_marks_are_refused(read):
    with pytest.raises(InputError, match=r"Row 3.*decimal mark"):
        column(read("n;v\n1;0,5\n2;1,5\n3;2.5\n"))


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y"),
        *("%Y%m%d", "%Y%m%d%H%M"),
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


@pytest.mark.parametrize(
    "form", ["%m/%d/%Y %I:%M:%S %p", "%d %b %y %I:%M:%S%p", "%Y/%m/%d %H:%M:%S,%f %z", "%F %T"]
)
def test_every_hour_and_month_is_read_back(form):
    moments = pd.date_range("1999-01-01", periods=800, freq="25h 7s", tz="Asia/Kolkata")
    found = read_table({"v": moments.strftime(form)}).dates("v").values
    np.testing.assert_array_equal(
        found, moments.tz_convert(None) if "z" in form else moments.tz_localize(None)
    )


@pytest.mark.parametrize("year", ["2024", "24"])
def test_two_way_dates_need_their_order(read, year):
    text = with_cells(f"01/02/{year}", f"01/03/{year}")
    with pytest.raises(InputError, match=f"'01/02/{year}' can be read two ways.*--day-first"):
        column(read(text), "x")
    assert column(read(text, day_first=True), "x").values["x"].tolist() == [0, 29]
    assert column(read(text, day_first=False), "x").values["x"].tolist() == [0, 1]


@pytest.mark.parametrize("first", [1921, 1955, 1970, 1995])
@pytest.mark.parametrize("form", ["%d-%b-%y", "%d/%m/%y"])
def test_short_years_stay_together_whatever_the_date_today(read, first, form):
    dates = pd.to_datetime([f"{first + step}-01-15" for step in range(0, 45, 2)])
    selection = column(read(with_cells(*dates.strftime(form)), day_first=True), "x")
    days = (dates - dates[0]).days.tolist()
    assert selection.values["x"].tolist() == days
    assert selection.labels["x"] == f"v (days since {first}-01-15)"
    assert selection.parse("x", dates[-1].strftime(form)) == days[-1]


def test_short_years_that_fill_a_century_and_a_day_of_32_are_refused(read):
    with pytest.raises(InputError, match="four digits"):
        column(read(with_cells(*(f"15-Jan-{year:02}" for year in range(0, 100, 10)))), "x")
    with pytest.raises(InputError, match="Row 2, column 'v': '32-Jan-76' is not a date"):
        column(read(with_cells("15-Jan-75", "32-Jan-76", "15-Jan-77")), "x")


@pytest.mark.parametrize(
    ("cells", "x"),
    [
        ([20231130, 20231201, 20240101], [0, 1, 32]),
        ([20231130.0, np.nan, 20231201.0], [0, 1]),
        ([202311, 202312, 202401], [0, 30, 61]),
        ([20231130, 20231250, 20231370], [20231130, 20231250, 20231370]),
        ([1801010100, 1801010101, 1801010102], [1801010100, 1801010101, 1801010102]),
    ],
)
def test_whole_numbers_are_dates_only_if_they_read_as_dates(cells, x):
    assert column(read_table({"v": cells}), "x").values["x"].tolist() == x


def test_six_digits_that_may_be_dates_are_refused(read):
    with pytest.raises(InputError, match="as numbers, or as dates"):
        column(read(with_cells(231128, 231129, 231130, 231201, 231202, 231203)), "x")


def test_one_impossible_date_in_digits_is_a_bad_cell(read):
    with pytest.raises(InputError, match="Row 4, column 'v': '20231132' is not a date"):
        column(read(with_cells(20231128, 20231129, 20231130, 20231132)), "x")


def test_durations_may_pass_a_day(read):
    table = read(with_cells("12:00:00", "24:00:00", "108:00:00", ""))
    assert column(table, "x").values["x"].tolist() == [0, 0.5, 4]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-13-01",
        "2024-02-30",
        "today",
        "5",
        "2024-01-02 24:00",
        "2024-01-02 13:00 AM",
        "Junk 2024",
    ],
)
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
