"""A user's function, called so that nothing it does at wild values can stop a fit."""

import hashlib
import inspect
import os
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakValueDictionary

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.errors import InputError
from bayeswork.functions.watchdog import TooLong, Watchdog, watching
from bayeswork.global_state import one_at_a_time
from bayeswork.parallel import progress
from bayeswork.user_code import described

_REMEMBERED_CALLS, _REMEMBERED_VALUES = 20_000, 4_000_000
_MISTAKES = (NameError, ImportError, ModuleNotFoundError, SyntaxError)  # No value is to blame.

_known: "WeakValueDictionary[str, Function]" = WeakValueDictionary()


class Call(NamedTuple):
    """`work` is the watchdog's count, and `failure` words what went wrong, if anything did."""

    heights: Array
    work: int
    failure: Callable[[], str] | None = None


class Function:
    """Its `arguments` are x, and then columns and parameters. The last few go by `keywords`.

    `given` is how a command would name it.
    """

    def __init__(
        self, call: Callable[..., Any], arguments: Sequence[str], keywords: int, given: str
    ) -> None:
        self.call, self.arguments, self.keywords, self.given = call, arguments, keywords, given
        self._memory, self.has_given_up = dict[bytes, tuple[Array | None, int]](), False
        self._process, self._key, self._bar = os.getpid(), uuid4().hex, None
        _known[self._key] = self

    def applied(self, values: Sequence[Any]) -> Any:
        """A bare call, with a value for each argument."""
        count = len(values) - self.keywords
        named = dict(zip(self.arguments[count:], values[count:], strict=True))
        return self.call(*values[:count], **named)

    def once(self, columns: Arrays, point: Array, patience: float) -> Call:
        """A call that is not remembered."""
        with calling() as watchdog:
            return self._called(watchdog, columns, point, patience)

    def at(self, columns: Arrays, points: Array, patience: float) -> Array:
        """Heights as (point, row), and NaN for a point at which it fails or takes too long.

        Calls are remembered, so a search that is repeated with more patience costs only the rest.
        """
        rows = hashlib.blake2b(np.hstack([*columns.values()])).digest()
        heights = np.full((len(points), len(columns[self.arguments[0]])), np.nan)
        with calling() as watchdog:
            for k in np.flatnonzero(np.isfinite(points).all(axis=1)):
                known, work = self._memory.get(key := rows + points[k].tobytes(), (None, 0))
                if known is None and work <= patience:
                    known, work, _ = self._called(watchdog, columns, points[k], patience)
                    self._memory[key] = known if work <= patience else None, work
                if work <= patience:
                    heights[k] = known
                self.has_given_up |= work > patience
            if len(self._memory) > min(_REMEMBERED_CALLS, _REMEMBERED_VALUES / heights.shape[1]):
                self._memory.clear()
        return heights

    def forget(self) -> None:
        """What happened on another table must not change the fit to this one."""
        self._memory, self.has_given_up = {}, False

    @contextmanager
    def counting(self) -> Iterator[None]:
        """On a terminal, the calls so far. Those in workers show as the progress of their tasks."""
        with progress(desc=f"Calling {name_of(self.call)}", unit=" calls", delay=1) as self._bar:
            yield
        self._bar = None

    @cached_property
    def fingerprint(self) -> str:
        """It changes with the code, the values that the code holds, and the file that it is in."""
        digest = hashlib.sha256(self._pickled or self._key.encode())
        with suppress(OSError):
            digest.update(home_of(self.call).read_bytes())
        return digest.hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        """A forked worker and its parent both have the function, so it need not bear pickling."""
        if self._pickled is None and os.getpid() == self._process:
            raise pickle.PicklingError(f"{self.given} holds something that cannot be pickled.")
        return _revived, (self._key, self._pickled, self.arguments, self.keywords, self.given)

    @cached_property
    def _pickled(self) -> bytes | None:
        import cloudpickle

        with suppress(Exception):
            return cloudpickle.dumps(self.call)
        return None

    def _called(self, watchdog: Watchdog, columns: Arrays, point: Array, patience: float) -> Call:
        numbers, shape = iter(point), columns[self.arguments[0]].shape
        values = [columns[n].copy() if n in columns else next(numbers) for n in self.arguments]
        if self._bar is not None and os.getpid() == self._process:
            self._bar.update()
        try:
            result = watchdog.call(partial(self.applied, values), patience)
            return Call(_as_heights(result, shape), watchdog.work)
        except (TooLong, _Unusable) as error:
            failure = partial(str, f"{place_of(self.call)}: {error}")
        except Exception as error:
            failure = partial(described, error, home_of(self.call))
            if type(error) in _MISTAKES:
                raise InputError(failure()) from error
        return Call(np.full(shape, np.nan), watchdog.work, failure)


class _Unusable(Exception):
    """What is wrong with a result."""


def _as_heights(result: Any, shape: tuple[int, ...]) -> Array:
    if result is None:
        raise _Unusable("the function returns None. It needs a return statement.")
    heights = np.ma.filled(result, np.nan) if np.ma.isMaskedArray(result) else np.asarray(result)
    if heights.shape != shape:
        raise _Unusable(
            f"the function must return one number for each x. For {shape[0]} values of x, its "
            f"result has the shape {heights.shape}."
        )
    if heights.dtype.kind == "c":
        heights = np.where(np.abs(heights.imag) <= 1e-9 * np.abs(heights), heights.real, np.nan)
    return heights.astype(float)


@contextmanager
def calling() -> Iterator[Watchdog]:
    """Wild values set off warnings that say nothing of the fit. And code need not bear threads."""
    with one_at_a_time(), np.errstate(all="ignore"), watching() as watchdog:
        warnings.simplefilter("ignore")
        # When SciPy's odeint gives up, it only warns, and returns whatever was in memory.
        warnings.filterwarnings("error", ".*Run with full_output")
        yield watchdog


def _revived(key: str, pickled: bytes, *others: Any) -> Function:
    if (function := _known.get(key)) is None:
        function = _known[key] = Function(pickle.loads(pickled), *others)
        function._key, function._pickled = key, pickled
    return function


def plain(call: Callable[..., Any]) -> Callable[..., Any]:
    """`np.vectorize` hides the signature of what it wraps."""
    return call.pyfunc if isinstance(call, np.vectorize) else call


def name_of(call: Callable[..., Any]) -> str:
    inner = _innermost(call)
    return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")


def home_of(call: Callable[..., Any]) -> Path:
    return Path(code.co_filename if (code := _code_of(call)) else name_of(call))


def place_of(call: Callable[..., Any]) -> str:
    code = _code_of(call)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else name_of(call)


def _innermost(call: Callable[..., Any]) -> Any:
    call = plain(call)
    return _innermost(call.func) if isinstance(call, partial) else inspect.unwrap(call)


def _code_of(call: Callable[..., Any]) -> Any:
    inner = _innermost(call)
    return getattr(inner, "__code__", None) or getattr(inner.__call__, "__code__", None)
