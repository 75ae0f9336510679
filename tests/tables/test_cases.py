"""The awkward files in `cases/files` and `cases/faults`, each with its right result."""

import numpy as np
import pytest
from places import CASES

from bayeswork import InputError
from bayeswork.tables import choose_xy, read_table, select

FILES, FAULTS = CASES / "files", CASES / "faults"


def line_of(path, x=None, y=None):
    table = read_table(path)
    selection = select(table, choose_xy(table, x, y, None), min_rows=1)
    return selection, np.polyfit(selection.values["x"], selection.values["y"], 1)[0]


@pytest.mark.parametrize(
    ("file", "x", "y"),
    [
        ("title_over_names.txt", "time", "volts"),
        ("units_mismatch.csv", "t [s]", "flux [Jy]"),
        ("windows.csv", "Zeit", "Höhe [µm]"),
        ("unicode_text.txt", "Zeit", "Höhe [µm]"),
        ("line.fits", "t [s]", "flux [Jy]"),
        ("line.vot", "t [s]", "flux [Jy]"),
        ("line.mrt", "t [s]", "flux [Jy]"),
        ("ipac_plain.tbl", "x [d]", "y [mag]"),
    ],
)
def test_a_line_is_read_with_its_names_and_units(file, x, y):
    selection, slope = line_of(FILES / file)
    assert slope == pytest.approx(2.0015, abs=1e-4)
    assert (selection.labels["x"], selection.labels["y"], selection.total) == (x, y, 12)
    assert selection.values["yerr"].mean() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("title_3words.txt", "--x and --y"),
        ("index_nohead.csv", "--x 2 --y 3"),
        ("unnamed_last.csv", "either the first column or the last"),
        ("uncached.xlsx", "Row 5, column 'y'.* has no saved value"),
    ],
)
def test_a_file_that_does_not_show_its_values_is_refused(file, cause):
    with pytest.raises(InputError, match=cause):
        line_of(FILES / file)


def test_labels_may_start_with_a_hash():
    frame = read_table(FILES / "hash_ids.csv").frame
    assert (len(frame), frame["sample"][4]) == (10, "#1")
    assert frame["y"].mean() == pytest.approx(11.16)


def test_years_of_two_digits_keep_their_order():
    assert line_of(FILES / "years.csv")[1] * 365.25 == pytest.approx(2, abs=0.01)


def test_merged_cells_hold_for_their_rows_and_hidden_rows_are_named():
    assert "".join(read_table(FILES / "merged_groups.xlsx").frame["lab"]) == "AAAAABBBBBCCCCC"
    table = read_table(FILES / "filtered.xlsx")
    assert len(table) == 12
    assert "lines 2, 4, 6, 8, 10 and 12" in table.notes[0]


def test_the_widths_of_an_rdb_file_are_not_its_names():
    selection, slope = line_of(FILES / "rdb_widths.rdb")
    assert (selection.names, round(slope, 2)) == ({"x": "day", "y": "flow"}, 2)


@pytest.mark.parametrize(
    ("file", "y", "rows", "error"),
    [
        ("wrapped_header.xlsx", "response (mV)", 12, 0.3),
        ("percent_of_mgkg.csv", "y [mg/kg]", 20, 6.04),
        ("percent_cells.xlsx", "y [Jy]", 20, 6.04),
        ("textmu.tex", "y (mg)", 3, 0.05),
    ],
)
def test_the_first_row_has_its_error_in_the_unit_of_y(file, y, rows, error):
    selection = select(read_table(FAULTS / file), {"x": 1, "y": y, "yerr": 3}, min_rows=1)
    assert (len(selection), selection.values["x"][0]) == (rows, 1)
    assert selection.values["yerr"][0] == pytest.approx(error)


@pytest.mark.parametrize(
    ("file", "column", "values"),
    [
        ("cds_null.dat", "a", [10.5, np.nan, 12.5]),
        ("cds_null.dat", "b", [0.51, np.nan, 0.71]),
        *[("cds_null.dat", column, [1.1, np.nan, 1.3]) for column in "cde"],
        ("tnull_scaled.fits", "mag", [12.1, 12.5, np.nan, 13.3, 13.7, 14.1]),
        ("tnull_ascii.fits", "Teff", [5700, 5800, np.nan, 6000, 6100, 6200]),
        ("empty_int_1.2.vot", "Teff", [5700, np.nan, 5900]),
        ("textless.tex", "z", [-1.5, -2.5, -3.5, -4.5]),
        ("div0_openoffice.ods", "y", [2.5, np.nan, 3.5]),
        ("hidden_sheet.ods", "y", [2, 3, 5]),
    ],
)
def test_a_column_has_the_values_that_its_file_declares(file, column, values):
    np.testing.assert_allclose(read_table(FAULTS / file).frame[column], values)


def test_the_blanks_of_a_fits_ascii_table_are_missing():
    assert len(select(read_table(FAULTS / "ascii_blank.fits"), {"y": "rv"}, min_rows=1)) == 45


def test_a_duration_may_have_days():
    days = line_of(FAULTS / "duration_days.ods")[0].values["x"]
    assert 24 * days + 1.5 == pytest.approx([1.5, 26.5, 40])


def test_a_strict_open_xml_workbook_is_read(reference):
    frame = read_table(reference / "cases" / "faults" / "strict_iso_paths.xlsx").frame
    assert (len(frame), frame["Minimal Fold Length"][0]) == (75, 78.46)


def test_files_from_other_projects(reference):
    files = reference / "cases" / "files"
    assert read_table(files / "tabular.tex").frame.to_numpy().tolist() == [["a", 1, 2], ["b", 3, 4]]
    magnitudes = read_table(files / "sextractor.cat").frame["MAG_AUTO"]
    assert magnitudes.mean() == pytest.approx(-5.545, abs=1e-3)
    values = line_of(files / "nist_Misra1a.dat")[0].values
    assert (values["x"][0], values["y"][0], len(values["x"])) == (77.6, 10.07, 14)
