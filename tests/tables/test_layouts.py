"""One small table, saved in the ways that people and programs save it."""

import random
import re
from contextlib import suppress

import numpy as np
import pytest

from bayeswork import InputError
from bayeswork.tables import choose_xy, select, stream_blocks

VALUES = {"x": [1, 2, 3, 4], "y": [2.5, -4.25, 6, 8.125], "yerr": [0.5, 0.5, 1, 0.25]}
ROWS = "1,2.5,0.5\n2,-4.25,0.5\n3,6,1\n4,8.125,0.25\n"
CSV = f"x,y,yerr\n{ROWS}"
SPACED = ROWS.replace(",", "  ")


def each(form, rows=ROWS):
    return "".join(form.format(line, n=n) + "\n" for n, line in enumerate(rows.splitlines(), 1))


NAMED = {
    "commas": CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no last line end": CSV.strip(),
    "byte-order mark": f"\ufeff{CSV}",
    "dos end mark": f"{CSV}\x1a",
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CSV.replace(",", "\t").replace(".", ","),
    "decimal commas and spaces": CSV.replace(",", " ").replace(".", ","),
    "quoted decimal commas": each('"{}"', CSV.replace(",", '"|"').replace(".", ",")).replace(
        "|", ","
    ),
    "tabs": CSV.replace(",", "\t"),
    "tabs that line up": "x\ty\tyerr\n" + ROWS.replace(",", "\t").replace("\t6", "\t\t6"),
    "tabs and spaces": "x y\tyerr\n1 2.5\t0.5\n2 -4.25\t0.5\n3 6\t1\n4 8.125\t0.25\n",
    "tabs in the header only": f"x\ty\tyerr\n{SPACED}",
    "spaces": each("   {} ", CSV.replace(",", "   ")),
    "padded commas": CSV.replace(",", " , "),
    "all quoted": each('"{}"', CSV.replace(",", '","')),
    "all quoted and padded": each('"{}"', CSV.replace(",", '" , "')),
    "comment header": f"# made by a script\n# x y yerr\n{SPACED}",
    "comment header and commas": f"# x y yerr\n{ROWS}",
    "comment header with commas": f"#x,y,yerr\n{ROWS}",
    "comment header with units": f"# x y yerr\n# s m m\n# -- --- ---\n{SPACED}",
    "comment header, then a remark": f"# columns: x y yerr\n# Source: the lab\n{SPACED}",
    "percent header": f"% x y yerr\n{SPACED}",
    "comments between rows": CSV.replace("3,6", '# a 12" remark, with a comma\n3,6'),
    "comments after values": CSV.replace("3,6,1", "3,6,1 # cloudy, redo"),
    "comments after spaced values": "x y yerr\n" + each("{} # point {n}", SPACED),
    "title": f"Run 5 of 12 March\n\n{CSV}",
    "title with as many words": f"My nice data\nx y yerr\n{SPACED}",
    "padded title": f"Results,,\n,,\n{CSV}",
    "group names": f"Input,Output,\n{CSV}",
    "sep line": "sep=;\n" + CSV.replace(",", ";"),
    "instrument settings": f"Model,DS1054\nGain,5\nPoints,4\nDate,2024-01-01\n\n{CSV}",
    "padded settings": f"Model,DS1054,\nGain,5,\nPoints,4,\n{CSV}",
    "units": f"x,y,yerr\ns,km/s,km/s\n{ROWS}",
    "strange units": f"x,y,yerr\nfurlong,stone,pebble\n{ROWS}",
    "some units": f"x,y,yerr\n,[m],\n{ROWS}",
    "dashes for units": f"x,y,yerr\n,-,-\n{ROWS}",
    "vizier": f"#RESOURCE=1\n\nx,y,yerr\nd,mag,mag\n-----,---,---\n{ROWS}".replace(",", "\t"),
    "empty rows": CSV.replace("3,6", "\n  \n,,\n3,6") + ",,\n\n",
    "comma ends data rows": "x,y,yerr\n" + each("{},"),
    "comma ends every row": each("{},", CSV),
    "empty first column": each(",{}", CSV),
    "R write.table": '"x" "y" "yerr"\n' + each('"{n}" {}', SPACED),
    "R write.table unquoted": "x y yerr\n" + each("{n} {}", SPACED),
    "R write.table commas": "x,y,yerr\n" + each("r{n},{}"),
    "R write.csv": '"","x","y","yerr"\n' + each('"{n}",{}'),
    "pandas index": ",x,y,yerr\n" + each("{n},{}"),
    "topcat ascii": "#  x  y  yerr  name\n" + each('  {}  "NGC {n}"', SPACED),
    "topcat text": "+---+---+\n" + each("| {} |", CSV.replace(",", " | ")) + "+---+---+\n",
    "markdown": "```\n|x|y|yerr|\n|---|---|---|\n" + each("|{}|", ROWS.replace(",", "|")) + "```",
    "footer": f"{CSV}\nExported by the logger\n(c) The lab\n",
    "spaced footer": f"x y yerr\n{SPACED}End of data\n",
    "count footer": f"{CSV}Rows: 4\n",
    "totals": "name,x,y,yerr\n" + each("s{n},{}") + "Total,10,12.375,2.25\n",
    "quoted labels": "name,x,y,yerr\n" + each('"a, ""b""\nc {n}",{}'),
    "error cell starts a row": "name,x,y,yerr\n" + each("#N/A,{}"),
    "hash in a label": "name,x,y,yerr\n" + each("Sample #{n},{}"),
    "semicolons in a label": "name,x,y,yerr\n" + each("a;b,{}"),
    "lists in a label": "x,y,yerr,name\n" + each("{},a;{n};b"),
    "commas in a spaced label": "x y yerr name\n" + each("{} a,{n}", SPACED),
    "numbers in a tabbed label": "name\tx\ty\tyerr\n" + each("NGC {n}\t{}").replace(",", "\t"),
    "header parted by spaces only": f"x y yerr\n{ROWS}",
    "header parted by commas only": f"x, y, yerr\n{SPACED}",
    "remarks on some rows": "x,y,yerr,remark\n" + ROWS.replace("3,6,1", "3,6,1,cloudy"),
    "every label starts with #": "name,x,y,yerr\n" + each("#{n},{}"),
    "every spaced label starts with #": "name x y yerr\n" + each(" #A{n} {}", SPACED),
    "some labels start with #": "name,x,y,yerr\n" + each("#{n},{}").replace("#3", "blank"),
    "a row commented out": CSV.replace("3,6", "#9,9,9\n3,6"),
    "a labelled row commented out": "name,x,y,yerr\n#s9,9,9,9\n" + each("s{n},{}"),
    "sentence over a comment header": f"# y vs x\n# x y yerr\n# Second good run\n{SPACED}",
    "header after a label": f"Data:   x  y  yerr\n{SPACED}",
    "typographic minus": CSV.replace("-", "−"),
}
NAMELESS = {
    "commas": ROWS,
    "spaces": SPACED,
    "comma ends rows": each("{},"),
    "decimal commas": ROWS.replace(",", ";").replace(".", ","),
    "comment": f"# Written by the logger on Monday\n{SPACED}",
    "title": f"Results of the second run\n{SPACED}",
    "comment with as many words": f"# y vs x\n{SPACED}",
    "title with as many words": f"y against x\n{SPACED}",
    "title with a number": f"Run 5\n{SPACED}",
    "padded title": f"Results,,\n{ROWS}",
    "fortran": " 1. 0.25D+01 .5\n 2. -0.425d1 5.0D-01\n 3. +6.0 0.1+001\n 4. 8.125E0 .25\n",
}


