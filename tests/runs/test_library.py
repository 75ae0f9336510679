"""bayeswork as a guest in another program: threads, pickles and worker processes."""

import ast
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from places import CASES

import bayeswork
from bayeswork import parallel

GROUPS = {"x": range(12), "y": [0, 2, 1, 4, 3, 6] * 2, "g": list("aaaaaabbbbbb")}
THREADED = """
import logging, multiprocessing, warnings
from concurrent.futures import ThreadPoolExecutor
import matplotlib, numpy, scipy.linalg, threadpoolctl
import bayeswork

def settings():
    pools = [p for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"]
    return (
        list(warnings.filters),
        {name: matplotlib.rcParams[name] for name in matplotlib.rcParams if name != "backend"},
        {pool["filepath"]: pool["num_threads"] for pool in pools},
        multiprocessing.get_start_method(allow_none=True),
        logging.root.manager.disable,
    )

def work(turn):
    result = bayeswork.fit("example:hogg", model="blind,global", check=False, seed=turn % 2)
    result.figures() if turn == 0 else result.figure()
    return result.to_json()

logging.disable(logging.INFO)
threadpoolctl.threadpool_limits(2)
before = settings()
with ThreadPoolExecutor(6) as pool:
    results = list(pool.map(work, range(6)))
assert settings() == before
assert results == [work(0), work(1)] * 3
assert settings() == before
"""
UNGUARDED = """
import multiprocessing, os
from bayeswork import parallel

print("top")
parallel._usable_cores, parallel._may_fork = lambda: 2, lambda: False
parallel.FRESH_START_SECONDS, step = 0, 10
found = list(parallel.run_tasks(lambda n: (n * step, os.getpid()), range(6), label=""))
assert [value for value, _ in found] == [0, 10, 20, 30, 40, 50]
assert found[0][1] == os.getpid() != found[-1][1]
assert multiprocessing.get_start_method(allow_none=True) is None
"""
INTERRUPTED_AT_FORK = """
import os, signal
from bayeswork import parallel

signal.signal(signal.SIGINT, signal.default_int_handler)
parallel._usable_cores = lambda: 2
os.register_at_fork(after_in_parent=lambda: (os.kill(os.getpid(), signal.SIGINT), sum(range(99))))
try:
    list(parallel.run_tasks(abs, range(4), label=""))
except KeyboardInterrupt:
    print("interrupted")
"""


def run_script(text, folder, **variables):
    (script := folder / "script.py").write_text(text)
    done = subprocess.run(
        [sys.executable, script], capture_output=True, text=True, env=os.environ | variables
    )
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def test_threads_get_the_same_numbers_and_leave_the_settings(tmp_path):
    threads = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    run_script(THREADED, tmp_path, BAYESWORK_CACHE=str(tmp_path / "empty"), **threads)


def test_fresh_workers_take_a_closure_and_need_no_main_guard(tmp_path):
    assert run_script(UNGUARDED, tmp_path) == "top\n"


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_ctrl_c_while_workers_start_is_heard(tmp_path):
    assert run_script(INTERRUPTED_AT_FORK, tmp_path) == "interrupted\n"


@pytest.mark.parametrize("forked", [True, False])
def test_a_killed_worker_is_one_clear_error(monkeypatch, forked):
    monkeypatch.setattr(parallel, "_usable_cores", lambda: 2)
    monkeypatch.setattr(parallel, "_may_fork", lambda: forked)
    monkeypatch.setattr(parallel, "FRESH_START_SECONDS", 0)
    parent = os.getpid()

    def task(item):
        if item == 3 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(ChildProcessError, match="worker process was killed"):
        list(parallel.run_tasks(task, range(6), label=""))


def test_a_task_that_cannot_travel_runs_where_it_is(monkeypatch):
    monkeypatch.setattr(parallel, "_usable_cores", lambda: 2)
    monkeypatch.setattr(parallel, "FRESH_START_SECONDS", 0)
    lock = threading.Lock()
    with ThreadPoolExecutor(1) as pool:
        tasks = parallel.run_tasks(lambda _: lock and os.getpid(), range(4), label="")
        assert pool.submit(set, tasks).result() == {os.getpid()}


def test_a_failed_task_stops_the_others(monkeypatch):
    monkeypatch.setattr(parallel, "_usable_cores", lambda: 2)
    with pytest.raises(ValueError, match="non-negative"):
        list(parallel.run_tasks(time.sleep, [-1, 3600], label=""))


def test_the_public_functions_pickle():
    assert pickle.loads(pickle.dumps(bayeswork.fit)) is bayeswork.fit


@pytest.mark.parametrize(
    "analysis",
    [
        lambda: bayeswork.fit("example:hogg", model="blind", check=False),
        lambda: bayeswork.fit(GROUPS, x="x", y="y", by="g", model="blind", check=False),
        lambda: bayeswork.mean("example:galaxies", check=False),
        lambda: bayeswork.cluster("example:galaxies", k=1, check=False),
        lambda: bayeswork.smooth("example:ratdiet"),
        lambda: bayeswork.track(CASES / "lines/clean.csv"),
        lambda: bayeswork.study("mmse", replicates=20),
    ],
    ids=["fit", "fit-by", "mean", "cluster", "smooth", "track", "study"],
)
def test_a_result_pickles(analysis):
    result = analysis()
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.to_json(), repr(copy)) == (result.to_json(), repr(result))


def test_every_library_that_is_imported_is_declared():
    package = Path(bayeswork.__file__).parent
    project = tomllib.loads((package.parent / "pyproject.toml").read_text())["project"]
    declared = {re.split(r"[^\w-]", line)[0] for line in project["dependencies"]}
    imported = {
        (node.module if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")[0]
        for file in package.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    homes = packages_distributions()
    # Dask's `distributed` is an extra, whose absence gets a message of its own.
    for name in imported - sys.stdlib_module_names - {"bayeswork", "distributed"}:
        assert declared & {home.lower().replace("_", "-") for home in homes[name]}, name
