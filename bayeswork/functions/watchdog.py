"""End a call that would go on for ever, as an ODE solver does at wild values.

Work is counted in Python's calls and loops, and not by the clock, so that a run can be repeated.
"""

import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_EVENTS = (sys.monitoring.events.PY_START, sys.monitoring.events.JUMP)
_TOOLS = (4, 3, 5, 2)  # Debuggers, coverage and profilers are meant to take the others first.
_DONE_ONCE = ("importlib", "numba", "jax", "pytensor")  # Imports and compilers take their time.
_GRACE = 1000  # For `finally` blocks. A function that swallows the exception then gets another.


class TooLong(BaseException):
    """No Exception, so that the function's own handlers let it through."""


class Watchdog:
    """`work` is that of the latest call."""

    def __init__(self) -> None:
        self.work, self._most, self._thread = 0, 0.0, 0

    def call(self, function: Callable[[], Any], most: float) -> Any:
        self.work, self._most, self._thread = 0, most, threading.get_ident()
        try:
            return function()
        finally:
            self._thread = 0

    def step(self, *_: object) -> None:
        if threading.get_ident() != self._thread:
            return
        self.work += 1
        if self.work > self._most:
            modules = [
                frame.f_globals.get("__name__")
                for frame, _ in traceback.walk_stack(sys._getframe())
            ]
            inner = modules[: modules.index(__name__, 1)]
            if any(str(name).startswith(_DONE_ONCE) for name in inner):
                self.work = 0
            else:
                self._most += _GRACE
                raise TooLong("the call does not come to an end.")


@contextmanager
def watching() -> Iterator[Watchdog]:
    """For one thread at a time."""
    monitoring, watchdog = sys.monitoring, Watchdog()
    tool = next(tool for tool in _TOOLS if monitoring.get_tool(tool) is None)
    monitoring.use_tool_id(tool, "bayeswork")
    try:
        for event in _EVENTS:
            monitoring.register_callback(tool, event, watchdog.step)
        monitoring.set_events(tool, sum(_EVENTS))
        yield watchdog
    finally:
        monitoring.set_events(tool, 0)
        monitoring.free_tool_id(tool)
