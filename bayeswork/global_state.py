"""Settings that belong to the whole process, changed so that threads leave them as they were."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any


class SharedChange:
    """A change that the first thread to come makes, and the last one to leave undoes."""

    def __init__(self) -> None:
        self._lock, self._users = threading.RLock(), 0
        self._undo, self._made = ExitStack(), set[Hashable]()

    @contextmanager
    def held(
        self, change: Callable[[], AbstractContextManager[Any]], key: Hashable = None
    ) -> Iterator[None]:
        """A `key` that has not been seen makes the change again, on top of the earlier ones."""
        with self._lock:
            if key not in self._made:
                self._undo.enter_context(change())
                self._made.add(key)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._made.clear()
                    self._undo.close()


_filters = SharedChange()
_turn = threading.RLock()


def forget_parent() -> None:
    """Free the turn in a forked worker, which never leaves the block that it was forked in."""
    global _turn
    _turn = threading.RLock()


@contextmanager
def keeping_warning_filters() -> Iterator[None]:
    """Libraries save and restore the filters as they work, and threads do so out of order."""
    with _filters.held(warnings.catch_warnings):
        yield


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """For a block that changes warning filters, matplotlib's settings or PyTensor's flags.

    Other threads wait for their turn, and the filters are put back after the block.
    """
    with keeping_warning_filters(), _turn, warnings.catch_warnings():
        yield


@contextmanager
def errors_only(library: str) -> Iterator[None]:
    """Silence what a library logs below the level of an error."""
    logger = logging.getLogger(library)
    with one_at_a_time(), ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        yield


@contextmanager
def on_interrupt(action: Callable[[], object]) -> Iterator[None]:
    """Within the block Ctrl-C calls `action`. Only the main thread ever hears Ctrl-C."""
    before = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C waits for the end of the block, and does not reach processes that start in it."""
    heard = threading.Event()
    with on_interrupt(heard.set), ExitStack() as masks:
        if os.name == "posix":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            masks.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield
    if heard.is_set():
        signal.raise_signal(signal.SIGINT)
