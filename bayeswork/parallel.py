"""One ordered map, over the local cores or a Dask cluster, with progress on a terminal.

A forked worker starts in milliseconds, and a fresh one must import everything again. So workers
are forked where that is safe. Elsewhere the caller begins the work itself, and loky starts fresh
workers once the rest is long enough to pay for them.
"""

import multiprocessing
import os
import pickle
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from bayeswork.errors import InputError
from bayeswork.global_state import SharedChange, uninterrupted
from bayeswork.workers import worker_pool

CONNECT_SECONDS = 4
FRESH_START_SECONDS = 3.0
QUEUED_PER_WORKER = 32  # Enough that one slow task does not idle the other workers.

_task = threading.local()
_imports: deque[str] = deque()
_blas = SharedChange()
_fresh_pool = threading.Lock()  # One is enough to fill the cores.


class _Bar(tqdm):
    monitor_interval = 0  # Its watcher thread would be alive across a fork.


_Bar.set_lock(threading.RLock())  # tqdm's own lock would fix multiprocessing's start method.
progress = partial(_Bar, leave=False, disable=None)


def run_tasks[T, R](
    function: Callable[[T], R], items: Sequence[T], *, label: str, scheduler: str | None = None
) -> Iterator[R]:
    """Yield `function(item)` for each item, in order.

    `function` may be a closure, and scripts need no `__main__` guard. Items and results are
    pickled. A task that calls this again runs its own items itself, unless it is the only task.
    """
    if getattr(_task, "running", False):
        yield from map(function, items)
        return
    workers = min(_usable_cores(), len(items))
    if scheduler is not None:
        results = _on_dask(function, items, scheduler)
    elif workers < 2:
        results = (_run(function, item, alone=len(items) == 1) for item in items)
    elif _may_fork():
        results = _on_workers(function, items, workers, forked=True)
    else:
        results = _here_then_on_fresh_workers(function, items, workers)
    with closing(results):
        yield from progress(results, desc=label, total=len(items))


@contextmanager
def meanwhile[R](function: Callable[[], R]) -> Iterator[Callable[[], R]]:
    """Begin `function` on another core, if one is to be had. Call what this gives, once, for it."""
    if getattr(_task, "running", False) or _usable_cores() < 2 or not _may_fork():
        yield function
        return
    with worker_pool(partial(_run, lambda _: function()), 1, forked=True) as submit:
        yield partial(_awaited, submit(None))


def while_importing[R](function: Callable[[], R]) -> R:
    """`function()`, on another core if modules are waiting to be imported on this one."""
    if not _imports:
        return function()
    with meanwhile(function) as result:
        return result()


def import_while_waiting(*modules: str) -> None:
    """Have these imported once workers are busy. A thread that did so would rule out forking."""
    _imports.extend(modules)


def on_threads[T, R](function: Callable[[T], R], items: Sequence[T], most: int = 8) -> list[R]:
    """`function(item)` for each item, on at most `most` threads. For work that frees the GIL."""
    with ThreadPoolExecutor(min(most, len(items), os.cpu_count() or 1)) as pool:
        return list(pool.map(function, items))


@contextmanager
def one_thread() -> Iterator[None]:
    """Threaded BLAS sums in an order that depends on the number of cores."""
    blas, openmp = _thread_pools(len(sys.modules))
    # BLAS has one limit for the process, and OpenMP one for each thread.
    with _blas.held(partial(blas.limit, limits=1), len(blas)), openmp.limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """Finding them takes milliseconds, and only an import can add one."""
    with uninterrupted():  # It works through a callback from C, which would swallow Ctrl-C.
        pools = ThreadpoolController()
    return pools.select(user_api="blas"), pools.select(user_api="openmp")


def _usable_cores() -> int:
    if multiprocessing.current_process().daemon:
        return 1  # A daemon may have no children.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _may_fork() -> bool:
    """A child would wait for ever on a lock that another thread held at the fork.

    The daemon threads that serve a notebook hold none that a task needs.
    """
    others = [thread for thread in threading.enumerate() if thread != threading.current_thread()]
    if sys.platform != "linux" or not all(thread.daemon for thread in others):
        return False
    return not any(
        frame.f_globals.get("__name__", "").startswith("bayeswork")
        for thread, top in sys._current_frames().items()
        if thread != threading.get_ident()
        for frame, _ in traceback.walk_stack(top)
    )


def _run[T, R](function: Callable[[T], R], item: T, *, alone: bool = False) -> R:
    _task.running = not alone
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
            yield _awaited(pending.popleft())
    while pending:
        yield _awaited(pending.popleft())


def _awaited(future: Any) -> Any:
    while _imports and not future.done():
        import_module(_imports.popleft())
    return future.result()


def _here_then_on_fresh_workers[T, R](
    function: Callable[[T], R], items: Sequence[T], workers: int
) -> Generator[R]:
    import cloudpickle

    start, portable = time.monotonic(), True
    for done, item in enumerate(items, 1):
        yield _run(function, item)
        left = len(items) - done
        workers = max(1, min(workers, left))
        saving = (time.monotonic() - start) / done * left * (1 - 1 / workers)
        if portable and saving > FRESH_START_SECONDS and not _fresh_pool.locked():
            portable = False
            with suppress(TypeError, pickle.PicklingError):  # A user's code may hold an open file.
                portable = bool(cloudpickle.dumps(function))
            if portable:
                with _fresh_pool:
                    yield from _on_workers(function, items[done:], workers, forked=False)
                return


def _on_workers[T, R](
    function: Callable[[T], R], items: Sequence[T], workers: int, *, forked: bool
) -> Generator[R]:
    with worker_pool(partial(_run, function), workers, forked=forked) as submit:
        yield from _in_order(submit, items, QUEUED_PER_WORKER * workers)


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
