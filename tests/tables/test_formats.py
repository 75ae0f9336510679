"""Random tables, written in each format and dialect, and what is particular to each format."""

import tracemalloc
import zipfile
from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars
import pytest
import xlwt
from astropy import units
from astropy.io import fits
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time
from odf import opendocument, table, text
from openpyxl.xml.constants import SHARED_STRINGS

from bayeswork import InputError
from bayeswork.tables import read_table, select, stream_blocks

WORKBOOKS = [".xlsx", ".xls", ".ods"]


class Percent(float):
    """To be saved in a cell that shows it as a percentage."""


def save_sheet(path, rows, merged=(), hidden=()):
    """`merged` has a first row, a last row and a column, and `hidden` has rows, all from 0."""
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell in (cell for row in book.active.rows for cell in row):
            if isinstance(cell.value, Percent):
                cell.number_format = "0.0%"
        for first, last, column in merged:
            book.active.merge_cells(None, first + 1, column + 1, last + 1, column + 1)
        for row in hidden:
            book.active.row_dimensions[row + 1].hidden = True
    elif path.suffix == ".xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("Data")
        forms = {datetime: "yyyy-mm-dd hh:mm", time: "hh:mm", timedelta: "[h]:mm", Percent: "0%"}
        for i, row in enumerate(rows):
            for j, value in enumerate(row):
                style = xlwt.easyxf(num_format_str=forms.get(type(value), "General"))
                if value is not None:
                    days = isinstance(value, timedelta)
                    sheet.write(i, j, value / timedelta(1) if days else value, style)
            sheet.row(i).hidden = i in hidden
        sheet.merged_ranges.extend((first, last, j, j) for first, last, j in merged)
    else:
        book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Data")
        spans = {(first, j): last - first + 1 for first, last, j in merged}
        for i, row in enumerate(rows):
            line = table.TableRow(visibility="filter" if i in hidden else "visible")
            for j, value in enumerate(row):
                cell = table.TableCell(numberrowsspanned=spans.get((i, j), 1), **ods_value(value))
                if value is not None:
                    cell.addElement(text.P(text=str(value)))
                line.addElement(cell)
            sheet.addElement(line)
        book.spreadsheet.addElement(sheet)
    book.save(str(path))
    return path


def ods_value(value):
    match value:
        case Percent():
            return {"valuetype": "percentage", "value": repr(value)}
        case int() | float():
            return {"valuetype": "float", "value": repr(value)}
        case datetime():
            return {"valuetype": "date", "datevalue": value.isoformat()}
        case time():
            return ods_value(timedelta(hours=value.hour))
        case timedelta():
            return {"valuetype": "time", "timevalue": f"PT{value // timedelta(hours=1)}H00M00S"}
    return {}


