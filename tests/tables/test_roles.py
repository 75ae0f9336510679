import numpy as np
import pytest

from bayeswork import InputError
from bayeswork.tables import choose_columns, choose_xy, choose_y, read_table


def named(*names):
    special = {"name": ["a", "b"], "date": ["2024-01-01", "2024-01-02"]}
    return read_table({name: special.get(name, [1.0, 2.0]) for name in names})


def test_a_column_is_found_by_name_then_position_then_any_case():
    table = named("2", "Flux", "b", "B")
    assert [table.column(c) for c in (2, "3", "flux", "B")] == ["2", "b", "Flux", "B"]
    for unknown in (0, 5, -1, "f"):
        with pytest.raises(InputError, match="The columns are '2', 'Flux', 'b', 'B'"):
            table.column(unknown)


@pytest.mark.parametrize(
    "error",
    [
        *("yerr", "y_err", "sigma_y", "e_y", "dy", "err", "Error", "sigma", "Sigma Y [m]"),
        *("se", "SEM", "stderr", "Std. Error", "y_se"),
    ],
)
def test_an_error_column_is_known_by_its_name(error):
    table = named("id", error, "y", "x", "xerr")
    assert choose_xy(table, None, None, None) == {"x": "x", "y": "y", "yerr": error}
    assert choose_xy(table, "id", "y", None) == {"x": "id", "y": "y", "yerr": error}
    assert choose_xy(table, None, None, "none") == {"x": "x", "y": "y"}
    assert choose_y(table, None, None) == {"y": "y", "yerr": error}


@pytest.mark.parametrize(
    ("names", "asked", "expected"),
    [
        (["name", "t", "v"], {}, ["t", "v"]),
        (["y", "t"], {}, ["t", "y"]),
        (["Y", "X"], {}, ["X", "Y"]),
        (["strain", "sigma"], {}, ["strain", "sigma"]),
        (["t", "e_flux", "flux"], {}, ["t", "flux", "e_flux"]),
        (["t", "flux [Jy]", "flux_err [Jy]"], {}, ["t", "flux [Jy]", "flux_err [Jy]"]),
        (["t", "flux", "err"], {"yerr": "none"}, ["t", "flux"]),
        (["t", "flux", "w"], {"yerr": "w"}, ["t", "flux", "w"]),
        (["date", "flux", "err"], {}, ["date", "flux", "err"]),
        (["flux", "date"], {}, ["date", "flux"]),
        (["x", "y", "sigma_y", "sigma_x"], {"x": "y", "y": "x"}, ["y", "x", "sigma_x"]),
        (["x", "y", "z", "sigma_y"], {"y": "z"}, ["x", "z"]),
        (["x", "y", "Se"], {}, ["x", "y"]),
        (["sex", "x", "y"], {"x": "y", "y": "x"}, ["y", "x"]),
        (["t", "MAG_AUTO", "MAGERR_AUTO"], {}, ["t", "MAG_AUTO", "MAGERR_AUTO"]),
        (["g", "t", "v"], {"taken": ["g", None]}, ["t", "v"]),
        (["x", "y", "err"], {"taken": ["err"]}, ["x", "y"]),
    ],
)
def test_x_and_y_are_guessed_when_there_is_one_reading(names, asked, expected):
    asked = {"x": None, "y": None, "yerr": None} | asked
    assert list(choose_xy(named(*names), **asked).values()) == expected


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a", "b", "c"], "--x and --y. The columns are 'a', 'b', 'c'"),
        (["a"], "--x and --y"),
        (["flux", "flux_err"], "--x and --y"),
        (["t", "t_err", "flux"], "--x and --y"),
        (["x", "y", "dy", "yerr"], "Any of 'dy', 'yerr'"),
        (["x", "y (stone)", "error (pebble)"], "not in the units"),
    ],
)
def test_any_other_table_is_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        choose_xy(named(*names), None, None, None)


def test_with_no_header_columns_go_by_position(read):
    three = read("1 2 3\n4 5 6\n")
    assert choose_xy(three, 1, 2, None) == {"x": "1", "y": "2", "yerr": "3"}
    assert choose_xy(three, None, None, "none") == {"x": "1", "y": "2"}
    assert choose_xy(three, 1, 3, None) == {"x": "1", "y": "3"}
    four = read("1 2 3 4\n4 5 6 7\n")
    assert choose_xy(four, None, None, None, taken=[1]) == {"x": "2", "y": "3", "yerr": "4"}
    with pytest.raises(InputError, match="With no header"):
        choose_xy(four, None, None, None)
    with pytest.raises(InputError, match="--y"):
        choose_y(read("1 2\n4 5\n"), None, None)


@pytest.mark.parametrize("seed", range(5))
def test_a_row_counter_is_not_taken_for_x(seed):
    rng = np.random.default_rng(seed)
    count, noise = np.arange(1, 31), rng.normal(size=30)
    for x in (rng.uniform(0, 10, 30), np.linspace(0, 10, 30)):
        for y in (2 * x + 5 + noise, 0.01 * (20 - x + noise), x - 5 + noise):
            with pytest.raises(InputError, match="--x 2 --y 3"):
                choose_xy(read_table(np.column_stack([count, x, y])), None, None, None)
    measured = np.column_stack([count, 2 * count + 0.3 * noise, rng.uniform(0.2, 0.4, 30)])
    assert list(choose_xy(read_table(measured), None, None, None).values()) == ["1", "2", "3"]


def test_the_only_measurement_is_y():
    assert choose_y(named("name", "mass", "mass_err"), None, None) == {
        "y": "mass",
        "yerr": "mass_err",
    }


def test_numeric_columns_include_spoilt_ones_and_leave_out_indexes(read):
    table = read(
        ",Unnamed: 0,a,b,c,name,empty\n0,0,1,2,1 kg,p,\n1,1,oops,3,2 kg,q,\n2,2,3,4,3 kg,r,\n"
    )
    assert choose_columns(table, None) == ["a", "b", "c"]
    assert choose_columns(table, ["B", 3]) == ["b", "a"]
    with pytest.raises(InputError, match="named twice"):
        choose_columns(table, ["a", 3])
    with pytest.raises(InputError, match="no column of numbers"):
        choose_columns(named("name"), None)
