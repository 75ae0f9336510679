import json
import os
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import bayeswork

# The state after the first 80 rows of the mcycle table.
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "track-state-format-1.json"
TRACK = [sys.executable, "-m", "bayeswork", "track"]
RESUME = ["--state", "state.json", "--out", "run", "--no-report"]


@pytest.fixture
def mcycle():
    return bayeswork.example("mcycle")


@pytest.fixture
def state(tmp_path):
    return shutil.copy(FORMAT_1, tmp_path / "state.json")


@pytest.fixture
def earlier(tmp_path, state, mcycle):
    """A finished run and a state, and a function that says whether they are still as they were."""
    bayeswork.track(mcycle).save(tmp_path / "run", report=False)

    def contents():
        return {file: file.read_bytes() for file in [state, *tmp_path.glob("run/[!.]*")]}

    before = contents()
    return lambda: contents() == before


def rows(count):
    return "".join(f"{row},{row % 7}.25\n" for row in range(count))


@pytest.mark.parametrize("forgetting", ["auto", 0.8])
def test_a_resumed_run_gives_the_same_bits(tmp_path, mcycle, forgetting):
    whole = bayeswork.track(mcycle, forgetting=forgetting)
    state = tmp_path / "new" / "state.json"
    parts = [bayeswork.track(mcycle[:1], forgetting=forgetting, state=state)]
    parts += [bayeswork.track(part, state=state) for part in (mcycle[1:50], mcycle[50:])]
    np.testing.assert_array_equal(
        np.vstack([part.running_tracked for part in parts]), whole.running_tracked
    )
    for key in ("count", "forgetting", "mean", "sd", "tracked", "selection"):
        assert parts[-1].to_dict()[key] == whole.to_dict()[key]


def test_a_state_of_format_1_goes_on(cli, state, mcycle):
    run = cli("track", "-", *RESUME, "--json", input=mcycle[80:].to_csv(index=False))
    record, whole = json.loads(run.stdout), bayeswork.track(mcycle).to_dict()
    for key in ("count", "forgetting", "mean", "sd", "tracked"):
        assert record[key] == pytest.approx(whole[key], rel=1e-12)
    assert bayeswork.Tracker.load(state).count == len(mcycle)


def test_a_tracker_saves_what_track_resumes(tmp_path, mcycle):
    tracker = bayeswork.Tracker()
    tracker.update(mcycle[:30])
    tracker.save(tmp_path / "state.json")
    resumed = bayeswork.track(mcycle[30:], state=tmp_path / "state.json")
    np.testing.assert_array_equal(resumed.tracked, bayeswork.track(mcycle).tracked)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format 2.*Upgrade"),
        ({"columns": ["t", "a"]}, "columns t, a.*times, accel"),
        ({"columns": ["times"]}, "damaged"),
        ({"choice": 99}, "damaged"),
        ({"count": 81}, "damaged"),
        ({"squares": [1, None]}, "damaged"),
        ({"squares": [1, -1]}, "damaged"),
        ({"gaps": [[0], [0]]}, "damaged"),
        ({"factors": []}, "damaged"),
        ({"format": "1"}, "damaged"),
    ],
)
def test_a_state_that_does_not_fit_is_refused_and_kept(state, mcycle, change, cause):
    text = json.dumps(json.loads(state.read_text()) | change)
    state.write_text(text)
    with pytest.raises(bayeswork.InputError, match=cause):
        bayeswork.track(mcycle, state=state)
    assert state.read_text() == text


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"x,y\n1,2\n", FORMAT_1.read_bytes()[:300]])
def test_a_file_that_is_no_state_is_refused_and_kept(state, mcycle, content):
    state.write_bytes(content)
    with pytest.raises(bayeswork.InputError, match="damaged"):
        bayeswork.track(mcycle, state=state)
    assert state.read_bytes() == content


def test_another_factor_is_refused(state, mcycle):
    with pytest.raises(bayeswork.InputError, match=r"made with forgetting auto, not 0\.9"):
        bayeswork.track(mcycle, state=state, forgetting=0.9)


def test_a_bad_row_late_in_the_stream_changes_nothing(cli, earlier):
    run = cli("track", "-", *RESUME, input="times,accel\n" + rows(300_000) + "1,12 kg\n")
    assert run.returncode == 2 and "12 kg" in run.stderr and "300001" in run.stderr.replace(",", "")
    assert earlier()


def test_a_full_disk_changes_nothing(cli, earlier):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    # One row's results fit, so it is the state that does not.
    run = cli("track", "-", *RESUME, input="times,accel\n" + rows(1), preexec_fn=small_disk)
    assert run.returncode == 1 and run.stderr.count("\n") == 1
    assert earlier()


