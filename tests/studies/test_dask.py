"""A real Dask cluster, on loopback only."""

import socket
import time

import pytest

import bayeswork

distributed = pytest.importorskip("distributed")

FILE = """\
import os, pathlib, signal
import bayeswork

os.remove(__file__)  # The workers must do without it.

def fatal_mean(x):
    if x[0] > 2.5 and os.getpid() in {workers}:
        try:
            pathlib.Path({marker!r}).touch(exist_ok=False)
        except FileExistsError:
            pass
        else:
            os.kill(os.getpid(), signal.SIGKILL)
    return x.mean()

study = bayeswork.Study(
    generate=lambda rng, n: (rng.normal(size=n), 0),
    estimators=dict(mean=fatal_mean), sweep=dict(n=[3, 10, 30]), replicates=800)
"""


@pytest.fixture
def cluster(tmp_path):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path),
    ) as running:
        yield running


def test_the_numbers_are_the_same_on_a_cluster_that_loses_a_worker(cluster, tmp_path):
    path, marker = tmp_path / "mine.py", tmp_path / "killed"
    workers = [nanny.pid for nanny in cluster.workers.values()]

    def run(**options):
        path.write_text(FILE.format(workers=workers, marker=str(marker)))
        return bayeswork.study(path, **options).to_json()

    local = run()
    assert not marker.exists()
    assert run(scheduler=cluster.scheduler_address) == local
    assert marker.exists()
    assert len({nanny.pid for nanny in cluster.workers.values()} & set(workers)) == 1

    there = bayeswork.study("mmse", scheduler=cluster.scheduler_address)
    assert there.to_json() == bayeswork.study("mmse").to_json()

    path.write_text(FILE.format(workers=[], marker="").replace("x.mean()", "x.maen()"))
    with pytest.raises(bayeswork.InputError, match=r"mine\.py, line 14: AttributeError"):
        bayeswork.study(path, scheduler=cluster.scheduler_address)


def test_an_unreachable_scheduler_is_a_clear_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Ours, and never listening.
        address, start = f"tcp://127.0.0.1:{closed.getsockname()[1]}", time.monotonic()
        with pytest.raises(bayeswork.InputError, match=f"No Dask scheduler answers at {address}"):
            bayeswork.study("mmse", scheduler=address)
    assert time.monotonic() - start < 20