@pytest.mark.parametrize(
    ("text", "names"),
    [pytest.param(text, list(VALUES), id=form) for form, text in NAMED.items()]
    + [pytest.param(text, list("123"), id=f"no header, {form}") for form, text in NAMELESS.items()],
)
def test_every_form_gives_the_same_rows(read, write, text, names):
    table = read(text)
    selection = select(table, choose_xy(table, None, None, None), min_rows=1)
    assert list(selection.names.values()) == names
    assert {role: column.tolist() for role, column in selection.values.items()} == VALUES
    assert selection.total == 4
    blocks = list(stream_blocks(write(text), None))
    assert list(blocks[0].names.values()) == names
    assert np.concatenate([block.values["2"] for block in blocks]).tolist() == VALUES["y"]


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("title", "Skipped line 1 above the table."),
        ("units", "Skipped line 2 as a row of units."),
        ("footer", "Skipped lines 7 and 8 below the table."),
        ("totals", "Skipped line 6 below the table."),
        ("a row commented out", "Skipped line 4, commented out with #."),
        ("a labelled row commented out", "Skipped line 2, commented out with #."),
    ],
)
def test_what_is_skipped_is_named_by_number_and_never_quoted(read, form, note):
    (warning,) = select(read(NAMED[form]), {"x": "x"}, min_rows=1).warnings
    assert warning.partition(" If ")[0] == note


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("time (s)  flux [erg/s]\n1 2\n3 4\n", ["time (s)", "flux [erg/s]"]),
        ("body mass   brain mass\n1 2\n3 4\n", ["body mass", "brain mass"]),
        ("time,flux\nd,Jy\n1,2\n3,4\n", ["time", "flux"]),
        ("My data\nt V\n1 2\n3 4\n", ["t", "V"]),
        ("$ per kg\n1\n3\n", ["$ per kg"]),
        ("Galaxies\nvelocity\nkm/s\n1\n3\n", ["velocity"]),
        ('"flux\n(Jy)",=1+1\n1,2\n3,4\n', ["flux (Jy)", "=1+1"]),
        ("<b>x</b>,température,Na\n1,2,0\n3,4,0\n", ["<b>x</b>", "température", "Na"]),
        ("% change,2theta\n1,2\n3,4\n", ["% change", "2theta"]),
        ("x,y,y,\n1,2,3,4\n3,4,5,6\n", ["x", "y (column 2)", "y (column 3)", "4"]),
    ],
)
def test_names_are_as_typed(read, text, names):
    table = read(text)
    assert table.names == names
    assert table.frame.iloc[:, 0].tolist() == [1, 3]


