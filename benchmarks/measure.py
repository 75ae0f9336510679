"""Timing and memory of whole processes, and of calls."""

import statistics
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float = float("nan")
    status: int = 0


def of_process(command, *, weigh=True, statuses=(0,), **options):
    """Wall time and, to `weigh` it, the peak proportional memory of it and all its workers."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    while weigh and process.returncode is None:
        with suppress(psutil.Error):
            family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=0.25)
    if process.wait() not in statuses:
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return Cost(time.perf_counter() - start, peak / 1e6, process.returncode)


def of_call(function, **_):
    start = time.perf_counter()
    function()
    return Cost(time.perf_counter() - start)


def side_by_side(ours, theirs, repeats):
    """Warm both up and weigh ours, which slows it. Then alternate, and keep the medians."""
    memory = ours(weigh=True).megabytes
    theirs(weigh=False)
    runs = [(ours(weigh=False).seconds, theirs(weigh=False).seconds) for _ in range(repeats)]
    own, other = map(statistics.median, zip(*runs, strict=True))
    return Cost(own, memory), Cost(other)