def rewrite(path, changes):
    """Replace text in all the parts of a zipped workbook, as another program would write it."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in changes.items():
        assert any(old in part for part in parts.values()), old
        parts = {name: part.replace(old, new) for name, part in parts.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return path


def as_text(**dialect):
    return lambda frame, path: frame.to_csv(path, index=False, **dialect)


def as_sheet(frame, path):
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    save_sheet(path, [list(frame), *rows])


def by_astropy(form):
    return lambda frame, path: Table.from_pandas(frame).write(path, format=form)


WRITERS = {
    "commas.csv": as_text(),
    "quoted.csv.gz": as_text(quoting=1, lineterminator="\r\n"),
    "german.csv": as_text(sep=";", decimal=",", encoding="cp1252", na_rep="#NV"),
    "unicode.txt": as_text(sep="\t", encoding="utf-16"),
    "spaces.dat": as_text(sep=" ", na_rep="nan"),
    "bars.txt": as_text(sep="|", na_rep="--"),
    **{f"t{suffix}": as_sheet for suffix in WORKBOOKS},
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "astropy.parquet": by_astropy("parquet"),
    "t.fits": by_astropy("fits"),
    "t.fits.gz": by_astropy("fits"),
    "t.vot": by_astropy("votable"),
    **{f"{form}.txt": by_astropy(f"ascii.{form}") for form in ("ecsv", "mrt", "ipac", "rdb")},
    **{f"{form}.tex": by_astropy(f"ascii.{form}") for form in ("latex", "aastex")},
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("file", WRITERS)
def test_a_random_table_reads_back_as_it_was_written(tmp_path, file, seed):
    rng = np.random.default_rng([seed, *file.encode()])
    rows = rng.integers(4, 30)
    columns = {
        "name": rng.choice(["alpha", "b2", "Vega"], rows),
        "count": rng.integers(-999, 999, rows),
        "flux": (1e3 * rng.normal(size=rows)).round(4),
        "gaps": np.where(np.arange(rows) % 3 == 1, np.nan, rng.uniform(size=rows).round(5)),
    }
    frame = pd.DataFrame(columns)[rng.permutation(list(columns))]
    WRITERS[file](frame, tmp_path / file)
    found = read_table(tmp_path / file)
    pd.testing.assert_frame_equal(found.frame, frame, check_dtype=False, check_exact=True)
    assert found.notes == ()
    streamed = [block.values["1"] for block in stream_blocks(tmp_path / file, ["gaps"])]
    assert np.concatenate(streamed).tolist() == frame["gaps"].dropna().tolist()


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_a_sheet_as_people_lay_it_out(tmp_path, suffix):
    rows = [
        ["Private title"],
        [],
        ["lab", "when", "elapsed", "Höhe", "Höhe_err"],
        [None, None, None, "m", "mm"],
        ["#1", datetime(2024, 1, 1), time(12), 1.234, 100],
        [None, datetime(2024, 1, 2, 6), timedelta(hours=24), 2.345, 200],
        ["# a remark"],
        ["B", datetime(2024, 1, 4), timedelta(hours=60), "3,5", 300],
        ["Total", None, None, 7.079],
    ]
    path = save_sheet(tmp_path / f"t{suffix}", rows, merged=[(2, 3, 0), (4, 5, 0)], hidden=[5])
    roles = {"group": "lab", "x:when": 2, "x:elapsed": 3, "y": "Höhe", "yerr": 5}
    selection = select(read_table(path), roles, min_rows=1)
    assert selection.values["group"].tolist() == ["#1", "#1", "B"]
    assert selection.values["x:when"].tolist() == [0, 1.25, 3]
    assert selection.values["x:elapsed"].tolist() == [0, 0.5, 2]
    assert selection.values["y"].tolist() == [1.234, 2.345, 3.5]
    assert selection.values["yerr"] == pytest.approx([0.1, 0.2, 0.3])
    notes = " ".join(selection.warnings)
    assert all(f"line {number}" in notes for number in (1, 4, 6, 9))
    assert "Private" not in notes
    assert "7.079" not in notes


@pytest.mark.parametrize("suffix", [*WORKBOOKS, ".csv"])
@pytest.mark.parametrize(
    "top",
    [
        [["dose\n(mg)", "flux\n(Jy)"]],
        [["dose\n\n(mg)\n", "flux \r\n(Jy)"]],
        [["dose", "flux"], ["(mg\n)", "Jy\n"]],
        [["Run 5\nby\nAnn", None], ["dose (mg)", "flux (Jy)"]],
    ],
)
def test_line_breaks_above_the_data_lose_no_row(tmp_path, suffix, top):
    path, data = tmp_path / f"t{suffix}", [[n, n + 0.5] for n in range(8)]
    if suffix == ".csv":
        pd.DataFrame(top + data).to_csv(path, header=False, index=False)
    else:
        save_sheet(path, top + data)
    found = read_table(path)
    assert found.frame.to_numpy().tolist() == data
    assert [found.unit(name) for name in found.names] == ["mg", "Jy"]
    assert all(name == " ".join(name.split()) for name in found.names)


@pytest.mark.parametrize("suffix", WORKBOOKS)
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["y [g]", "e [%]"], [200, Percent(0.07)]], [200, 14]),
        ([["y [g]", "e"], [200, Percent(0.07)]], [200, 14]),
        ([["y", "e"], ["g", "%"], [200, Percent(0.07)]], [200, 14]),
        ([["y [%]", "e [%]"], [Percent(0.07), 2]], [7, 2]),
        ([["y [%]", "e"], [40, Percent(0.02)]], [40, 2]),
        ([["y", "e"], [Percent(0.4), Percent(0.02)]], [0.4, 0.02]),
        ([["y", "e [%]"], [Percent(0.4), Percent(0.02)]], [0.4, 0.02]),
        ([["y", "e"], [Percent(0.4), 0.02]], [0.4, 0.02]),
    ],
)
def test_cells_that_show_percentages(tmp_path, suffix, rows, expected):
    found = read_table(save_sheet(tmp_path / f"t{suffix}", rows))
    values = select(found, {"y": 1, "yerr": 2}, min_rows=1).values
    assert [values["y"][0], values["yerr"][0]] == pytest.approx(expected)


@pytest.mark.parametrize("form", ["0.0&quot;%&quot;", r"0.0\%"])
def test_a_percent_sign_that_is_only_text_does_not_multiply(tmp_path, form):
    path = save_sheet(tmp_path / "t.xlsx", [["x", "y [%]"], [1, Percent(5)]])
    assert read_table(rewrite(path, {"0.0%": form})).frame["y [%]"].tolist() == [5]


def test_a_strict_workbook_has_its_dates_and_durations_as_iso_text(tmp_path):
    path = save_sheet(tmp_path / "t.xlsx", [["when", "span"], [11, 21], [12, 22]], hidden=[2])
    cells = {11: "2024-01-01", 12: "2024-01-02T06:00:00", 21: "PT1H0M36.00000S", 22: "P1DT2H30M"}
    changes = {f't="n"><v>{n}<': f't="d"><v>{iso}<' for n, iso in cells.items()} | {
        f"schemas.openxmlformats.org/{part}/2006/": f"purl.oclc.org/ooxml/{part}/"
        for part in ("spreadsheetml", "officeDocument", "drawingml")
    }
    selection = select(read_table(rewrite(path, changes)), {"x:a": 1, "x:b": 2}, min_rows=1)
    assert selection.values["x:a"].tolist() == [0, 1.25]
    assert 24 * selection.values["x:b"] == pytest.approx([0, 26.5 - 1.01])
    assert "line 3" in selection.warnings[0]


def test_a_workbook_may_list_shared_strings_that_it_lacks(tmp_path):
    path = save_sheet(tmp_path / "t.xlsx", [[1, 2.5], [2, 3.5]])
    listed = f'<Override PartName="/xl/absent.xml" ContentType="{SHARED_STRINGS}"/>'
    rewrite(path, {"</Types>": f"{listed}</Types>"})
    assert read_table(path).frame["2"].tolist() == [2.5, 3.5]


@pytest.mark.parametrize(("shown", "value"), [("Err:502", np.nan), ("#NV", np.nan), ("#0", 0)])
def test_an_ods_formula_that_failed_is_known_by_its_text(tmp_path, shown, value):
    path = save_sheet(tmp_path / "t.ods", [["x", "y|(m)"], [1, 0], [2, 3]])
    changes = {
        'office:value="0"': 'office:value="0" table:formula="of:=A1"',
        ">0<": f">{shown}<",
        "|": "<text:line-break/>",
    }
    np.testing.assert_equal(read_table(rewrite(path, changes)).frame["y (m)"].tolist(), [value, 3])


def test_a_stray_cell_or_a_huge_merge_takes_no_memory(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1, 2], [3, 4]):
        book.active.append(row)
    book.active.merged_cells.add("D1:XFD1048576")
    book.active["C1048576"] = "stray"
    book.save(tmp_path / "near.xlsx")
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "far.xlsx")
    tracemalloc.start()
    assert read_table(tmp_path / "near.xlsx").frame["y"].dropna().tolist() == [2, 4]
    with pytest.raises(InputError, match=r"Line 1048576 .* limit of 2,000 columns"):
        read_table(tmp_path / "far.xlsx")
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert most < 20e6


def test_tables_in_memory_keep_their_masks_and_units():
    columns = {
        "t": Time(["2024-01-01", "2024-01-02", "2024-01-04"]),
        "flux": MaskedColumn([1, -999, 3], mask=[0, 1, 0], unit="Jy"),
        "e_flux": [500.0, 500, 250] * units.mJy,
        "spectrum": np.ones((3, 4)),
    }
    for kind in (Table, QTable):
        found = read_table(kind(columns))
        selection = select(found, {"x": "t", "y": "flux", "yerr": "e_flux"}, min_rows=1)
        assert [v.tolist() for v in selection.values.values()] == [[0, 3], [1, 3], [0.5, 0.25]]
        assert selection.units == {"x": "d", "y": "Jy", "yerr": "Jy"}
        with pytest.raises(InputError, match="'an array' is not a number"):
            select(found, {"y": "spectrum"}, min_rows=1)
    found = read_table(polars.DataFrame({"y": [1, None, 3]}))
    assert select(found, {"y": "y"}, min_rows=1).values["y"].tolist() == [1, 3]


def test_one_of_several_fits_tables_has_to_be_named(tmp_path):
    tables = [fits.BinTableHDU(Table({"y": [[n, 5.0]]}), name=f"T{n}") for n in (1, 2)]
    fits.HDUList([fits.PrimaryHDU(), *tables]).writeto(tmp_path / "t.fits")
    with pytest.raises(InputError, match=r"'T1', 'T2'\. Name one with --sheet"):
        read_table(tmp_path / "t.fits")
    assert read_table(tmp_path / "t.fits", sheet="T2").frame["y"].tolist() == [2, 5]


def test_the_nulls_of_a_binary_fits_table_are_stored_values(tmp_path):
    stored = np.array([5, -99, 1], "i2")
    columns = [fits.Column(name, "I", null=-99, array=stored) for name in ("offset", "unsigned")]
    unit = fits.BinTableHDU.from_columns([*columns, fits.Column("flag", "L", array=[1, 1, 1])])
    unit.writeto(path := tmp_path / "t.fits")
    path.write_bytes(path.read_bytes().replace(b"\xff\x9dT", b"\xff\x9d\0"))
    fits.setval(path, "TZERO1", value=-100, ext=1)
    fits.setval(path, "TZERO2", value=32768, ext=1)
    expected = [[-95, 32773, 1], [np.nan] * 3, [-99, 32769, 1]]
    np.testing.assert_equal(read_table(path).frame.astype(float).to_numpy(), expected)


@pytest.mark.parametrize("kind", ["u1", "i2", "u2", "u4", "i8", "f4"])
def test_a_mask_that_astropy_wrote_to_fits_is_read_back(tmp_path, kind):
    path = tmp_path / "t.fits"
    Table({"y": MaskedColumn([0, 1, 2], mask=[0, 1, 0], dtype=kind)}).write(path)
    np.testing.assert_equal(read_table(path).frame["y"].tolist(), [0, np.nan, 2])


@pytest.mark.parametrize("null", ["-99", "NULL", "*"])
@pytest.mark.parametrize("form", ["I4", "F4.1"])
def test_the_nulls_of_a_fits_ascii_table(tmp_path, form, null):
    column = fits.Column("y", "A4", array=["0", null, "", "12"], ascii=True)
    fits.TableHDU.from_columns([column]).writeto(path := tmp_path / "t.fits")
    content = path.read_bytes().replace(b"'A4  ", f"'{form:4}".encode())
    path.write_bytes(content.replace(b"TTYPE1  = 'y   ", f"TNULL1  = '{null:4}".encode()))
    fits.setval(path, "TTYPE1", value="y", ext=1)
    np.testing.assert_equal(read_table(path).frame["y"].tolist(), [0, np.nan, np.nan, 12])


def test_an_ipac_null_is_compared_as_a_number(read):
    top = "|x     |y     |\n|double|double|\n|      |      |\n|null  |-99   |\n"
    frame = read(f"{top} 1.0    -99.00\n null   3.0\n").frame
    np.testing.assert_equal(frame.to_numpy(), [[1, np.nan], [np.nan, 3]])


@pytest.mark.parametrize(
    ("null", "cell"),
    [
        ("?=99.9", "99.9"),
        ("*[0/20]?=-9", "-9.0"),
        ("[0, 20] ?=0", " 0.0"),
        ("*?=-", "  --"),
        ("", "    "),
    ],
)
def test_a_catalogue_is_read_with_the_readme_beside_it(write, null, cell):
    rule = "-" * 80
    write(
        f"Byte-by-byte Description of file: table1.dat\n{rule}\n"
        f"   Bytes Format Units   Label     Explanations\n{rule}\n"
        "   1-  3  F3.1  d       P         Period\n"
        f"   4-  7  F4.1  mag     V         {null} Magnitude\n{rule}\n",
        "ReadMe",
    )
    found = read_table(write(f"1.512.5\n2.5{cell}\n3.510.0\n", "table1.dat"))
    selection = select(found, {"x": "P", "y": "V"}, min_rows=1)
    assert (selection.values["y"].tolist(), selection.labels["y"]) == ([12.5, 10], "V [mag]")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (r"\textendash{}1.5", -1.5),
        (r"--1.5", -1.5),
        (r"\phantom{0}\textbf{1\,234}", 1234),
        (r"\textcolor{red}{\bf2}", 2),
        (r"2\texttimes10\textsuperscript{\textminus3}", 0.002),
        (r"\textless{}0.5", "<0.5"),
        (r"12\textpm{}3", "12±3"),
        (r"15\textsuperscript{1}", "15^1"),
        (r"1\textonehalf", r"1\textonehalf"),
        (r"\textasciitilde{}5", r"\textasciitilde5"),
    ],
)
def test_a_latex_cell_is_read_as_it_prints_or_stays_text(read, cell, value):
    found = read(f"\\begin{{tabular}}{{cc}}\nx & y \\\\\n1 & {cell} \\\\\n\\end{{tabular}}")
    assert found.frame["y"].tolist() == [value]


def test_a_latex_unit_is_read_as_it_prints_or_refused(read):
    def error(unit):
        rows = rf"y (km/s) & e ({unit}) \\" + "\n1 & 2\n"
        found = read(f"\\begin{{tabular}}{{cc}}\n{rows}\\end{{tabular}}")
        return select(found, {"y": 1, "yerr": 2}, min_rows=1).values["yerr"][0]

    assert error(r"m\,s$^{-1}$") == pytest.approx(2e-3)
    assert error(r"$\mu{}$m/s") == pytest.approx(2e-9)
    with pytest.raises(InputError, match="same unit"):
        error(r"\si{\metre\per\second}")


def test_latex_cells_lose_their_markup(read):
    found = read(
        r"""\begin{tabular}{lrr}
        \toprule
        Star & $t$ & Flux \\ \hline
         & (d) & (mJy) \\
        \midrule
        A & $-$1.5 & $<0.5$ \\ % a remark
        B & 2 & \ldots \\
        C & $3$ & $2\times10^{3}$ \\
        \bottomrule
        \end{tabular}"""
    )
    selection = select(found, {"x": "t", "y": "Flux"}, min_rows=1, limits=True)
    assert [v.tolist() for v in selection.values.values()] == [[-1.5, 3], [0.5, 2000], [1, 0]]
    assert selection.units == {"x": "d", "y": "mJy"}
    with pytest.raises(InputError, match="Add a row of names"):
        read("\\begin{tabular}{cc}\n1 & 3.3 \\\\\n2 & 5.1\n\\end{tabular}")