@pytest.mark.parametrize("first", ["NA,NA", "1,", "<0.5,2", "12 kg,<3"])
@pytest.mark.parametrize("header", ["", "x,y\n"])
def test_an_odd_first_row_is_not_lost(read, header, first):
    assert len(read(f"{header}{first}\n2,3\n4,5\n6,7\n")) == 4


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("x,y\nERR,2\n2,3\n4,5\n", 1),
        ("x,y\n2,3\n4,5\nERR,2\n", 3),
        ("x,y\n2,3\n4,5\nERR,ERR\n", 3),
        ("x,y\n2,3\n4,5\nx,y\n6,7\n", 3),
        ("name,x\na,3\nb,5\nc,lost\n", 3),
        ("x\n2\n4\nERR\n", 3),
        ("x\nERR\n2\n4\n", 1),
        ("x\n12 kg\n13 kg\n", 1),
        ("x\n2\n12 kg\n4\n", 2),
    ],
)
def test_a_bad_row_is_not_taken_for_a_title_or_footer(read, text, row):
    with pytest.raises(InputError, match=f"Row {row}, column 'x'"):
        select(read(text), {"x": "x"}, min_rows=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("# nothing\n\n", "empty"),
        (",,\n,,\n", "empty"),
        ("x,y\n", "no rows"),
        ("y value x value\n1 2\n3 4\n", "4 names, but the rows below have 2"),
        ("x,y\n1,2\n3,4\n\na,b,c\n1,2,3\n4,5,6\n", "another table starts after line 3"),
        ("x y e\n1 2 3\n4 5\n6 7 8\n", "Line 3, '4 5', has 2 fields, but the table has 3"),
        ("x,y\n1,2\n3,1,234.5\n6,7\n", "Line 3.* has 3 fields"),
        ("x,y\n1,1,234.5\n1,2,234.5\n6,7,234.5\n", "2 names, but the rows below have 3"),
        ("x y\n1 20.5 0.3\n2 21.7 0.2\n3 22.1 0.4\n", "either the first column or the last"),
        ("name,y\na,20.5,1\nb,21.7,0\n", "2 names, but the rows below have 3"),
        ("name x y\nNGC 1 2 3\nNGC 2 4 5\n", "3 names, but the rows below have 4"),
        ('x,n\n1,a\n2,"b\n3,c\n4,d\n', "Line 3 has a quotation mark"),
    ],
)
def test_a_refusal_names_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "option", "options", "columns"),
    [
        ("t,450\n1,2\n3,4\n", "--header", {"header": True}, {"t": [1, 3], "450": [2, 4]}),
        (
            "0,1\n.5,.5\n.5,.5\n",
            "--no-header",
            {"header": False},
            {"1": [0, 0.5, 0.5], "2": [1, 0.5, 0.5]},
        ),
        ("v\n1,5\n1,25\n", "--decimal", {"decimal": ","}, {"v": [1.5, 1.25]}),
        ("v\n9,172\n9,350\n", "--decimal", {"decimal": "."}, {"v": [9172, 9350]}),
        ("Title\n1,5\n1,25\n", "--separator", {"separator": "comma"}, {"1": [1, 1], "2": [5, 25]}),
        (
            "My data\n.5 1 2\n.7 3 4\n",
            "--skip 1",
            {"skip": 1},
            {"1": [0.5, 0.7], "2": [1, 3], "3": [2, 4]},
        ),
    ],
)
def test_a_two_way_file_names_the_option_that_settles_it(read, text, option, options, columns):
    with pytest.raises(InputError, match=option):
        read(text)
    table = read(text, **options)
    assert table.frame.to_dict("list") == columns
    assert select(table, {"y": 1}, min_rows=1).record().read == options


