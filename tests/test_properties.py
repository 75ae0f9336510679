"""Six changes to a table that must not change the answer, for every command that takes one."""

import csv
import re
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from html import escape
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from simulated import line

import bayeswork


@dataclass(frozen=True)
class Number:
    """A result, with its uncertainty and its dimensions: powers of x and y, and its origin."""

    value: float
    error: float
    x: int = 0
    y: int = 0
    origin: str = ""


@dataclass(frozen=True)
class Command:
    table: dict
    run: Callable  # Of a table and its names for x and y.
    read: Callable  # A record to (numbers, things that must be equal, a per-row list or None).
    noise: float  # Allowed for Monte Carlo error, in each number's uncertainty.


def read_fit(record):
    model = record["models"][record["best"]]
    slope, height = (model["parameters"][name] for name in ("slope", "height"))
    numbers = [
        Number(slope["median"], slope["sd"], x=-1, y=1),
        Number(height["median"], height["sd"], y=1, origin="y"),
    ]
    flags = [p if p is None else p > 0.5 for p in model["p_outlier"]]
    return numbers, (record["best"], record["trusted"]), flags


def read_cluster(record):
    numbers = [
        Number(
            part["mean"][axis],
            np.sqrt(part["covariance"][axis][axis] / part["count"]),
            **{name: 1},
            origin=name,
        )
        for axis, name in enumerate("xy")
        for part in record["components"]
    ]
    return numbers, (record["k"], len(record["kde"]["maxima"]), record["trusted"]), record["labels"]


def read_smooth(record):
    (curve,) = record["curves"]
    numbers = [Number(curve["y"][i], curve["se"][i], y=1, origin="y") for i in (0, 300, 999)]
    return numbers, curve["k"], None


def read_mean(record):
    best, posterior = record["best"], record["parameters"]["mean"]
    pairs = (best["value"], best["se"]), (posterior["median"], posterior["sd"])
    return (
        [Number(*pair, y=1, origin="y") for pair in pairs],
        (best["estimator"], record["trusted"]),
        None,
    )


def read_track(record):
    pairs = zip(record["mean"], record["mean_se"], "xy", strict=True)
    return (
        [Number(mean, se, **{name: 1}, origin=name) for mean, se, name in pairs],
        record["count"],
        None,
    )


RNG = np.random.default_rng(0)
LINE = line(0, rows=24, outliers=2) | {"x": np.round(line(0, rows=24)["x"] / 2) * 2}
WAVE_X = np.round(RNG.uniform(0, 6, 80), 1)
BLOBS = np.repeat([[0, 50], [8, 20]], 60, axis=0) + RNG.normal(0, [1, 4], (120, 2))
COMMANDS = {
    "fit": Command(
        LINE,
        lambda t, x, y: bayeswork.fit(t, x=x, y=y, yerr="yerr", model="blind,cauchy"),
        read_fit,
        0.2,
    ),
    "cluster": Command(
        {"x": np.round(BLOBS[:, 0], 1), "y": BLOBS[:, 1]},
        lambda t, x, y: bayeswork.cluster(t, columns=[x, y], check=False),
        read_cluster,
        0.2,
    ),
    "smooth": Command(
        {"x": WAVE_X, "y": np.sin(WAVE_X) + RNG.normal(0, 0.2, 80)},
        lambda t, x, y: bayeswork.smooth(t, x=x, y=y),
        read_smooth,
        1e-3,
    ),
    "mean": Command(
        {"x": np.arange(30.0), "y": RNG.normal(5, 1, 30), "yerr": RNG.uniform(0.8, 1.3, 30)},
        lambda t, x, y: bayeswork.mean(t, y=y, yerr="yerr"),
        read_mean,
        0.2,
    ),
    "track": Command(
        {"x": np.round(RNG.normal(3, 1, 200), 1), "y": RNG.normal(0, 1, 200) + np.arange(200) / 50},
        lambda t, x, y: bayeswork.track(t, columns=[x, y]),
        read_track,
        1e-3,
    ),
}
every_command = pytest.mark.parametrize("name", COMMANDS)


@cache
def original(name):
    return COMMANDS[name].run(COMMANDS[name].table, "x", "y")


