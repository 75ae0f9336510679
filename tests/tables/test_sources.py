import gzip
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from bayeswork import InputError, example
from bayeswork.tables import choose_xy, options, read_table, select, stream_blocks

SHAPES = {
    "hogg": (20, 6),
    "mcycle": (133, 2),
    "stars": (47, 2),
    "starsCYG": (47, 2),
    "galaxies": (82, 1),
    "geyser": (298, 2),
    "ratdiet": (39, 2),
}


@pytest.mark.parametrize(("name", "shape"), SHAPES.items())
def test_the_examples_are_whole_and_numeric(name, shape):
    assert example(name).select_dtypes("number").dropna().shape == shape


@pytest.mark.parametrize("file", ["geyser2_MASS.dat", "ratdiet_fields.dat"])
def test_the_examples_from_r_equal_another_copy(reference, file):
    other = np.loadtxt(reference / "data" / file, skiprows=1)
    np.testing.assert_array_equal(example("geyser" if "geyser" in file else "ratdiet"), other)


def test_the_source_gives_away_no_private_path(write, monkeypatch):
    path = write("x\n1\n")
    monkeypatch.chdir(path.parent)
    sources = [path, "./table.csv", "example:hogg2010", {"x": [1]}]
    assert [read_table(s).source for s in sources] == [
        "table.csv",
        "./table.csv",
        "example:hogg",
        "TABLE",
    ]


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz", "t.csv.bz2", "T.CSV"])
def test_every_file_type_gives_the_frame_that_was_saved(tmp_path, name):
    frame = example("hogg").assign(
        when=pd.date_range("2024-01-01", periods=20, freq="7h"), name='a "b",\tc', third=0.125
    )
    frame.loc[3, "rho_xy"] = np.nan
    path = tmp_path / name
    save = {".xlsx": frame.to_excel, ".parquet": frame.to_parquet}.get(path.suffix, frame.to_csv)
    save(path, index=False)
    pd.testing.assert_frame_equal(read_table(path).frame, frame)
    assert next(stream_blocks(path, ["rho_xy"])).dropped.tolist() == [4]


def test_a_workbook_gives_its_one_sheet_of_numbers(tmp_path):
    path, frame = tmp_path / "book.xlsx", pd.DataFrame({"x": [1.234, 2.345], "y": ["1,5", 4]})
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    assert read_table(path).frame.to_dict("list") == {"x": [1.234, 2.345], "y": [1.5, 4]}
    with pd.ExcelWriter(path, mode="a") as book:
        example("hogg").to_excel(book, sheet_name="More")
    with pytest.raises(InputError, match=r"'Data', 'More'. Name one with --sheet"):
        read_table(path)
    assert len(read_table(path, sheet="More")) == len(read_table(path, sheet=3)) == 20


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["température", "µ", "ÄÖÜ", "€", "T (°C) ± x²", "a–b"])
def test_text_from_windows_needs_no_option(read, encoding, name):
    table = read(f"{name};n\nµ;1\né;2\n".encode(encoding))
    assert table.frame.to_dict("list") == {name: ["µ", "é"], "n": [1, 2]}


def test_the_first_accent_may_come_late(read):
    table = read(("g,n\n" + "abcdefghijklmnopqrstuvwxyz,1\n" * 40_000 + "é,2\n").encode("cp1252"))
    assert table.frame["g"].iloc[-1] == "é"