def test_a_bad_first_cell_of_a_single_column_is_not_its_name(read):
    with pytest.raises(InputError, match="Row 1, column 'speed': 'about 5'"):
        select(read("speed\nabout 5\n6\n7\n"), {"y": 1}, min_rows=1)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text_is_read_or_refused_but_never_crashes(read, seed):
    rng = random.Random(seed)
    for _ in range(100):
        text = list(rng.choice([*NAMED.values(), *NAMELESS.values()]))
        for _ in range(rng.randint(1, 8)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.choice([0, 1, 9])] = rng.choice(
                [*',;|\t\n "#-.:ax1', "", "1/2/2024"]
            )
        with suppress(InputError):
            table = read("".join(text))
            assert table.frame.shape == (len(table), len(table.names))
            selection = select(table, choose_xy(table, None, None, None), min_rows=1)
            assert all(np.isfinite(values).all() for values in selection.values.values())


@pytest.mark.parametrize(
    "line",
    ["The setting was left at {n}", "Key{n},{n}", "gain {n} at offset 5", "no digits here"],
)
@pytest.mark.parametrize("count", [40, 500])
@pytest.mark.parametrize("table", [CSV + ROWS, f"x y yerr\n{SPACED * 2}", ROWS * 2])
def test_a_long_preamble_is_passed_over_or_the_advice_works(read, line, count, table):
    text = each(line, "\n" * count) + table
    try:
        found = read(text)
    except InputError as error:
        found = read(text, skip=int(re.findall(r"--skip (\d+)", str(error))[-1]))
    selection = select(found, choose_xy(found, None, None, None), min_rows=1)
    assert selection.values["y"].tolist() == VALUES["y"] * 2
    assert found.has_header == table.startswith("x")


def test_a_group_called_total_is_data(read):
    assert len(read("kind,y\npart,1\ntotal,2\npart,3\ntotal,4\n")) == 4