def assert_same(name, changed, before=None, *, scale=(1, 1), shift=(0, 0), order=None):
    command, before = COMMANDS[name], before or original(name)
    (numbers, facts, rows), (new_numbers, new_facts, new_rows) = (
        command.read(r.to_dict()) for r in (before, changed)
    )
    assert new_facts == facts
    for old, new in zip(numbers, new_numbers, strict=True):
        unit = float(scale[0]) ** old.x * float(scale[1]) ** old.y
        back = (new.value - dict(zip("xy", shift, strict=True)).get(old.origin, 0)) / unit
        assert abs(back - old.value) <= command.noise * old.error
        assert new.error / unit == pytest.approx(old.error, rel=command.noise)
    if rows is not None:
        assert [r for r in new_rows if r is not None] == (
            rows if order is None else [rows[i] for i in order]
        )


@every_command
@pytest.mark.parametrize("scale", [(1e-17, 1e9), (1e9, 1e-7), (1e-7, 1e-17)])
def test_units(name, scale):
    command = COMMANDS[name]
    table = {key: values * scale[key != "x"] for key, values in command.table.items()}
    changed = command.run(table, "x", "y")
    assert_same(name, changed, scale=scale)
    assert changed.to_dict().get("forgetting") == original(name).to_dict().get("forgetting")


@every_command
@pytest.mark.parametrize("shift", [(2_460_000, 1.7e9), (1.7e9, 2_460_000)])
def test_origins(name, shift):
    command = COMMANDS[name]
    table = command.table | {
        key: command.table[key] + by for key, by in zip("xy", shift, strict=True)
    }
    changed = command.run(table, "x", "y")
    assert_same(name, changed, shift=shift)
    assert changed.to_dict().get("forgetting") == original(name).to_dict().get("forgetting")
    assert name != "fit" or "its height is" in repr(changed)


@every_command
def test_row_order(name):
    command = COMMANDS[name]
    order = np.random.default_rng(1).permutation(len(command.table["y"]))
    changed = command.run({key: values[order] for key, values in command.table.items()}, "x", "y")
    assert_same(name, changed, order=order)


@every_command
@pytest.mark.parametrize(
    ("x", "y"), [("flux [erg/s]", "$ per $kg"), ("température", "<b>x</b>"), ("draw", "=1+1")]
)
def test_column_names(name, x, y, tmp_path):
    command = COMMANDS[name]
    result = command.run({{"x": x, "y": y}.get(k, k): v for k, v in command.table.items()}, x, y)
    assert_same(name, result)
    loaded = bayeswork.load(result.save(tmp_path, report=False))
    page = loaded.html()
    assert y in repr(loaded) and escape(y) in page and "<b>" not in page

    svg = b64decode(re.search(r"svg\+xml;base64,([^\"]+)", page)[1])
    assert any(y in text for text in ElementTree.parse(BytesIO(svg)).getroot().itertext())
    for table in tmp_path.glob("*.csv"):
        cells = (cell for row in csv.reader(table.read_text().splitlines()) for cell in row)
        assert not any(cell.startswith("=") for cell in cells)


@every_command
@pytest.mark.parametrize("blank", ["nan", "mask"])
def test_a_blank_cell_is_a_dropped_row(name, blank):
    command, y = COMMANDS[name], COMMANDS[name].table["y"]
    gap = np.arange(len(y)) == 5
    holed = np.ma.array(y, mask=gap) if blank == "mask" else np.where(gap, np.nan, y)
    changed = command.run(command.table | {"y": holed}, "x", "y")
    without = command.run({key: values[~gap] for key, values in command.table.items()}, "x", "y")
    assert_same(name, changed, without)
    assert changed.to_dict()["input"]["dropped"] == [6] and changed.warnings


@pytest.mark.parametrize("name", ["fit", "cluster", "mean", "track"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-17, 0), (1, 1.7e9)])
def test_printed_numbers_agree_with_the_json(name, scale, shift):
    command = COMMANDS[name]
    table = {k: v * scale + shift * (k != "yerr") for k, v in command.table.items()}
    result = command.run(table, "x", "y")
    words = repr(result) if name != "fit" else repr(result) + str(result.page().sections)
    printed = np.array(re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", words), float)
    for number in command.read(result.to_dict())[0]:
        assert np.abs(printed - number.value).min() <= number.error / 10


def test_printed_smoothing_errors_agree_with_the_json():
    result = original("smooth")
    least = min(result.to_dict()["selection"]["loo_rms"])
    printed = float(re.search(r"([\d.]+) rms", repr(result)).group(1))
    assert abs(printed - least) <= least / np.sqrt(2 * 80) / 10
