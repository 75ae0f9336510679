"""Worker processes that can be ended, or can die, at any moment.

The standard executor's workers share one pipe for their results. If one ends half way through a
result, the others keep that pipe open, and its reader waits for the rest for ever. Here each
worker has a pipe of its own, which ends with it.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any

from bayeswork.global_state import forget_parent, one_at_a_time, uninterrupted

type Dumps = Callable[[Any], bytes]

_NO_MORE = b""
_KILLED = "A worker process was killed. The usual cause is that the machine ran out of memory."


class WorkerTraceback(Exception):
    """Where in the worker an exception arose. Its own traceback cannot be pickled."""


class _Reply(Future[Any]):
    """That of a lone worker, which is read on request. No thread waits, so forking stays safe."""

    def __init__(self, pipe: Connection, task: bytes) -> None:
        self._pipe = pipe
        _send(pipe, task)

    def done(self) -> bool:
        return self._pipe.poll()

    def result(self, timeout: float | None = None) -> Any:
        return _received(self._pipe)


@contextmanager
def worker_pool[T, R](
    function: Callable[[T], R], count: int, *, forked: bool
) -> Iterator[Callable[[T], Future[R]]]:
    """Gives a function that submits an item. An exception in the block ends the workers at once."""
    context, dumps = (multiprocessing.get_context("fork"), pickle.dumps) if forked else _fresh()
    watched, held = multiprocessing.Pipe(duplex=False)
    workers: dict[Connection, BaseProcess] = {}
    idle, waiters = SimpleQueue[Connection](), ThreadPoolExecutor(count)

    def on_a_worker(item: T) -> R:
        pipe = idle.get()
        try:
            _send(pipe, dumps(item))
            return _received(pipe)
        finally:
            idle.put(pipe)

    try:
        # Python would swallow a Ctrl-C in the midst of a fork.
        with one_at_a_time(), uninterrupted():
            # It also counts the idle threads of BLAS and Arrow, which both handle a fork.
            warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
            for _ in range(count):
                ours, theirs = multiprocessing.Pipe()
                arguments = function, theirs, dumps, watched, held if forked else None
                with theirs:
                    # At its exit Python ends daemons, and would wait for any other child.
                    process = context.Process(target=_serve, args=arguments, daemon=True)
                    process.start()
                workers[ours] = process
                idle.put(ours)
        if count == 1:
            yield lambda item: _Reply(ours, dumps(item))
        else:
            yield lambda item: waiters.submit(on_a_worker, item)
        waiters.shutdown()
        for pipe in workers:
            with suppress(OSError):
                pipe.send_bytes(_NO_MORE)
        for process in workers.values():
            process.join()
    finally:
        with uninterrupted(), watched, held, ExitStack() as ends:
            for pipe, process in workers.items():
                ends.enter_context(pipe)
                ends.callback(process.join)
                process.terminate()
            held.close()
            waiters.shutdown(cancel_futures=True)


def _fresh() -> tuple[Any, Dumps]:
    """loky's processes do not run the user's script again, so it needs no `__main__` guard."""
    import cloudpickle
    from loky.backend import get_context

    return get_context("loky"), cloudpickle.dumps


def _send(pipe: Connection, task: bytes) -> None:
    with suppress(OSError):  # A worker that has died shows when its reply is read.
        pipe.send_bytes(task)


def _received(pipe: Connection) -> Any:
    try:
        reply = pipe.recv_bytes()
    except (EOFError, OSError):
        raise ChildProcessError(_KILLED) from None
    outcome, failed_at = pickle.loads(reply)
    if failed_at:
        raise outcome from WorkerTraceback(f"\n{failed_at}")
    return outcome


def _serve(
    function: Callable[[Any], Any],
    pipe: Connection,
    dumps: Dumps,
    watched: Connection,
    held: Connection | None,
) -> None:
    _start_worker(watched, held)
    with suppress(EOFError, OSError):  # The parent has gone.
        while (task := pipe.recv_bytes()) != _NO_MORE:
            try:
                reply = dumps((function(pickle.loads(task)), None))
            except BaseException as error:
                failed_at = traceback.format_exc()
                # Once Dask is imported these are pickled too, and they may not bear it.
                error.__cause__ = error.__context__ = None
                reply = dumps((_portable(error, dumps), failed_at))
            pipe.send_bytes(reply)


def _start_worker(watched: Connection, held: Connection | None) -> None:
    """Tie this worker's life to the parent's end of a pipe, which closes however the run ends."""
    gc.freeze()  # Collecting the inherited objects would copy their pages.
    gc.set_threshold(20_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    multiprocessing.current_process().daemon = False  # A user's code may start processes.
    if held:
        held.close()
        forget_parent()

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            watched.recv_bytes()
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _portable(error: BaseException, dumps: Dumps) -> BaseException:
    """`error` if it survives pickling, or else its text in the nearest class that does."""
    with suppress(Exception):
        if str(pickle.loads(dumps(error))) == str(error):
            return error
    text = "".join(traceback.format_exception_only(error)).strip()
    for kind in type(error).__mro__[1:]:
        if issubclass(kind, Exception) and kind is not Exception:
            with suppress(Exception):
                return pickle.loads(dumps(kind(text)))
    return RuntimeError(text)
