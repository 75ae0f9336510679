"""A live pipe cannot be read again, so Ctrl-C ends its input and keeps the rows so far."""

import io
import os
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from bayeswork.global_state import on_interrupt
from bayeswork.tables import Source

_COMPRESSED = (".gz", ".bz2", ".xz")


@contextmanager
def ending_on_interrupt(table: Source) -> Iterator[tuple[Source, threading.Event]]:
    """Give the table to read, and an event that is set if Ctrl-C ends a live pipe."""
    stopped = threading.Event()
    with ExitStack() as stack:
        if (stream := _live_stream(table, stack)) is None:
            yield table, stopped
            return
        number = stream.fileno()
        stack.callback(os.close, original := os.dup(number))
        stack.callback(os.dup2, original, number)
        nothing = stack.enter_context(Path(os.devnull).open("rb"))

        def stop() -> None:
            stopped.set()
            os.dup2(nothing.fileno(), number)  # A read that is waiting now finds the end.

        stack.enter_context(on_interrupt(stop))
        stack.callback(setattr, sys, "stdin", sys.stdin)
        sys.stdin = io.TextIOWrapper(stream)
        stack.callback(sys.stdin.detach)  # Else it would close the stream with itself.
        yield "-", stopped


def _live_stream(table: Source, stack: ExitStack) -> Any:
    if (
        isinstance(table, str | os.PathLike)
        and threading.current_thread() is threading.main_thread()
    ):
        with suppress(OSError):
            if table == "-":
                is_file = stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode)
                return None if is_file else sys.stdin.buffer
            if Path(table).is_fifo() and Path(table).suffix not in _COMPRESSED:
                return stack.enter_context(Path(table).open("rb"))
    return None
