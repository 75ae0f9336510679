"""One ordered map, over the local cores or a Dask cluster, with progress on a terminal."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from bayeswork.errors import InputError

CONNECT_SECONDS = 4
QUEUED_PER_WORKER = 8

tqdm.monitor_interval = 0  # Its watcher thread would be alive across a fork.
_inherited: Callable[[Any], Any]
_task = threading.local()


def run_tasks[T, R](
    function: Callable[[T], R], items: Sequence[T], *, label: str, scheduler: str | None = None
) -> Iterator[R]:
    """Yield `function(item)` for each item, in order.

    Local workers are forked, so `function` may be a closure and scripts need no `__main__` guard.
    Items and results are pickled. A task that calls this again runs its own items itself.
    """
    if getattr(_task, "running", False):
        yield from map(function, items)
        return
    workers = min(_usable_cores(), len(items))
    if scheduler is not None:
        results = _on_dask(function, items, scheduler)
    elif workers > 1:
        results = _on_forks(function, items, workers)
    else:
        results = (_run(function, item) for item in items)
    with closing(results):
        yield from tqdm(results, desc=label, total=len(items), leave=False, disable=None)


def on_threads[T, R](function: Callable[[T], R], items: Sequence[T], most: int = 8) -> list[R]:
    """`function(item)` for each item, on at most `most` threads. For work that frees the GIL."""
    with ThreadPoolExecutor(min(most, len(items), os.cpu_count() or 1)) as pool:
        return list(pool.map(function, items))


def one_thread() -> AbstractContextManager[Any]:
    """Threaded BLAS sums in an order that depends on the number of cores."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def _usable_cores() -> int:
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 1  # Forking is unsafe on other systems, and a daemon may have no children.
    return len(os.sched_getaffinity(0))


def _run[T, R](function: Callable[[T], R], item: T) -> R:
    _task.running = True
    try:
        with one_thread():
            return function(item)
    finally:
        _task.running = False


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], window: int) -> Iterator[Any]:
    """Keep at most `window` tasks in flight, so that memory does not grow with their number."""
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= window:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _on_forks[T, R](function: Callable[[T], R], items: Sequence[T], workers: int) -> Generator[R]:
    watched, held = os.pipe()
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, _start_worker, (function, watched, held))

    def submit(item: T) -> Any:
        with warnings.catch_warnings():
            # Python counts the idle threads of BLAS and Arrow, which both handle a fork.
            warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
            return pool.submit(_run_inherited, item)

    try:
        yield from _in_order(submit, items, QUEUED_PER_WORKER * workers)
    finally:
        os.close(held)
        os.close(watched)
        pool.shutdown(cancel_futures=True)


def _start_worker(function: Callable[[Any], Any], watched: int, held: int) -> None:
    """Tie this worker's life to the parent's end of a pipe, which closes however the run ends."""
    global _inherited
    _inherited = function
    gc.freeze()  # Collecting the inherited objects would copy their pages.
    gc.set_threshold(20_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.close(held)

    def exit_with_parent() -> None:
        os.read(watched, 1)
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run_inherited(item: Any) -> Any:
    return _run(_inherited, item)


def _on_dask[T, R](function: Callable[[T], R], items: Sequence[T], address: str) -> Generator[R]:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError("A scheduler needs Dask: install bayeswork's `dask` extra.") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        threads = max(1, sum(client.nthreads().values()))
        yield from _in_order(
            lambda item: client.submit(_run, function, item, pure=False),
            items,
            QUEUED_PER_WORKER * threads,
        )
