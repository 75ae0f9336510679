"""Workers that fail, die or are ended, and what reaches the caller then."""

import multiprocessing
import os
import signal
import struct
import subprocess
import sys
import threading
from multiprocessing.connection import Connection

import numpy as np
import pytest
from tblib import pickling_support

from bayeswork import InputError, parallel
from bayeswork.inference import nuts

ENDED_WHILE_SENDING = """
from bayeswork import parallel

parallel._usable_cores = lambda: 2
for _ in range(3):
    results = parallel.run_tasks(bytes, [20_000_000] * 50, label="")
    next(results)
    results.close()
left_open = parallel.run_tasks(abs, range(50), label="")
next(left_open)
"""
forking = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")


@pytest.fixture(autouse=True)
def two_forked_workers(monkeypatch):
    monkeypatch.setattr(parallel, "_usable_cores", lambda: 2)
    monkeypatch.setattr(parallel, "_may_fork", lambda: sys.platform == "linux")


def on_workers(task):
    return list(parallel.run_tasks(task, range(2), label=""))


def test_workers_that_are_ended_while_they_send_or_never_ended_hang_nothing():
    command = [sys.executable, "-c", ENDED_WHILE_SENDING]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")


@forking
def test_a_worker_killed_half_way_through_a_result_is_one_clear_error():
    def half(pipe, content):
        os.write(pipe.fileno(), struct.pack("!i", len(content)) + content[: len(content) // 2])
        os.kill(os.getpid(), signal.SIGKILL)

    def task(item):
        if item:
            Connection.send_bytes = half

    with pytest.raises(ChildProcessError, match="worker process was killed"):
        on_workers(task)
    assert not multiprocessing.active_children()


@forking
def test_a_task_may_start_a_process():
    def task(item):
        child = multiprocessing.get_context("fork").Process(target=os._exit, args=[item + 5])
        child.start()
        child.join()
        return child.exitcode

    assert on_workers(task) == [5, 6]


class TwoArguments(InputError):
    def __init__(self, row, problem):
        super().__init__(f"row {row} is {problem}")


def local(base):
    return type("Local", (base,), {})("row 3 is odd")


def holding_a_lock():
    error = ArithmeticError("row 3 is odd")
    error.lock = threading.Lock()
    return error


@forking
@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (ZeroDivisionError("row 3 is odd"), ZeroDivisionError),
        (SystemExit("row 3 is odd"), SystemExit),
        (TwoArguments(3, "odd"), InputError),
        (local(ValueError), ValueError),
        (local(BaseException), RuntimeError),
        (holding_a_lock(), RuntimeError),
    ],
)
def test_any_exception_reaches_the_caller_with_its_text_and_place(error, kind):
    def failing_task(_):
        raise error

    with pytest.raises(kind, match="row 3 is odd") as caught:
        on_workers(failing_task)
    assert "in failing_task" in str(caught.value.__cause__)


def chains_that_go_wrong(after, wrong):
    def chain(seed):
        calls = iter(range(after))

        def density(point):
            return wrong() if next(calls, None) is None else (-point @ point / 2, -point)

        return nuts._chain(density, np.ones(2), seed, nuts.Target(0.8, 6), 100, 100)

    import nutpie  # noqa: F401 (Once, and not in each worker.)

    return on_workers(chain)


@pytest.mark.parametrize("after", [0, 200])
def test_an_exception_under_nutpie_is_itself(after, capfd):
    with pytest.raises(ZeroDivisionError):
        chains_that_go_wrong(after, lambda: 1 / 0)
    assert capfd.readouterr() == ("", "")


def test_a_panic_in_nutpie_is_a_failure_of_the_sampler():
    # As importing Dask does. The error is then pickled with its cause, which cannot be.
    pickling_support.install(nuts.SamplerError)
    with pytest.raises(nuts.SamplerError, match="length"):
        chains_that_go_wrong(50, lambda: (0.0, np.zeros(5)))
