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

_PIECE_BYTES = 2**20
_COMPRESSED = (".gz", ".bz2", ".xz")


class _WholeLines(io.RawIOBase):
    """Holds back an unfinished line, since `19.` is not the `19.95` that was on its way."""

    def __init__(self, stream: Any, stopped: threading.Event) -> None:
        self._stream, self._stopped = stream, stopped
        self._ready, self._unfinished = b"", b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            data = self._stream.read1(_PIECE_BYTES)
            if not data and (self._stopped.is_set() or not self._unfinished):
                return 0
            text = self._unfinished + data
            end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
            end += text[end : end + 1] == b"\0"  # The other half of a line's end in UTF-16.
            if not data or len(text) - end > _PIECE_BYTES:
                end = len(text)
            self._ready, self._unfinished = text[:end], text[end:]
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count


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
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_WholeLines(stream, stopped), _PIECE_BYTES))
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
