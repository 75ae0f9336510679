"""However a growing log is cut into the tables of `--state`, each row counts once and whole."""

import io
import json
import shutil

import numpy as np
import pytest
from places import FIXTURES

import bayeswork


@pytest.fixture
def feed(tmp_path):
    """Track a text in a file. A table that brings nothing new is refused, and gives None."""

    def track(text, name="log.csv", **options):
        (tmp_path / name).write_text(text)
        try:
            return bayeswork.track(tmp_path / name, state=tmp_path / "level.json", **options)
        except bayeswork.InputError as error:
            if "counted these rows already" not in str(error):
                raise

    return track


@pytest.fixture
def holds(tmp_path):
    """Require that the state is that of one run over these values, to the last bit."""

    def check(values):
        saved, whole = bayeswork.Tracker.load(tmp_path / "level.json"), bayeswork.Tracker()
        whole.update(np.reshape(values, (len(values), -1)))
        assert saved.count == whole.count
        for name, part in whole.state.sums.items():
            np.testing.assert_array_equal(saved.state.sums[name], part)

    return check


def readings(count, digits=2):
    return np.random.default_rng(0).normal(20, 1, count).round(digits)


def lines(values):
    return [f"{value}\n" for value in values]


def dated(values):
    times = np.datetime64("2024-01-01T00:00:00") + np.arange(len(values))
    return [f"{time},{value}\n" for time, value in zip(times, values, strict=True)]


@pytest.mark.parametrize("count", [4, 30])
@pytest.mark.parametrize(("header", "written"), [("v\n", lines), ("time,v\n", dated)])
def test_a_log_is_read_after_each_character(feed, holds, count, header, written):
    values = readings(count) * 1e-7
    rows = written([f"{value:.3e}" for value in values])
    text = header + "".join(rows)
    for end in range(len(header + "".join(rows[:-3])), len(text) + 1):
        feed(text[:end], columns=["v"])
    holds([float(f"{value:.3e}") for value in values])


@pytest.mark.parametrize("count", [0, 1, 50, 1500, 200_000])
def test_a_half_written_line_is_counted_anew(feed, holds, count):
    values = [*readings(count), 19.95, 20.5]
    assert feed("v\n" + "".join(lines(values[:count])) + "1").count == count + 1
    grown = feed("v\n" + "".join(lines(values)))
    assert (grown.record.earlier, grown.record.input.repeated) == (count, count)
    holds(values)


def test_a_log_may_stop_inside_a_character(tmp_path, holds):
    values, log = readings(30), tmp_path / "log.csv"
    content = ("v,site\n" + "".join(f"{value},Orléans\n" for value in values)).encode()
    for end, count in ((-5, 29), (None, 30)):
        log.write_bytes(content[:end])
        assert bayeswork.track(log, state=tmp_path / "level.json").count == count
    holds(values)


@pytest.mark.parametrize("count", [1, 3, 50])
def test_finished_files_with_no_final_newline_lose_no_value(feed, holds, count):
    values = readings(3 * count)
    for day, part in enumerate(np.split(values, 3)):
        result = feed("v\n" + "".join(lines(part)).rstrip(), f"{day}.csv")
        assert result.count == (day + 1) * count
    holds(values)


def test_files_with_no_final_newline_are_known_again(feed, holds, tmp_path):
    values = readings(100)
    for name, part in (("monday.csv", values[:40]), ("tuesday.csv", values[40:80])):
        feed("v\n" + "".join(lines(part)).rstrip(), name)
    for name in ("monday.csv", "tuesday.csv"):
        assert feed((tmp_path / name).read_text(), "copy.csv") is None
    assert feed("v\n" + "".join(lines(values)), "week.csv").record.input.repeated == 80
    holds(values)


def test_a_piece_may_start_at_the_half_written_line(feed, holds):
    rows = dated(values := readings(40))
    feed("time,v\n" + "".join(rows[:21])[:-4], columns=["v"])
    feed("time,v\n" + "".join(rows[20:]), "piece.csv", columns=["v"])
    holds(values)


def test_a_half_written_line_that_other_rows_have_followed_is_refused(feed, tmp_path):
    text = "v\n" + "".join(lines(readings(60)))
    feed(text[:-3])
    feed("v\n1.234\n5.678\n", "other.csv")
    with pytest.raises(bayeswork.InputError, match="differs or ends"):
        feed(text)