def test_a_run_killed_in_mid_stream_changes_nothing(tmp_path, earlier, state, mcycle):
    with subprocess.Popen(
        [*TRACK, "-", *RESUME],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdin.write("times,accel\n" + rows(600_000))
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not any(file.stat().st_size for file in tmp_path.glob("run/.*/*/estimates.csv")):
            assert time.monotonic() < deadline, "no estimates were written while the pipe was open"
            time.sleep(0.05)
        with pytest.raises(bayeswork.InputError, match="Another run"):
            bayeswork.track(mcycle, state=state)
        process.kill()
    assert earlier()
    assert bayeswork.track(mcycle[80:], state=state).count == len(mcycle)
    assert not list(tmp_path.glob(".bayeswork-partial-*"))


@pytest.mark.parametrize(("count", "rest"), [(3, b"7,12"), (1500, b"7,12"), (3, b"7,\xe2\x88")])
def test_ctrl_c_on_a_live_pipe_keeps_the_whole_lines_read(tmp_path, state, count, rest):
    read, write = os.pipe()
    with subprocess.Popen(
        [*TRACK, "-", *RESUME],
        cwd=tmp_path,
        stdin=read,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.write(write, f"times,accel\n{rows(count)}".encode() + rest)
        while select.select([read], [], [], 0)[0] and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
    os.close(read)
    os.close(write)
    assert (
        bayeswork.Tracker.load(state).count == bayeswork.load(tmp_path / "run").count == 80 + count
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_run_that_cannot_print_leaves_the_state(tmp_path, state):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*TRACK, "-", *RESUME], cwd=tmp_path, input=b"times,accel\n1,2\n", stdout=full
        )
    assert done.returncode and state.read_bytes() == FORMAT_1.read_bytes()


def test_a_private_state_stays_private_and_only_a_state_is_replaced(tmp_path, state, mcycle):
    state.chmod(0o600)
    bayeswork.track(mcycle[80:], state=state)
    bayeswork.Tracker.load(state).save(state)
    assert state.stat().st_mode & 0o777 == 0o600
    (tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(bayeswork.InputError, match="not a state"):
        bayeswork.Tracker.load(state).save(tmp_path / "mine.csv")


@pytest.fixture
def readings():
    return np.random.default_rng(0).normal(20, 1, 300_000).round(2)


@pytest.fixture
def feed(tmp_path):
    def track(values=None, name="log.csv"):
        if values is not None:
            (tmp_path / name).write_text("v\n" + "\n".join(map(str, values)) + "\n")
        return bayeswork.track(tmp_path / name, state=tmp_path / "level.json")

    return track


@pytest.mark.parametrize("count", [1, 3, 500])
def test_a_file_given_twice_counts_once(feed, readings, tmp_path, count):
    feed(readings[:count])
    feed(readings[-9:], "other.csv")
    with pytest.raises(bayeswork.InputError, match="counted these rows already"):
        feed()
    assert bayeswork.Tracker.load(tmp_path / "level.json").count == count + 9


def test_a_log_that_grows_counts_each_row_once(feed, readings, cli, tmp_path):
    readings[[1, 30, 250_010]] = np.nan
    for end in (2, 40, 250_000):
        result = feed(readings[:end])
    assert result.record.input.repeated == 40 and result.tables["estimates"]["row"][0] == 41
    np.savetxt(tmp_path / "log.csv", readings, "%.2f", header="v", comments="")
    assert cli("track", "log.csv", "--state", "level.json", "--no-report").returncode == 0
    last, whole = bayeswork.load(tmp_path / "reports/log-track"), bayeswork.track({"v": readings})
    np.testing.assert_array_equal(last.running_tracked, whole.running_tracked[250_000:])
    assert (last.count, last.record.input.dropped) == (whole.count, [250_011])


def test_earlier_tables_are_known_by_their_values(feed, readings):
    feed(readings[:50], "monday.csv")
    feed(readings[50:90], "tuesday.csv")
    assert feed(readings[:100], "week.csv").count == 100
    readings[70] += 1
    for edited in (readings[:100], readings[:30]):
        with pytest.raises(bayeswork.InputError, match="differs or ends"):
            feed(edited, "edited.csv")


def test_a_reading_that_recurs_is_a_new_row(tmp_path):
    for value in (21.5, 21.5, 21.5):
        result = bayeswork.track({"v": [value]}, state=tmp_path / "level.json")
    assert result.count == 3 and "by chance" in result.warnings[0]


def test_the_state_judges_a_few_new_rows(feed, readings):
    feed(readings[:500])
    coded = feed([20.1, -999, 19.8], "new.csv")
    assert coded.record.input.dropped == [2] and "-999" in coded.warnings[0]
    assert coded.mean[0] == pytest.approx(np.mean([*readings[:500], 20.1, 19.8]))
    assert feed([20.3, 512.0], "newer.csv").record.outliers == {"v": [2]}


def test_memory_does_not_grow_with_the_rows(tmp_path):
    command = [*TRACK, "-", "--no-report", "--forgetting", "0.9"]
    text, sizes = rows(100_000), []
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, text=True) as process:
        for _ in range(50):
            process.stdin.write(text)
            sizes.append(psutil.Process(process.pid).memory_info().rss)
    assert process.returncode == 0
    # The last three million rows' values and estimates alone would take 150 MB.
    assert max(sizes[20:]) - max(sizes[:20]) < 40e6
