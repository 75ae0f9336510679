"""Ctrl-C in a process of our own: one line and one status, whatever was running.

A `KeyboardInterrupt` alone is not enough. Python drops it in a finaliser or in a callback from C,
an import may turn it into another error, and some libraries print it or carry on.
"""

import _thread
import io
import os
import signal
import sys
import time
from collections.abc import Callable

INTERRUPTED = 130
_PATIENCE_SECONDS = 3  # For clearing up. Ending without that is as safe as a kill.
_REPEAT_SECONDS = 0.05

_leaving = _thread.allocate_lock()  # So that a second Ctrl-C does not repeat the line.


def run_interruptibly(program: Callable[[], object]) -> None:
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        program()  # As for a job in the background, which is not meant to hear Ctrl-C.
        return
    heard, running = False, True

    def interrupt(*_: object) -> None:
        nonlocal heard
        if not running:
            _leave()
            return
        if not heard:
            heard, sys.stderr = True, io.StringIO()
            _thread.start_new_thread(_insist, ())  # `threading` takes locks, which may be held.
        if not _clearing_up():
            raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGINT, interrupt)
        program()
    finally:
        running = False
        if heard:
            _leave()


def _clearing_up() -> bool:
    """Whether an interrupt is on its way out, through blocks that a second would cut short."""
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _insist() -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_REPEAT_SECONDS)
        _thread.interrupt_main()
    _leave()


def _leave() -> None:
    """Python's own exit would wait for threads that are still at work."""
    if _leaving.acquire(blocking=False):
        try:
            os.write(2, b"Interrupted.\n")
        finally:
            os._exit(INTERRUPTED)
