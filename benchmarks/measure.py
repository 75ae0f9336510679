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


def of_process(command, *, statuses=(0,), **options):
    """Wall time, and the peak proportional memory of the process with all its workers."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        with suppress(psutil.TimeoutExpired):
            status = process.wait(timeout=0.25)
            break
    seconds = time.perf_counter() - start
    if status not in statuses:
        raise SystemExit(f"{command} ended with status {status}")
    return Cost(seconds, peak / 1e6, status)


def of_call(function):
    start = time.perf_counter()
    function()
    return Cost(time.perf_counter() - start)


def side_by_side(ours, theirs, repeats):
    """Warm both up, then alternate between them, and keep each one's median."""
    ours(), theirs()
    runs = [(ours(), theirs()) for _ in range(repeats)]
    return [
        Cost(statistics.median(c.seconds for c in side), max(c.megabytes for c in side))
        for side in zip(*runs, strict=True)
    ]