def test_a_bad_whole_line_is_still_refused(feed):
    with pytest.raises(bayeswork.InputError, match="12 kg"):
        feed("v\n" + "".join(lines([*readings(30), "12 kg", 20.1])) + "19.")


@pytest.mark.parametrize(
    ("length", "ends"),
    [(50, [50, 60, 60, 105, 107, 150]), (8, [8, 11, 15, 21]), (25_000, [30_000, 31_000, 50_000])],
)
@pytest.mark.parametrize("cut", [0, 3], ids=["whole", "half written"])
def test_overlapping_tails_count_each_row_once(tmp_path, monkeypatch, holds, length, ends, cut):
    values = readings(ends[-1])
    for end in ends:
        text = "".join(lines(values[end - length : end]))
        text = text[: len(text) - cut * (end < ends[-1])]
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        try:
            bayeswork.track("-", state=tmp_path / "level.json")
        except bayeswork.InputError as error:
            assert "counted these rows already" in str(error) and ends.count(end) == 2
    holds(values[ends[0] - length :])


def test_times_show_the_overlap_of_plain_values(feed, holds):
    rows = dated(values := np.repeat([21.5, 22.0], 30))
    for start, end in [(0, 10), (0, 10), (9, 19), (19, 29), (22, 32), (31, 32), (32, 33), (25, 60)]:
        feed("time,v\n" + "".join(rows[start:end]), f"{start}.csv", columns=["v"])
    holds(values)


def test_days_that_are_alike_hour_by_hour_all_count(feed):
    for day, rain in enumerate([0, 0, 1, 2, 1]):
        result = feed(
            "hour,v\n" + "".join(f"{h},{rain}\n" for h in range(24)), f"{day}.csv", columns=["v"]
        )
    assert result.count == 5 * 24


def test_the_tails_of_two_logs_take_turns(feed, holds):
    first, second = np.split(readings(200), 2)
    for part in (first[:50], second[:50], first[30:80], second[40:90]):
        feed("v\n" + "".join(lines(part)))
    holds([*first[:50], *second[:50], *first[50:80], *second[50:90]])


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).integers(0, 2, 2000),
        np.random.default_rng(0).choice([-1, 0, 0, 0, 1], 2000).cumsum(),
        readings(2000, digits=1),
        np.tile([1, 2, 3], 667)[:2000],
        np.ones(2000),
    ],
    ids=["coin", "walk", "rounded", "cycle", "constant"],
)
def test_pieces_that_meet_in_equal_values_lose_no_row(tmp_path, holds, values):
    for part in np.split(values, 400)[:150]:
        bayeswork.track({"v": part}, state=tmp_path / "level.json")
    holds(values[:750])


def test_a_middle_an_edited_tail_and_an_earlier_start_are_refused(feed, holds):
    values = readings(300)
    feed("v\n" + "".join(lines(values[100:200])))
    assert feed("v\n" + "".join(lines(values[130:160]))) is None
    with pytest.raises(bayeswork.InputError, match="differs or ends"):
        feed("v\n" + "".join(lines([*values[150:180], 0.5, *values[181:250]])))
    with pytest.raises(bayeswork.InputError, match="not its first ones"):
        feed("v\n" + "".join(lines(values)))
    holds(values[100:200])


def test_a_released_state_knows_its_log_and_then_its_tail(feed, holds, tmp_path):
    shutil.copy(FIXTURES / "tracked-log/level.json", tmp_path)
    old = np.loadtxt(FIXTURES / "tracked-log/log.csv", skiprows=1)
    values = [*old, *readings(30)]
    assert feed("v\n" + "".join(lines(values[:85]))).record.input.repeated == 80
    assert feed("v\n" + "".join(lines(values[60:]))).count == 110
    assert bayeswork.Tracker.load(tmp_path / "level.json").mean == pytest.approx(np.mean(values))


@pytest.mark.parametrize("change", [{"recent": {"packed": "AAAA"}}, {"before": {"count": 1}}])
def test_a_damaged_history_is_refused(feed, tmp_path, change):
    feed("v\n1.5\n2.5\n3")
    state = tmp_path / "level.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | change))
    with pytest.raises(bayeswork.InputError, match="damaged"):
        bayeswork.Tracker.load(state)