def test_other_encodings_have_to_be_named(read):
    data = "température\n1\n".encode("utf-16-le")
    with pytest.raises(InputError, match="--encoding"):
        read(data)
    assert read(data, encoding="utf-16-le").names == ["température"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.xlsx", b"x,y\n1,2\n", "damaged"),
        ("t.parquet", b"x,y\n1,2\n", "damaged"),
        ("t.csv.gz", gzip.compress(b"x,y\n1,2\n" * 50, mtime=0)[:-12], "damaged"),
        ("t.xls", b"", "empty"),
        ("t.ods", b"x,y\n1,2\n", "damaged"),
        ("t.fits", b"x,y\n1,2\n", "damaged"),
        ("t.vot", b"<VOTABLE><STREAM href='data.bin'/></VOTABLE>", "only points to its data"),
        ("t.h5", b"", "Save it as"),
    ],
)
def test_an_unreadable_file_is_refused(write, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(write(content, name))


@pytest.mark.parametrize(
    ("source", "given", "cause"),
    [
        ("absent.csv", {}, "no file absent.csv"),
        (".", {}, "directory"),
        ("example:iris", {}, "Choose from: hogg"),
        (5, {}, "not int"),
        ({}, {}, "no columns"),
        ({"x": []}, {}, "no rows"),
        ({"x": [1, 2], "y": [1]}, {}, "'x' has 2, 'y' has 1"),
        ({"x": [1, 2], "y": 0.5}, {}, "one value a row"),
        ({"x": np.ones((2, 2))}, {}, "one value a row"),
        ({"x": pd.Series([1, 2]), "y": pd.Series([1, 2], index=[1, 0])}, {}, "paired two ways"),
        ({"x": [1]}, {"skip": 1}, "does not apply"),
        ("example:hogg", {"sheet": 1}, "does not apply"),
        ("example:hogg", {"separator": "ab"}, "separator must be"),
        ("example:hogg", {"decimal": ";"}, "decimal mark"),
        ("example:hogg", {"header": 0}, "True or False"),
        ("example:hogg", {"skip": -1}, "0 or more"),
        ("example:hogg", {"skip": 99}, "empty"),
        ("example:hogg", {"encoding": "zip"}, "Unknown encoding"),
    ],
)
def test_a_bad_source_or_option_is_refused(source, given, cause):
    with pytest.raises(InputError, match=cause):
        read_table(source, **given)


def test_a_table_past_a_limit_is_refused(read):
    with pytest.raises(InputError, match="limit of 2,000 columns"):
        read("1," * 3000 + "1\n")
    with pytest.raises(InputError, match="limit of 10,000,000 rows"):
        read("1\n" * 10_100_000)
    tall = {"x": np.zeros(options.MAX_ROWS + 1)}
    with pytest.raises(InputError, match="limit of 10,000,000 rows"):
        read_table(tall)
    assert next(stream_blocks(tall, None)).total == options.MAX_ROWS + 1


@pytest.mark.parametrize(
    "cells",
    [
        [1, None, 3],
        (1, "", "3"),
        [Decimal(1), pd.NA, 3.0],
        [1, np.ma.masked, 3],
        np.ma.array([1, -999, 3], mask=[0, 1, 0], dtype=">i2"),
        np.ma.array(["1", "bad", "3"], mask=[0, 1, 0]),
        np.array([1, np.nan, 3], ">f4"),
        np.array([1, np.nan, 3], np.longdouble),
        np.array([b"1", b"", b"3"]),
        np.array([1, 0, np.nan, 0, 3])[::2],
        pd.Series([1, None, 3], index=[7, 7, 2], dtype="Int8"),
        pd.Series([1, None, 3], dtype="float64[pyarrow]"),
        pd.Series([1, None, 3], dtype="Sparse[float]"),
        pd.Series(["1", None, "3"], dtype="category"),
    ],
)
def test_any_array_gives_contiguous_floats(cells):
    table = read_table({"x": pd.Series([4, 5, 6]), "y": cells})
    selection = select(table, choose_xy(table, None, None, None), min_rows=1)
    y = selection.values["y"]
    assert (y.tolist(), y.dtype, y.flags.c_contiguous) == ([1, 3], np.float64, True)
    assert selection.values["x"].tolist() == [4, 6]


def test_complex_numbers_are_refused():
    with pytest.raises(InputError, match="Row 1, column 'y'"):
        select(read_table({"y": np.array([1 + 2j])}), {"y": "y"}, min_rows=1)


def test_a_frame_may_have_any_names_and_any_index():
    frame = pd.DataFrame([[1, 2, 3]], columns=[2.5, "a", "a"], index=pd.Index([9], name="t"))
    table = read_table(frame)
    assert table.numeric_names() == ["2.5", "a (column 2)", "a (column 3)"]
    assert select(table, {"x": "t"}, min_rows=1).values["x"].tolist() == [9]
    assert read_table(table) is table
    for nameless, first in ((pd.DataFrame(np.ones((2, 3))), 0), (np.ones((2, 3)), 1)):
        chosen = choose_xy(read_table(nameless), None, None, None)
        assert list(chosen.values()) == [str(first + i) for i in range(3)]


def test_reading_imports_nothing_heavy_but_pandas():
    code = "import sys, bayeswork; bayeswork.example('hogg'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"scipy", "matplotlib", "numba", "pymc"}
    assert not (heavy | {"openpyxl", "xlrd", "astropy", "charset_normalizer"}) & set(modules)


@pytest.mark.parametrize(
    ("cells", "order"),
    [
        (pd.cut([15, 5, np.nan], [0, 5, 10, 20]), ["(0, 5]", "(5, 10]", "(10, 20]"]),
        (pd.PeriodIndex(["2024Q2", "2024Q1", None], freq="Q"), ["2024Q1", "2024Q2"]),
    ],
)
def test_bins_and_periods_are_categories_in_their_own_order(cells, order):
    table = read_table(pd.DataFrame({"y": [1, 2, 3], "g": pd.Categorical(cells)}))
    selection = select(table, {"group:g": "g"}, min_rows=1)
    assert table.numeric_names() == ["y"] and selection.orders["group:g"] == order
    assert selection.values["group:g"].tolist() == [order[-1], order[0]]
