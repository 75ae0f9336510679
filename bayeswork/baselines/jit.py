"""Compiled loops, with a disk cache whose loss or damage only costs time."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys


def jit[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile on first call. The code releases the GIL, and divides by zero as NumPy does.

    numba notices edits only to a function's own file, so compiled functions that call each other
    belong in one file.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    compiled: Any = numba.njit(function, **options)
    with suppress(RuntimeError):  # No folder can be written to.
        compiled._cache = _ForgivingCache(function)
    return compiled


class _CheckedCode(caching.CompileResultCacheImpl):
    """Damaged machine code would crash the process or give wrong numbers, so it has a checksum."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(result))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        if zlib.crc32(content) != checksum:
            return None
        return super().rebuild(context, pickle.loads(content))


class _ForgivingCache(caching.FunctionCache):
    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would import its whole compiler here; finished code needs only the runtime.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # A full disk, or a damaged index that cannot be replaced.
            super().save_overload(signature, result)
