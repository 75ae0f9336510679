import json
import resource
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


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_run_ended_in_mid_stream_changes_nothing(tmp_path, earlier, state, mcycle, ending):
    with subprocess.Popen(
        [*TRACK, "-", *RESUME],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write("times,accel\n" + rows(600_000))
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not any(file.stat().st_size for file in tmp_path.glob("run/.*/*/estimates.csv")):
            assert time.monotonic() < deadline, "no estimates were written while the pipe was open"
            time.sleep(0.05)
        with pytest.raises(bayeswork.InputError, match="Another run"):
            bayeswork.track(mcycle, state=state)
        process.send_signal(ending)
        assert process.wait(timeout=10) in (130, -signal.SIGKILL)
    assert earlier()
    assert bayeswork.track(mcycle[80:], state=state).count == len(mcycle)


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
